package turn

import (
	"slices"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// maxShown is how many found tools a model is shown.
const maxShown = 15

// withFound returns the names that a conversation has found, with the latest last.
func withFound(names []string, found []contract.Definition) []string {
	for _, d := range slices.Backward(found) { // The best hit stays longest.
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == d.Name })
		names = append(names, d.Name)
	}
	return names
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
	shown := setOf(held[max(len(held)-maxShown, 0):])
	chosen := setOf(c.chosen(role, s.Now).Names())
	for i, d := range definitions {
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
