package openapitool_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/adapter/openapitool"
	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/sideeffect"
)

func TestNamesThatCollideOrThatProvidersRefuseAreTranslated(t *testing.T) {
	r := newRig(t, describing(`parameters: [
		{name: id, in: query, schema: {type: string}}, {name: "Sent>", in: query, schema: {type: string}},
		{name: "Sent<", in: query, schema: {type: string}}, {name: $top, in: query, schema: {type: integer}},
		{name: top, in: header, schema: {type: string}}], `+taking(`{properties: {id: {type: integer},
		open: {additionalProperties: true, properties: {"@type": {enum: [a]}}}}}`), ""), plain, nil)
	r.accepts(`"query_id":"2","body_id":3,"Sent_gt":"a","Sent_lt":"b","query_top":4,"top":"h","open":{"type":"a"}`)
	require.Equal(t, "/things/1?$top=4&Sent<=b&Sent>=a&id=2", r.uri)
	require.Equal(t, `{"id":3,"open":{"@type":"a"}}`, r.body)
	require.Equal(t, "h", r.header.Get("Top"))
	r.refuses(`"open":{"@type":"unchecked"}`)

	r.status, r.answer = http.StatusUnprocessableEntity, `{"errors":[{"pointer":"#/id","detail":"too low"}]}`
	require.Equal(t, "/body_id", errors.EnvelopeOf(r.call(`"body_id":3`).Err).Violations[0].Pointer)
}

func TestParametersAreSentInTheirStyles(t *testing.T) {
	r := newRig(t, describing(`parameters: [
		{name: id, in: path, style: matrix, schema: {type: string}},
		{name: a, in: query, schema: {type: array}}, {name: b, in: query, explode: false, schema: {type: array}},
		{name: c, in: query, style: pipeDelimited, schema: {type: array}}, {name: d, in: query, style: deepObject, schema: {type: object}},
		{name: e, in: query, schema: {type: object}}, {name: f, in: query, content: {application/json: {schema: {type: array}}}}],
		requestBody: {content: {application/x-www-form-urlencoded: {encoding: {deep: {style: deepObject}, flat: {explode: true}},
			schema: {properties: {flat: {type: object}, deep: {type: object}, list: {type: array}}}}}}`, ""), plain, nil)
	r.accepts(`"a":[1,2],"b":[1,2],"c":[1,2],"d":{"k":1},"e":{"z":1},"f":[1],"deep":{"k":[1]},"list":[1,2]`)
	require.Equal(t, "/things/;id=1?a=1&a=2&b=1,2&c=1|2&d[k]=1&f=[1]&z=1", r.uri)
	body, _ := url.QueryUnescape(r.body)
	require.Equal(t, "deep[k][0]=1&list=1&list=2", body)
	require.Equal(t, "application/x-www-form-urlencoded", r.header.Get("Content-Type"))
	r.refuses(`"e":{"sig":"mine"}`, `"e":{"A":1}`, `"flat":{"list":1}`, `"e":{"access_token":"mine"}`)
}

func TestAValueThatMustShowInAFormCannotBeEmpty(t *testing.T) {
	r := newRig(t, describing(`parameters: [{name: ids, in: query, required: true, schema: {type: array}}],
		requestBody: {content: {application/x-www-form-urlencoded: {encoding: {to: {style: deepObject}}, schema: {properties: {to: {type: object,
			required: [address], properties: {address: {type: object}, extra: {type: object}, lines: {type: array, items: {type: object}}}}}}}}}`, ""), plain, nil)
	r.accepts(`"ids":[1],"to":{"address":{"city":"c"},"extra":{}}`)
	r.refuses(`"ids":[]`, `"ids":[1],"to":{"address":{}}`, `"ids":[1],"to":{"address":{"city":"c"},"lines":[{}]}`)
}

func TestTheModelNeverSeesCredentialsOrTheIdempotencyKey(t *testing.T) {
	document := describing(`parameters: [
		{name: X-Idempotency-Key, in: header, required: true}, {name: Authorization, in: header, required: true}, {name: Host, in: header},
		{name: sig, in: query, required: true}, {name: api_key, in: query}, {name: session, in: cookie}]`, "")
	r := newRig(t, document, plain, nil)
	require.JSONEq(t, `{"type":"object","properties":{"id":{"type":"string","minLength":1}},"required":["id"],"additionalProperties":false}`,
		string(r.definition.InputSchema))
	result := r.call("")
	require.Equal(t, result.Operation, r.header.Get("X-Idempotency-Key"))
	require.Empty(t, r.body)

	read := newRig(t, document, openapitool.Operation{Effect: sideeffect.ReadOnly}, nil)
	read.accepts("")
	require.NotEmpty(t, read.header.Get("X-Idempotency-Key"))
}

func TestFixedArgumentsAreSentAndCannotBeGiven(t *testing.T) {
	document := describing(`parameters: [{name: tenant, in: header, schema: {type: string}}], `+taking(`{properties: {tenant: {type: string}}}`), "")
	r := newRig(t, document, plain, map[string]any{"tenant": "acme"})
	r.accepts("")
	require.Equal(t, "acme", r.header.Get("Tenant"))
	require.Equal(t, `{"tenant":"acme"}`, r.body)
	require.NotContains(t, string(r.definition.InputSchema), "tenant")
	r.refuses(`"tenant":"other"`, `"body_tenant":"other"`)

	require.ErrorContains(t, refusal(document, plain, map[string]any{"tennant": "acme"}), `nearest is "tenant"`)
	require.ErrorContains(t, refusal(document, plain, map[string]any{"tenant": 7}), `Fixed value of "tenant"`)
}

func TestAnOperationOverridesItsPathsParameters(t *testing.T) {
	r := newRig(t, []byte(`{openapi: 3.1.0, components: {parameters: {N: {name: n, in: query, required: true, schema: {type: integer}}}},
		paths: {"/{id}": {parameters: [{$ref: "#/components/parameters/N"}, {name: m, in: query, schema: {maximum: 1}}],
		patch: {operationId: op, parameters: [{name: m, in: query, schema: {maximum: 9}}],
			requestBody: {content: {application/merge-patch+json: {schema: {properties: {x: {}}}}}}}}}}`), plain, nil)
	r.accepts(`"n":1,"m":9`)
	require.Equal(t, "application/merge-patch+json", r.header.Get("Content-Type"))
	r.refuses(`"m":9`)
}

func TestWhatCannotBeSentNamesTheOperationAndTheCause(t *testing.T) {
	for operation, cause := range map[string]string{
		`requestBody: {content: {application/octet-stream: {}}}`:           "file upload",
		taking(`{anyOf: [{properties: {a: {}}}, {properties: {$a: {}}}]}`): "both be named",
		`parameters: [{name: s, in: cookie, required: true}]`:              "cookie",
		`responses: {"200": {content: {application/pdf: {}}}}`:             "application/pdf",
		taking(`{properties: {a: {$ref: "https://a.invalid/s.json"}}}`):    "never fetched",
		taking(`{properties: {a: {$ref: "other.yaml#/A"}}}`):               "never fetched",
		taking(`{properties: {a: {$ref: "#/components/schemas/Gone"}}}`):   "points to nothing",
	} {
		err := refusal(describing(operation, ""), plain, nil)
		require.ErrorContains(t, err, `"op"`)
		require.ErrorContains(t, err, cause)
	}
	for _, path := range []string{"@other.invalid/x", "/../admin"} {
		require.ErrorContains(t, refusal([]byte(`{openapi: 3.0.0, paths: {"`+path+`": {get: {operationId: op}}}}`), plain, nil), "its path must")
	}
}
