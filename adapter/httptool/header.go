package httptool

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/errors"
)

var (
	// headerName is a token of RFC 9110.
	headerName = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")
	// headerValue is printable ASCII. A server would trim spaces at either end.
	headerValue = regexp.MustCompile(`^([!-~]([ -~]*[!-~])?)?$`)
	// reservedHeader matches names in lower case, without their hyphens and underscores.
	reservedHeader = regexp.MustCompile(`^(` +
		`.*(authorization|apikey|apitoken|authtoken|authkey|accesstoken|privatetoken|securitytoken|subscriptionkey|secret|password)|cookie|proxy.*|` +
		`host|xhost|forwarded|xforwarded.*|xrealip|xoriginalur[il]|xrewriteurl|xhttpmethod.*|xmethodoverride|` +
		`connection|keepalive|upgrade|te|trailer|expect|transferencoding|acceptencoding|content(length|type|encoding)|` +
		`x?idempotencykey)$`)
)

// IsReservedHeader reports whether a header is one that no argument may set: it
// usually carries credentials or the idempotency key, or it routes or frames the request.
func IsReservedHeader(name string) bool {
	bare := strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", "")
	return reservedHeader.MatchString(strings.ToLower(bare))
}

func (e *Endpoint) headerFaults() (faults []error) {
	for _, argument := range e.Headers {
		name := e.nameOf(argument)
		if !headerName.MatchString(name) {
			faults = append(faults, fmt.Errorf("%q is no name for a header: give the argument one in Names", name))
		}
		if IsReservedHeader(name) {
			faults = append(faults, fmt.Errorf("a model must not set the header %q: set it in Prepare", name))
		}
	}
	return faults
}

// setHeader writes one argument. Its error says what is wrong with the value.
func setHeader(header http.Header, name string, value jsontext.Value) error {
	texts := []string{plain(value)}
	if !isScalar(value) {
		var err error
		if texts, err = listed(value, ","); len(texts) == 0 {
			return err
		}
	}
	for _, text := range texts {
		if !headerValue.MatchString(text) {
			return errors.New("must be printable ASCII, with no space at either end")
		}
	}
	header.Set(name, strings.Join(texts, ","))
	return nil
}
