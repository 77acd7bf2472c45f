package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachConditionIsDroppedByItself(t *testing.T) {
	text, _, mutants, err := rewrite("p.go", "package p; func f() { if a && (b || c) {}; if d {}; switch { case e: }; switch x { case y: } }", 1)
	require.NoError(t, err)
	require.Equal(t, "package p; func f() { if mutated(1, true, a) && (mutated(2, false, b) || mutated(3, false, c)) {}; "+
		"if mutated(4, false, d) {}; switch { case mutated(5, false, e): }; switch x { case y: } }", text)
	require.Equal(t, "p.go:1: a is always true", mutants[0].String())
}
