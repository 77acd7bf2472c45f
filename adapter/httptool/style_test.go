package httptool_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolcontract/toolcontract/adapter/httptool"
	"github.com/toolcontract/toolcontract/errors"
)

// sent returns the request that the arguments become.
func sent(t *testing.T, e httptool.Endpoint, arguments string) (seen, error) {
	e.Handler = http.HandlerFunc(echo)
	return httptool.MustNew[raw, seen](e)(t.Context(), raw(arguments))
}

func TestEachStyleWritesArraysAndObjects(t *testing.T) {
	for style, want := range map[httptool.Style][2]string{
		httptool.Repeated:   {`x=a&x=2`, `x={"k":"v"}`},
		httptool.Exploded:   {`x=a&x=2`, `k=v`},
		httptool.Commas:     {`x=a,2`, `x=k,v`},
		httptool.Spaces:     {`x=a 2`, `x=k v`},
		httptool.Pipes:      {`x=a|2`, `x=k|v`},
		httptool.DeepObject: {`x[0]=a&x[1]=2`, `x[k]=v`},
		httptool.JSON:       {`x=["a",2]`, `x={"k":"v"}`},
	} {
		for i, arguments := range []string{`{"x":["a",2]}`, `{"x":{"k":"v"}}`} {
			got, err := sent(t, httptool.Endpoint{Method: "GET", URL: "/", Styles: map[string]httptool.Style{"x": style}}, arguments)
			require.NoError(t, err)
			uri, _ := url.QueryUnescape(got.URI)
			require.Equal(t, "/?"+want[i], uri)
		}
	}
	got, err := sent(t, httptool.Endpoint{Method: "GET", URL: "/{x}", Styles: map[string]httptool.Style{"x": httptool.Commas}}, `{"x":["a b",2]}`)
	require.NoError(t, err)
	require.Equal(t, "/a%20b,2", got.URI)
}

func TestAFormNestsAsStripeWants(t *testing.T) {
	got, err := sent(t, httptool.Endpoint{
		Method: "POST", URL: "/", Form: true,
		Names: map[string]string{"after": "Sent>"}, FormStyles: map[string]httptool.Style{"Media": httptool.Repeated},
	}, `{"items":[{"price":"p","n":9007199254740993}],"tax":[],"metadata":{},"note":null,"Media":["a","b"],"after":true}`)
	require.NoError(t, err)
	body, _ := url.QueryUnescape(got.Body)
	require.Equal(t, `Media=a&Media=b&Sent>=true&items[0][price]=p&items[0][n]=9007199254740993&note=&tax=`, body)
}

func TestAnyTextArrivesAsItselfInAFormOrAHeaderOrIsRefused(t *testing.T) {
	type texts struct {
		Field  string `json:"field"`
		Header string `json:"header"`
	}
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(texts{r.PostFormValue("field"), r.Header.Get("X-Tag")})
	})
	post := httptool.MustNew[texts, texts](httptool.Endpoint{
		Method: "POST", URL: server.URL, Form: true, Headers: []string{"header"}, Names: map[string]string{"header": "X-Tag"},
	})
	header := rapid.StringOfN(rapid.RuneFrom([]rune("abc:;,=%\" \r\né")), 0, 4, -1)
	arrived := 0
	for seed := range 200 {
		in := texts{rapid.String().Example(seed) + "&a=b+%20", header.Example(seed)}
		if out, err := post(t.Context(), in); errors.CodeOf(err) != errors.CodeInvalidArguments {
			require.NoError(t, err, "%q", in)
			require.Equal(t, in, out)
			arrived++
		}
	}
	require.Greater(t, arrived, 50)
}

func TestTextThatWouldBecomeStructureIsRefused(t *testing.T) {
	e := httptool.Endpoint{
		Method: "POST", URL: "/?tenant=1&filter[owner]=me",
		Form: true, Query: []string{"list", "free", "filter", "other"}, Headers: []string{"tag"}, Names: map[string]string{"alias": "real"},
		Styles: map[string]httptool.Style{"list": httptool.Commas, "free": httptool.Exploded, "filter": httptool.DeepObject},
		Prepare: func(r *http.Request) error {
			r.URL.RawQuery += "&token=secret"
			r.Header.Add("tag", "ours")
			return nil
		},
	}
	_, err := sent(t, e, `{"list":["a"],"free":{"k":1},"filter":{"state":"open"},"metadata":{"k":1}}`)
	require.NoError(t, err)
	for _, arguments := range []string{
		`{"list":["a,b"]}`, `{"list":[["a"]]}`, `{"metadata":{"a][b":1}}`, `{"metadata":{"":1}}`, `{"filter":{"owner":"you"}}`,
		`{"free":{"Tenant":2}}`, `{"free":{"tenant[x]":2}}`, `{"free":{"other":1},"other":2}`, `{"free":{"token":"mine"}}`,
		`{"tag":"theirs"}`, `{"lines":[{},{"n":1}]}`, `{"alias":1,"real":2}`,
	} {
		_, err := sent(t, e, arguments)
		require.Equal(t, errors.CodeInvalidArguments, errors.CodeOf(err), arguments)
	}
}

func TestNoArgumentGoesInAHeaderThatCarriesCredentialsOrRoutes(t *testing.T) {
	for _, name := range []string{"Authorization", "cookie", "Host", "X-Api-Key", "X-Forwarded-Host", "Idempotency-Key", "Content-Length", "a b"} {
		_, err := httptool.New[raw, raw](httptool.Endpoint{Method: "GET", URL: "https://a.invalid", Headers: []string{name}})
		require.ErrorContains(t, err, name)
	}
}
