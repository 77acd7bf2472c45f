package main

import (
	"os"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/internal/safetext"
	"github.com/toolcontract/toolcontract/internal/testkit/snapshot"
)

func (v *invocation) list(lists []toolList) (bool, error) {
	tools := lists[0].Tools
	if v.json {
		return false, v.printJSON(append([]contract.Definition{}, tools...))
	}
	for _, d := range tools {
		v.line("%s (%s)", d.Name, d.Effect)
		if description := strings.Join(strings.Fields(d.Description), " "); description != "" {
			v.line("    %s", safetext.Cut(description, 200))
		}
	}
	v.line("%s", count(len(tools), "tool"))
	return false, nil
}

func (v *invocation) snapshot(lists []toolList) (bool, error) {
	text, err := snapshot.Write(slices.SortedFunc(slices.Values(lists[0].Tools), func(a, b contract.Definition) int { return strings.Compare(a.Name, b.Name) }))
	if err != nil {
		return false, err
	}
	visible := safetext.EscapeJSON(string(text))
	if v.out != "" {
		return false, os.WriteFile(v.out, []byte(visible), 0o644)
	}
	v.output.WriteString(visible)
	return false, nil
}
