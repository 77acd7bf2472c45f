package safetext

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// This file keeps the values of secret properties out of logs.

const mask = "[redacted]"

// MaskJSON returns the document with the value of each named property masked, at
// any depth. A document that does not parse is masked whole.
func MaskJSON(document []byte, names []string) []byte {
	if len(names) == 0 {
		return document
	}
	spans, ok := find(document, names)
	if !ok {
		return []byte(`"` + mask + `"`)
	}
	var masked []byte
	from := 0
	for _, s := range spans {
		masked = append(append(masked, document[from:s.start]...), `"`+mask+`"`...)
		from = s.end
	}
	return append(masked, document[from:]...)
}

// MaskText returns text without the strings and numbers that the named properties
// hold in the document, in any of their usual spellings. That includes the names
// inside them, such as a map's keys, unless they are declared in the schema.
// If the document does not parse, nothing of the text is safe.
func MaskText(text string, document []byte, names []string, declared func(name string) bool) string {
	if len(names) == 0 || text == "" {
		return text
	}
	spans, ok := find(document, names)
	if !ok {
		return mask
	}
	var forms []string
	for _, s := range spans {
		dec := jsontext.NewDecoder(bytes.NewReader(document[s.start:s.end]))
		for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
			if kind := token.Kind(); (kind == '"' || kind == '0') && (!readName(dec) || !declared(token.String())) {
				forms = append(forms, spellings(token.String())...)
			}
		}
	}
	// Longest first, so that a secret which starts with another is masked whole.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, mask)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// spellings returns a value plain, quoted and escaped for a URL. If it may stand
// for a []byte, they include those of the bytes.
func spellings(value string) (forms []string) {
	values := []string{value}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && len(decoded) > 0 {
		values, forms = append(values, string(decoded)), append(forms, fmt.Sprintf("%d", decoded), hex.EncodeToString(decoded))
	}
	for _, v := range values {
		inGo := strconv.Quote(v)
		inJSON, _ := jsontext.AppendQuote(nil, v) // Invalid UTF-8 is replaced.
		inHTML, _ := json.Marshal(v)
		forms = append(forms, v, inGo[1:len(inGo)-1], string(inJSON[1:len(inJSON)-1]), string(inHTML[1:len(inHTML)-1]), url.QueryEscape(v), url.PathEscape(v))
	}
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return form == "" })
}

// MaskPointer cuts a MaskJSON MaskPointer after the first named property, since what follows may be a secret key.
func MaskPointer(pointer string, names []string) string {
	var kept jsontext.Pointer
	for token := range jsontext.Pointer(pointer).Tokens() {
		if kept = kept.AppendToken(token); slices.Contains(names, token) {
			return string(kept)
		}
	}
	return pointer
}

type span struct{ start, end int }

// find locates the values of the named properties.
func find(document []byte, names []string) (spans []span, ok bool) {
	dec := jsontext.NewDecoder(bytes.NewReader(document))
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return nil, false
		}
		if dec.StackDepth() == 0 {
			return spans, true
		}
		if readName(dec) && slices.Contains(names, token.String()) {
			value, err := dec.ReadValue()
			if err != nil {
				return nil, false
			}
			end := int(dec.InputOffset())
			spans = append(spans, span{end - len(value), end})
		}
	}
}

// readName reports whether the last token was a property's name.
func readName(dec *jsontext.Decoder) bool {
	kind, length := dec.StackIndex(dec.StackDepth())
	return kind == '{' && length%2 == 1
}
