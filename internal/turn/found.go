package turn

import (
	"context"
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// maxShown is how many of the tools that searches gave a model is shown, and how many suggested ones.
// The two are counted apart, so that a search never changes the tools of a format that defers them.
const maxShown = 15

// withFound returns the names that a conversation has found, with the latest last.
func withFound(names []string, found []contract.Definition) []string {
	for _, d := range slices.Backward(found) { // The best hit stays longest.
		names = withLatest(names, d.Name)
	}
	return names
}

// withLatest returns a copy of names that has latest once, at its end.
func withLatest(names []string, latest string) []string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == latest })
	return append(names, latest)
}

// lastShown returns the last maxShown of the names.
func lastShown(names []string) []string { return names[max(len(names)-maxShown, 0):] }

// Suggest has the searchable tools that best fit the text count as found.
func (c *Conversation) Suggest(ctx context.Context, text string) error {
	names, err := c.role().Suggest(ctx, c.caller, text)
	if err != nil || len(names) == 0 {
		return err
	}
	c.change(func(s *state) {
		for _, name := range slices.Backward(names) { // The best fit stays longest.
			if slices.Contains(s.Found, name) && !slices.Contains(s.Suggested, name) {
				// A search has loaded this tool, so it can stay deferred.
				s.Found = withLatest(s.Found, name)
			} else {
				s.Suggested = withLatest(s.Suggested, name)
			}
		}
		s.Suggested = lastShown(s.Suggested)
	})
	return nil
}

// Tools returns the role's tools, with those that have been found marked so.
func (c *Conversation) Tools() []contract.Definition {
	s, role := c.current(), c.role()
	definitions := role.Definitions()
	if len(role.Searchable)+len(s.Found) == 0 {
		return definitions
	}
	held := slices.DeleteFunc(slices.Clone(s.Found), func(name string) bool { return !role.IsSearchable(name) })
	everFound := setOf(held)
	shown := setOf(lastShown(held))
	suggested := setOf(s.Suggested)
	chosen := setOf(c.chosen(role, s.Now).Names())
	for i, d := range definitions {
		if d.Searchable && suggested[d.Name] {
			// No search result in the messages loads this tool, so no format may defer it.
			definitions[i].Searchable, definitions[i].Found = false, true
			continue
		}
		definitions[i].Found = d.Found || shown[d.Name] || d.Searchable && chosen[d.Name]
		// A chosen tool that no search has put before the model must be declared as an ordinary one.
		definitions[i].Searchable = d.Searchable && (everFound[d.Name] || !chosen[d.Name])
	}
	// The messages may refer to a tool that has been removed, and Claude refuses a reference to one that is not declared.
	for _, name := range slices.Sorted(slices.Values(s.Found)) {
		if role.Tool(name) == nil {
			definitions = append(definitions, removed(name))
		}
	}
	return definitions
}

func removed(name string) contract.Definition {
	return contract.Definition{
		Name: name, Description: "This tool is no longer available.", InputSchema: []byte(`{"type":"object"}`),
		Effect: sideeffect.ReadOnly, Searchable: true,
	}
}
