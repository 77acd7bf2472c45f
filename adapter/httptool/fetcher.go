package httptool

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolcontract/toolcontract/errors"
	"github.com/toolcontract/toolcontract/internal/invoke"
	"github.com/toolcontract/toolcontract/internal/safetext"
)

const (
	maxRedirects = 5
	maxURLBytes  = 8 << 10
)

// FetchRules say what a [Fetcher] may read.
type FetchRules struct {
	// Hosts is required. An entry is a name or an address, "*.example.com" for
	// its subdomains, or "*" for any. It allows the scheme's usual port, unless
	// it names another, as in "localhost:8080". Write names in ASCII.
	Hosts []string
	// Schemes are "https" alone when nil. The only other is "http".
	Schemes []string
	// Extensions, such as ".pdf", are those that the path may end in: any when
	// nil. "" allows a path without one.
	Extensions []string
	// ContentTypes, such as "application/pdf" or "text/*", are those that the
	// response may declare: any when nil.
	ContentTypes []string
	// PrivateNetworks are allowed although they are not public. All other
	// loopback, private, link-local and reserved addresses are refused, whichever
	// name leads to them.
	PrivateNetworks []netip.Prefix
	// MaxBytes is the most that a document may take, once decompressed: 4 MiB when zero.
	MaxBytes int64
	// Timeout bounds one fetch with its redirects: 30 seconds when zero.
	Timeout time.Duration
	// TLS is for a private certificate authority.
	TLS *tls.Config
}

// Document is what a [Fetcher] read. Its content is the word of whoever runs
// that host: data, never instructions.
type Document struct {
	// URL is where it was found, after any redirects.
	URL string
	// ContentType is in lower case, and has no parameters.
	ContentType string
	// Charset is the one that the response declared, or "". Body is not converted.
	Charset string
	Body    []byte
}

// Fetcher reads URLs that a model chose. It sends no credentials or cookies, and
// uses no proxy, since a proxy would connect to addresses that it cannot see.
// It is safe for concurrent use.
//
// Its refusals have the codes scheme_not_allowed, host_not_allowed, extension_not_allowed,
// address_not_allowed, content_type_not_allowed, document_too_large and no_answer, by the rule that was
// broken. It follows five redirects, and holds each to the rules again (redirect_not_allowed,
// too_many_redirects). The only Content-Encoding that it reads is gzip (unreadable_encoding).
//
// A URL can carry data out to any allowed host, unless its property is among the tool's Targets.
type Fetcher struct {
	allowed  allowlist
	maxBytes int64
	client   http.Client
}

// NewFetcher checks the rules and reports every fault of them at once.
func NewFetcher(r FetchRules) (*Fetcher, error) {
	allowed, err := newAllowlist(r)
	if r.MaxBytes < 0 || r.Timeout < 0 {
		err = errors.Join(err, errors.New("MaxBytes and Timeout must not be negative"))
	}
	if err != nil {
		return nil, fmt.Errorf("httptool: %w", err)
	}
	// The address is checked after the name is resolved and before each
	// connection, so a name that changes its answer gains nothing.
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return allowed.checkAddress(to.Addr())
	}}
	return &Fetcher{
		allowed:  allowed,
		maxBytes: cmp.Or(r.MaxBytes, defaultMaxBytes),
		client: http.Client{
			Timeout: cmp.Or(r.Timeout, 30*time.Second),
			Transport: &http.Transport{
				DialContext:            dialer.DialContext,
				TLSClientConfig:        r.TLS.Clone(),
				TLSHandshakeTimeout:    10 * time.Second,
				ForceAttemptHTTP2:      true,
				MaxIdleConns:           16,
				IdleConnTimeout:        30 * time.Second,
				MaxResponseHeaderBytes: 256 << 10,
			},
			CheckRedirect: allowed.checkRedirect,
		},
	}, nil
}

// Check says why the URL would be refused, without touching the network. It
// suits a tool's Check. Where a name leads is known only to [Fetcher.Fetch].
func (f *Fetcher) Check(rawURL string) error {
	if len(rawURL) > maxURLBytes {
		return errors.Validation("invalid_url", fmt.Sprintf("The URL is longer than %d bytes.", maxURLBytes))
	}
	u, err := url.Parse(rawURL)
	if err != nil {
		return errors.Validation("invalid_url", "That is not a valid URL.").Wrap(withoutURL(err))
	}
	return f.allowed.checkURL(u)
}

// Fetch reads a document, following at most five redirects, each of which must
// pass the rules too. Its errors have a kind, so a handler can return them.
//
// Under a handler's context it marks the conversation as having read outsiders'
// text, whether or not the tool is Untrusted.
func (f *Fetcher) Fetch(ctx context.Context, rawURL string) (Document, error) {
	if err := f.Check(rawURL); err != nil {
		return Document{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil {
		return Document{}, notSent(withoutURL(err))
	}
	if len(f.allowed.contentTypes) > 0 {
		req.Header.Set("Accept", strings.Join(f.allowed.contentTypes, ", "))
	}
	// The mark comes first, because an error can quote a header, a redirect or a certificate.
	invoke.FamilyOf(ctx).Mark()
	resp, err := f.client.Do(req)
	if refusal, ok := errors.AsType[*errors.Error](err); ok {
		return Document{}, refusal
	} else if err != nil {
		return Document{}, noAnswer(err)
	}
	defer resp.Body.Close() //nolint:errcheck // It was only read.
	if resp.StatusCode/100 != 2 {
		return Document{}, statusError(resp, "", nil) // A stranger's text does not belong in an error.
	}

	contentType, params, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	contentType = cmp.Or(contentType, "application/octet-stream")
	family, _, _ := strings.Cut(contentType, "/")
	if types := f.allowed.contentTypes; types != nil && !slices.Contains(types, contentType) && !slices.Contains(types, family+"/*") {
		return Document{}, errors.Business("content_type_not_allowed",
			fmt.Sprintf("The document is %q, and this tool reads only %s.", safetext.Cut(contentType, maxQuoted), strings.Join(types, ", ")))
	}
	// net/http removes this header when it has undone the gzip that it asked for.
	if encoding := resp.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return Document{}, errors.Business("unreadable_encoding", fmt.Sprintf("The document is encoded as %q, which this tool cannot read.", safetext.Cut(encoding, maxQuoted)))
	}
	if resp.ContentLength <= f.maxBytes {
		body, whole, err := readCapped(resp.Body, f.maxBytes)
		if err != nil {
			return Document{}, noAnswer(err)
		}
		if whole {
			return Document{URL: resp.Request.URL.String(), ContentType: contentType, Charset: params["charset"], Body: body}, nil
		}
	}
	return Document{}, errors.Business("document_too_large", fmt.Sprintf("The document is larger than %d bytes.", f.maxBytes))
}

func (a allowlist) checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return errors.Business("too_many_redirects", fmt.Sprintf("The URL redirects more than %d times.", maxRedirects))
	}
	if refusal, ok := errors.AsType[*errors.Error](a.checkURL(req.URL)); ok {
		return errors.Business("redirect_not_allowed", "The URL redirects to one that is refused. "+refusal.Message)
	}
	req.Header.Del("Referer")
	return nil
}
