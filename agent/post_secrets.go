package agent

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolcontract/toolcontract/internal/safetext"
)

const (
	// secretPiece is the length from which a part of a secret is hidden. Servers
	// often repeat only the start of a key.
	secretPiece = 8
	// minSecret is the length from which a whole value is hidden. A shorter one,
	// such as "1", is no key, and to hide it would garble every message.
	minSecret     = 4
	maxQuotedText = 1 << 10
)

// postSecrets holds every short piece of the values that may be keys.
type postSecrets map[string]bool

func newPostSecrets(u *url.URL, header http.Header) postSecrets {
	s := postSecrets{}
	for name, values := range header {
		if strings.EqualFold(name, "Content-Type") || strings.EqualFold(name, "Accept") {
			continue
		}
		for _, value := range values {
			s.add(value)
			_, credentials, _ := strings.Cut(value, " ") // As in "Bearer KEY".
			s.add(credentials)
		}
	}
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		value := parameter[strings.Index(parameter, "=")+1:]
		s.add(value)
		if decoded, err := url.QueryUnescape(value); err == nil {
			s.add(decoded)
		}
	}
	if u.User != nil {
		password, _ := u.User.Password()
		s.add(u.User.Username())
		s.add(password)
		s.add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	}
	return s
}

// add takes a secret as it is, and as URLs and quoted strings spell it.
func (s postSecrets) add(secret string) {
	if len(secret) < minSecret {
		return
	}
	quoted := strconv.Quote(secret)
	for _, spelling := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret), quoted[1 : len(quoted)-1]} {
		size := min(len(spelling), secretPiece)
		for i := 0; i+size <= len(spelling); i++ {
			s[spelling[i:i+size]] = true
		}
	}
}

// hide returns the start of a server's text, without secrets and fit for a log.
func (s postSecrets) hide(text string) string {
	// JSON can spell any character as an escape. Formatting it undoes that.
	if value := jsontext.Value(text); value.Format() == nil {
		text = string(value)
	}
	var shown strings.Builder
	hiddenUntil := -1
	for i := 0; i < len(text) && shown.Len() <= maxQuotedText; i++ {
		for size := minSecret; size <= secretPiece && i+size <= len(text); size++ {
			if !s[text[i:i+size]] {
				continue
			}
			if i > hiddenUntil {
				shown.WriteString("[hidden]")
			}
			hiddenUntil = max(hiddenUntil, i+size)
		}
		if i >= hiddenUntil {
			shown.WriteByte(text[i])
		}
	}
	return safetext.Escape(safetext.Cut(strings.ToValidUTF8(shown.String(), "?"), maxQuotedText))
}
