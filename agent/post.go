package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	maxPostResponse = 16 << 20
	postTimeout     = 10 * time.Minute
)

// Post returns a [Model.Send] that posts JSON to a model's API. The header holds
// the key. The fields go at the top level of each body, and hold the model's name
// and settings such as max_tokens. Post copies both.
//
// Each call makes one request, of at most 10 minutes and with a response of at
// most 16 MiB. It follows no redirect, and does not stream.
//
// The agent tries again after a network failure, or the status 408, 409, 425, 429,
// 500, 502, 503, 504, 520 to 524 or 529, and waits as long as the server asks. Any
// other status is [Permanent], as are a 429 for lack of quota, a certificate that
// is not trusted, and a mistake in Post's arguments.
//
// Errors hold none of the header's values, nor the URL's query or user, even if
// the server repeats them.
func Post(url string, header http.Header, fields map[string]any) func(context.Context, Request) ([]byte, error) {
	p, err := newPoster(url, header, fields)
	if err != nil {
		return func(context.Context, Request) ([]byte, error) { return nil, Permanent(err) }
	}
	return p.send
}

type poster struct {
	client  *http.Client
	url     *url.URL
	header  http.Header
	fields  map[string]json.RawMessage
	secrets postSecrets
}

func newPoster(address string, header http.Header, fields map[string]any) (*poster, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The parser's error would quote the URL.
		return nil, errors.New("agent: Post needs a valid URL that starts with https:// or http://")
	}
	p := &poster{
		client: &http.Client{
			Timeout: postTimeout,
			// A redirect would take the key and the conversation to another address.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		url:     u,
		header:  http.Header{},
		fields:  map[string]json.RawMessage{},
		secrets: newPostSecrets(u, header),
	}
	for name, values := range header {
		for _, value := range values {
			if strings.ContainsAny(value, "\r\n\x00") {
				return nil, fmt.Errorf("agent: the header %q of Post holds a line break or a NUL", name)
			}
			p.header.Add(name, value)
		}
	}
	if p.header.Get("Content-Type") == "" {
		p.header.Set("Content-Type", "application/json")
	}
	for name, value := range fields {
		if p.fields[name], err = json.Marshal(value); err != nil {
			return nil, fmt.Errorf("agent: the field %q of Post: %w", name, err)
		}
	}
	if string(p.fields["stream"]) == "true" {
		return nil, errors.New(`agent: Post does not stream: leave out the field "stream", or write a Send of your own`)
	}
	return p, nil
}

func (p *poster) send(ctx context.Context, r Request) ([]byte, error) {
	request, err := p.request(ctx, r)
	if err != nil {
		return nil, Permanent(err)
	}
	response, err := p.client.Do(request)
	if err != nil {
		return nil, p.networkError(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()

	if response.StatusCode != http.StatusOK {
		// The status says enough, even if the body breaks off.
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBody))
		return nil, p.refusal(response, body)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPostResponse+1))
	switch {
	case err != nil:
		return nil, p.networkError(ctx, err)
	case len(body) > maxPostResponse:
		return nil, Permanent(p.errorf("the response is over the limit of %d bytes", maxPostResponse))
	case !isModelAnswer(body):
		return nil, p.refusal(response, body[:min(len(body), maxRefusalBody)])
	}
	return body, nil
}

func (p *poster) request(ctx context.Context, r Request) (*http.Request, error) {
	all := maps.Clone(p.fields)
	for name, value := range r.Body {
		if _, isTaken := all[name]; isTaken {
			return nil, fmt.Errorf("agent: the agent writes the field %q itself: take it out of Post's fields", name)
		}
		all[name] = value
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(all); err != nil {
		return nil, fmt.Errorf("agent: the request's body: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url.String(), &body)
	if err != nil {
		return nil, p.errorf("%s", p.secrets.hide(err.Error()))
	}
	request.Header = p.header.Clone()
	return request, nil
}

// networkError keeps only the text of its cause, since that may hold the URL or the server's words.
func (p *poster) networkError(ctx context.Context, cause error) error {
	if err := ctx.Err(); err != nil {
		return p.errorf("%w", err)
	}
	if withURL, ok := errors.AsType[*url.Error](cause); ok {
		cause = withURL.Err
	}
	err := p.errorf("%s", p.secrets.hide(cause.Error()))
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	if isUntrusted || errors.Is(cause, http.ErrSchemeMismatch) {
		return Permanent(err)
	}
	return err
}

func (p *poster) errorf(format string, args ...any) error {
	return fmt.Errorf("agent: the model at %s: %w", p.url.Host, fmt.Errorf(format, args...))
}
