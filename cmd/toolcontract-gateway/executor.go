package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/budget"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// newExecutor returns an Executor that has no tools yet.
func (c *config) newExecutor(store toolcontract.Store) (*toolcontract.Executor, error) {
	settings := toolcontract.Config{Store: store}
	for name, b := range sorted(c.Budgets) {
		made := budget.Budget{Name: name, Per: b.sharedBy(), Limit: int64(b.Limit), Window: time.Duration(b.Window), LogOnly: b.LogOnly}
		if b.Over != nil {
			made.Over = sideeffect.Consent(*b.Over)
		}
		settings.Budgets = append(settings.Budgets, made)
	}
	if c.RefuseArguments != nil {
		settings.Check = c.checkArguments
	}
	return toolcontract.New(settings)
}

// sharedBy is zero if per has no meaning.
func (b budgetSettings) sharedBy() budget.Per {
	return map[string]budget.Per{"user": budget.PerCaller, "everyone": budget.PerTenant}[b.Per]
}

// checkArguments holds each key, string and number to refuse_arguments. It decodes them first, so an escape hides nothing.
func (c *config) checkArguments(_ context.Context, _ contract.Caller, _ contract.Definition, arguments json.RawMessage) error {
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		var value string
		switch token := token.(type) {
		case string:
			value = token
		case json.Number:
			value = token.String()
		default:
			continue
		}
		for _, rule := range c.RefuseArguments {
			if rule.Matching.MatchString(value) {
				return errors.Business("refused_argument", rule.Reason)
			}
		}
	}
}

// rolesWith deals the tools out to the roles.
func (c *config) rolesWith(tools []*contract.Tool) []toolset.Role {
	var roles []toolset.Role
	for name := range sorted(c.Roles) {
		roles = append(roles, toolset.Role{Name: name})
	}
	for _, tool := range tools {
		name := tool.Definition().Name
		for i := range roles {
			role := &roles[i]
			switch wanted := c.Roles[role.Name]; {
			case matches(wanted.Tools, name):
				role.Tools = append(role.Tools, tool)
				role.MaxTools++
			case matches(wanted.Searchable, name):
				role.Searchable = append(role.Searchable, tool)
			default:
				continue
			}
			role.Shared = append(role.Shared, name)
		}
	}
	return roles
}
