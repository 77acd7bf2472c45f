package mcpbridge

import (
	"context"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

// A client calls only the tools that it has listed. So searchable tools are
// reached through proxies: one for each class, which keeps the hints true.

func proxyName(class sideeffect.Class) string { return "call_" + class.String() + "_tool" }

func proxyDefinition(class sideeffect.Class) contract.Definition {
	return contract.Definition{
		Name: proxyName(class), Effect: class,
		Description: fmt.Sprintf("Calls a tool that %s found and whose effect is %q. Do not use it before you have searched.", toolset.SearchTool, class),
		InputSchema: []byte(`{"type":"object","properties":{"name":{"type":"string","description":"The tool's name."},` +
			`"arguments":{"type":"object","description":"Its arguments, as its input_schema says."}},"required":["name"],"additionalProperties":false}`),
	}
}

// unwrap returns the call that a proxy was asked to make.
func (b *bridge) unwrap(ctx context.Context, caller contract.Caller, proxy *served, call contract.Call) (contract.Call, *errors.Error) {
	var inner struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	}
	if err := jsonv2.Unmarshal(call.Arguments, &inner, jsonv2.RejectUnknownMembers(true)); err != nil || inner.Name == "" {
		return call, errors.Validation(errors.CodeInvalidArguments, `Send "name", and the tool's own arguments inside "arguments".`)
	}
	if call.Name, call.Arguments = inner.Name, []byte(inner.Arguments); call.Arguments == nil {
		call.Arguments = []byte("{}")
	}
	if current, ok := b.renamed[roleTool{caller.Role, call.Name}]; ok && b.tools[call.Name] == nil {
		call.Name = current
	}
	switch s := b.tools[call.Name]; {
	case s == nil || s.isProxy || b.hidden(caller, call.Name):
		b.auditUnknown(ctx, caller, call.Name)
		return call, errors.Validation(errors.CodeUnknownTool, fmt.Sprintf("There is no tool named %.128q. Find one with %s.", call.Name, toolset.SearchTool))
	case s.class != proxy.class:
		return call, errors.Validation(errors.CodeInvalidArguments, fmt.Sprintf("%s is %s, so call it through %s.", call.Name, s.class, proxyName(s.class)))
	}
	return call, nil
}
