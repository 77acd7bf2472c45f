package mcpbridge_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/mcpbridge"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
	"github.com/toolcontract/toolcontract/validate"
)

func list(t *testing.T, session *mcp.ClientSession) (tools []*mcp.Tool, names []string) {
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		tools, names = append(tools, tool), append(names, tool.Name)
	}
	return tools, names
}

func roles() []toolset.Role {
	return []toolset.Role{
		{Name: "clerk", Tools: []*contract.Tool{echo("b"), echo("e")}},
		{Name: "admin", Tools: []*contract.Tool{echo("a_secret"), echo("c_secret"), echo("d_secret"), echo("f_secret")}},
	}
}

func TestACallerListsAndCallsOnlyItsRolesTools(t *testing.T) {
	everyLink(t, func(t *testing.T, l link) {
		var log bytes.Buffer
		exec := executor(t, toolcontract.Config{Roles: roles(), Logger: slog.New(slog.NewTextHandler(&log, nil))})
		server := mount(t, exec, as(contract.Caller{Role: "clerk"}))
		server.AddTool(&mcp.Tool{Name: "own", InputSchema: raw(`{"type":"object"}`)}, nil)
		session := l.connect(t, server, nil)

		page, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		require.Equal(t, "private", page.CacheScope)
		_, names := list(t, session)
		require.Equal(t, []string{"b", "e", "own"}, names)
		require.False(t, call(t, session, params("b", `{}`)).IsError)
		require.Equal(t, strings.ReplaceAll(refused(t, session, params("none", `{}`)), "none", "a_secret"), refused(t, session, params("a_secret", `[]`)))
		require.Contains(t, log.String(), "outside the caller's role")
	})
}

func TestPagesAndCursorsGiveAwayNoHiddenTool(t *testing.T) {
	for role, want := range map[string][]string{"clerk": {"b", "e"}, "stranger": nil} {
		server := newServer(&mcp.ServerOptions{PageSize: 1})
		require.NoError(t, mcpbridge.Mount(server, executor(t, toolcontract.Config{Roles: roles()}), as(contract.Caller{Role: role})))
		session := link{revision: newest}.connect(t, server, nil)
		var names []string
		for cursor, more := "", true; more; more = cursor != "" {
			page, err := session.ListTools(t.Context(), &mcp.ListToolsParams{Cursor: cursor})
			require.NoError(t, err)
			require.Equal(t, "private", page.CacheScope)
			for _, tool := range page.Tools {
				names = append(names, tool.Name)
			}
			cursor = page.NextCursor
			decoded, err := base64.URLEncoding.DecodeString(cursor)
			require.NoError(t, err)
			require.NotContains(t, string(decoded), "secret")
		}
		require.Equal(t, want, names)
	}
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func TestEachTokenGetsItsOwnRole(t *testing.T) {
	server := mount(t, executor(t, toolcontract.Config{Roles: roles()}), mcpbridge.Options{
		Caller: func(_ context.Context, req mcp.Request) (contract.Caller, error) {
			return contract.Caller{Role: req.GetExtra().TokenInfo.UserID}, nil
		},
	})
	verify := func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		return &auth.TokenInfo{UserID: token, Expiration: time.Now().Add(time.Hour)}, nil
	}
	url := listen(t, auth.RequireBearerToken(verify, nil)(mcpbridge.HTTPHandler(server, nil))).URL
	for _, revision := range []string{"2025-11-25", newest} {
		for token, count := range map[bearer]int{"clerk": 2, "admin": 4} {
			tools, _ := list(t, link{revision: revision}.dial(t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: token}}, nil))
			require.Len(t, tools, count)
		}
	}
}

func TestACallerWhoIsNotEstablishedGetsNothing(t *testing.T) {
	for _, identify := range []func(context.Context, mcp.Request) (contract.Caller, error){
		func(context.Context, mcp.Request) (contract.Caller, error) { return ann, errors.New("hunter2") },
		func(context.Context, mcp.Request) (contract.Caller, error) { panic("hunter2") },
	} {
		server := mount(t, executor(t, toolcontract.Config{Tools: []*contract.Tool{echo("a")}}), mcpbridge.Options{Caller: identify})
		session := link{revision: newest}.connect(t, server, nil)
		_, err := session.ListTools(t.Context(), nil)
		require.ErrorContains(t, err, "could not establish who is calling")
		result := call(t, session, params("a", `{}`))
		require.Equal(t, "unauthenticated", failed(t, result).Code)
		require.NotContains(t, marshal(t, result)+err.Error(), "hunter2")
	}
}

func TestWithNoCallerFunctionEveryoneIsAnonymous(t *testing.T) {
	exec := executor(t, toolcontract.Config{Tools: []*contract.Tool{echo("read"), echo("write", func(s *rawSpec) { s.Effect = sideeffect.Reversible })}})
	session := link{revision: newest}.connect(t, mount(t, exec, mcpbridge.Options{}), nil)
	require.False(t, call(t, session, params("read", `{}`)).IsError)
	require.Equal(t, "missing_caller_id", failed(t, call(t, session, params("write", `{}`))).Code)
}

func TestMountReportsEveryFaultAndAddsNothing(t *testing.T) {
	header := echo("header", func(s *rawSpec) { s.InputSchema = raw(`{"properties":{"a":{"type":"array","x-mcp-header":"A"}}}`) })
	exec := executor(t, toolcontract.Config{
		Tools: []*contract.Tool{echo("sound"), header},
		Roles: []toolset.Role{{Name: "ordered", Tools: []*contract.Tool{echo("a"), echo("b")}, First: []string{"a"}}},
	})
	server := newServer(nil)
	err := mcpbridge.Mount(server, exec, mcpbridge.Options{StateKey: []byte("short"), ConfirmTimeout: -1})
	for _, want := range []string{`role "ordered" has First`, `tool "header"`, "StateKey", "ConfirmTimeout"} {
		require.ErrorContains(t, err, want)
	}
	_, names := list(t, link{revision: newest}.connect(t, server, nil))
	require.Empty(t, names)

	exec = executor(t, toolcontract.Config{Roles: []toolset.Role{{Name: "reader", Tools: []*contract.Tool{echo("a")}}}})
	require.ErrorContains(t, mcpbridge.Mount(server, exec, mcpbridge.Options{}), "Options.Caller must say")
}

func TestAnnotationsFollowFromTheClass(t *testing.T) {
	once, _ := pay(sideeffect.Approval, func(s *rawSpec) { s.Name, s.Identity = "d", func(raw) string { return "x" } })
	keyed, _ := pay(sideeffect.Approval, func(s *rawSpec) { s.Name, s.Idempotent = "c", true })
	server, _ := serve(t, echo("a"), echo("b", func(s *rawSpec) { s.Effect = sideeffect.Reversible }), keyed, once)
	tools, _ := list(t, link{revision: newest}.connect(t, server, nil))
	for i, want := range []mcp.ToolAnnotations{
		{ReadOnlyHint: true, DestructiveHint: new(false), IdempotentHint: true},
		{},
		{DestructiveHint: new(true)},
		{DestructiveHint: new(true), IdempotentHint: true},
	} {
		require.Equal(t, &want, tools[i].Annotations, tools[i].Name)
	}
}

func TestBooleanSchemasAreListedAsObjects(t *testing.T) {
	server, _ := serve(t, echo("a", func(s *rawSpec) {
		s.InputSchema = raw(`{"properties":{"any":true,"no":false,"list":{"items":true,"uniqueItems":true},"items":{"const":{"items":true}}},"additionalProperties":false}`)
	}))
	tools, _ := list(t, link{revision: "2025-06-18"}.connect(t, server, nil))
	require.JSONEq(t, `{"type":"object","additionalProperties":false,
		"properties":{"any":{},"no":{"not":{}},"list":{"items":{},"uniqueItems":true},"items":{"const":{"items":true}}}}`, marshal(t, tools[0].InputSchema))
}

func TestAnOutputThatIsNoObjectIsWrappedWithItsSchema(t *testing.T) {
	for _, c := range []struct{ schema, good, bad string }{
		{`{"type":"string"}`, `"a"`, `1`},
		{`{"type":["object","null"],"additionalProperties":false}`, `null`, `1`},
		{`{"type":"array","items":{"$ref":"#"}}`, `[[],[[]]]`, `[{"result":[]}]`},
		{`{"$ref":"#/$defs/n","$defs":{"n":{"type":"integer"}}}`, `1`, `"a"`},
		{`{"$ref":"#n","$defs":{"n":{"$anchor":"n","type":"integer"}}}`, `1`, `"a"`},
		{`{"$id":"urn:x:y","type":"array","items":{"$ref":"#/$defs/n"},"$defs":{"n":{"type":"integer"}}}`, `[1]`, `["a"]`},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"$ref":"#/definitions/n"}],"definitions":{"n":{"type":"integer"}}}`, `[1]`, `["a"]`},
		{`{"$ref":"#/components/a","components":{"a":{"items":{"$ref":"#/components/n"}},"n":{"type":"integer"}}}`, `[1]`, `["a"]`},
		{`{"const":{"$ref":"#"}}`, `{"$ref":"#"}`, `{}`},
	} {
		server, _ := serve(t, echo("a", func(s *rawSpec) {
			s.OutputSchema, s.Handler = raw(c.schema), func(context.Context, raw) (raw, error) { return raw(c.good), nil }
		}))
		session := link{revision: "2025-06-18"}.connect(t, server, nil)
		tools, _ := list(t, session)
		require.Equal(t, "object", tools[0].OutputSchema.(map[string]any)["type"])
		listed, err := validate.Compile([]byte(marshal(t, tools[0].OutputSchema)))
		require.NoError(t, err, c.schema)

		result := call(t, session, params("a", `{}`))
		require.JSONEq(t, `{"result":`+c.good+`}`, firstText(result))
		require.JSONEq(t, firstText(result), marshal(t, result.StructuredContent))
		require.NoError(t, listed.Validate([]byte(firstText(result))), c.schema)
		require.Error(t, listed.Validate([]byte(`{"result":`+c.bad+`}`)), c.schema)
	}
}

func TestAPointerToAStructIsWrappedOnlyWhenNil(t *testing.T) {
	type invoice struct {
		Cents int `json:"cents"`
	}
	server, _ := serve(t, contract.MustNew(contract.Spec[struct{}, *invoice]{
		Name: "a", Effect: sideeffect.ReadOnly,
		Handler: func(context.Context, struct{}) (*invoice, error) { return &invoice{5}, nil },
	}))
	session := link{revision: "2025-06-18"}.connect(t, server, nil)
	tools, _ := list(t, session)
	listed, err := validate.Compile([]byte(marshal(t, tools[0].OutputSchema)))
	require.NoError(t, err)
	require.JSONEq(t, `{"cents":5}`, marshal(t, call(t, session, params("a", `{}`)).StructuredContent))
	for output, fits := range map[string]bool{`{"cents":5}`: true, `{"result":null}`: true, `{"cents":"5"}`: false, `null`: false} {
		require.Equal(t, fits, listed.Validate([]byte(output)) == nil, output)
	}
}

func TestAnUntypedOutputHasNoSchemaAndIsStillAnObject(t *testing.T) {
	server, _ := serve(t, echo("a", func(s *rawSpec) { s.Handler = func(context.Context, raw) (raw, error) { return raw(`[1]`), nil } }))
	session := link{revision: "2025-06-18"}.connect(t, server, nil)
	tools, _ := list(t, session)
	require.Nil(t, tools[0].OutputSchema)
	require.JSONEq(t, `{"result":[1]}`, marshal(t, call(t, session, params("a", `{}`)).StructuredContent))
}

func TestAnOutputSchemaThatJavaScriptCannotCompileIsNotListed(t *testing.T) {
	for property, listed := range map[string]bool{
		`{"pattern":"^(?:[A-Z]{2}|\\d{1,3})-\\w+\\.[a-z\\-_\\d-]*$"}`: true,
		`{"const":{"pattern":"(?i)a"}}`:                               true,
		`{"pattern":"(?i)a"}`:                                         false,
		`{"pattern":"^a\\-b$"}`:                                       false,
		`{"pattern":"[\\w-.]"}`:                                       false,
		`{"pattern":"[[:alpha:]]"}`:                                   false,
		`{"pattern":"a{"}`:                                            false,
		`{"patternProperties":{"\\Aa":{}}}`:                           false,
		`{"enum":[]}`:                                                 false,
		`{"nullable":true}`:                                           true,
		`{"nullable":false}`:                                          false,
		`{"prefixItems":[{}],"items":false}`:                          false,
	} {
		server, _ := serve(t, echo("a", func(s *rawSpec) { s.OutputSchema = raw(`{"type":"object","properties":{"x":` + property + `}}`) }))
		tools, _ := list(t, link{revision: "2025-11-25"}.connect(t, server, nil))
		require.Equal(t, listed, tools[0].OutputSchema != nil, property)
	}
}
