// Package wirerules checks request bodies against what the model APIs are
// documented or reported to refuse. It is for tests, and shares no code with
// the packages that write those bodies, so that it can disagree with them.
package wirerules

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

type object = map[string]any

// checker collects the faults of one body.
type checker struct{ faults []error }

func (c *checker) need(holds bool, format string, args ...any) {
	if !holds {
		c.faults = append(c.faults, fmt.Errorf(format, args...))
	}
}

func check(body []byte, rules func(*checker, object)) error {
	dec := json.NewDecoder(bytes.NewReader(body))
	dec.UseNumber()
	var request object
	if err := dec.Decode(&request); err != nil {
		return err
	}
	var c checker
	rules(&c, request)
	return errors.Join(c.faults...)
}

// at follows keys down from v. It returns nil where one is missing.
func at(v any, keys ...string) any {
	for _, key := range keys {
		o, _ := v.(object)
		v = o[key]
	}
	return v
}

func list(v any, keys ...string) []any {
	l, _ := at(v, keys...).([]any)
	return l
}

func str(v any, keys ...string) string {
	s, _ := at(v, keys...).(string)
	return s
}

func (c *checker) onlyKeys(where string, v any, allowed ...string) {
	o, ok := v.(object)
	c.need(ok, "%s: must be an object", where)
	for key := range o {
		c.need(slices.Contains(allowed, key), "%s: %q is not permitted", where, key)
	}
}

// toolNames checks the names of a request's tools, and returns them.
func (c *checker) toolNames(tools []any, pattern string, keys ...string) (names []string) {
	valid := regexp.MustCompile(pattern)
	for _, tool := range tools {
		name := str(tool, keys...)
		c.need(valid.MatchString(name), "tool %q: the name must match %s", name, pattern)
		c.need(!slices.Contains(names, name), "tool %q: names must be unique", name)
		names = append(names, name)
	}
	return names
}

func (c *checker) declared(names []string, name string) {
	c.need(slices.Contains(names, name), "the choice names %q, which is not a tool", name)
}

// answered checks that the ids of results are those of the calls before them.
func (c *checker) answered(position int, calls, results []string) {
	c.need(slices.Equal(calls, results), "message %d: the calls %q must be answered, and the results are for %q", position, calls, results)
}
