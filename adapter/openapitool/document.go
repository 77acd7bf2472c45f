package openapitool

import (
	"bytes"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolcontract/toolcontract/errors"
)

// MaxDocumentBytes is the size of the largest document that is read.
const MaxDocumentBytes = 32 << 20

var supportedVersion = regexp.MustCompile(`^3(\.[01](\..*)?)?$`)

// document is a parsed OpenAPI document. Its parts are interpreted only when an
// operation needs them, so a fault in one operation does not keep out the others.
type document struct {
	root       *value
	operations []*operation
	// credentials holds the parameters that the security schemes name, in lower case.
	credentials map[location]bool

	// The rest remember work that operations share.
	targets  map[string]*value
	schemas  map[string]*schemaNode
	ids      map[*value]int
	patterns map[string]bool
	digests  map[*value]*sourceDigest
}

func readDocument(text []byte) (*document, error) {
	if len(text) > MaxDocumentBytes {
		return nil, fmt.Errorf("the document has %d bytes, and the limit is %d", len(text), MaxDocumentBytes)
	}
	root, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("the file is not an OpenAPI document, since it cannot be read as JSON or YAML: %w", err)
	}
	version := root.get("openapi").text()
	switch {
	case version == "" && root.get("swagger") != nil:
		return nil, errors.New("the document is Swagger 2, which is not supported: convert it to OpenAPI 3")
	case version == "":
		return nil, errors.New(`the file is not an OpenAPI document: it has no "openapi" field with a version`)
	case !supportedVersion.MatchString(version):
		return nil, fmt.Errorf("the document is OpenAPI %.20q, and only 3.0 and 3.1 are supported", version)
	}
	d := &document{
		root: root, credentials: map[location]bool{}, targets: map[string]*value{}, schemas: map[string]*schemaNode{},
		ids: map[*value]int{}, patterns: map[string]bool{}, digests: map[*value]*sourceDigest{},
	}
	for _, m := range root.get("components").get("securitySchemes").entries() {
		if scheme, err := d.follow(m.value); err == nil {
			d.credentials[location{scheme.get("in").text(), strings.ToLower(scheme.get("name").text())}] = true
		}
	}
	d.findOperations()
	return d, nil
}

func parse(text []byte) (*value, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return parseYAML(text)
	}
	root, err := parseJSON(text)
	if err != nil {
		// YAML can begin with a brace too.
		if root, yamlErr := parseYAML(text); yamlErr == nil {
			return root, nil
		}
	}
	return root, err
}

// target returns what a reference points to. It must lie in this document.
func (d *document) target(reference string) (*value, error) {
	if known := d.targets[reference]; known != nil {
		return known, nil
	}
	pointer, isLocal := strings.CutPrefix(reference, "#")
	if !isLocal {
		return nil, fmt.Errorf("the reference %q leads outside the document, and is never fetched: bundle the document into one file", reference)
	}
	if unescaped, err := url.PathUnescape(pointer); err == nil {
		pointer = unescaped
	}
	at := d.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(at.list()) {
			at = at.items[i]
		} else {
			at = at.get(token)
		}
	}
	if at == nil || !strings.HasPrefix(pointer, "/") {
		return nil, fmt.Errorf("the reference %q points to nothing", reference)
	}
	d.targets[reference] = at
	return at, nil
}

// follow returns the object that v is, or that it refers to.
func (d *document) follow(v *value) (*value, error) {
	for range maxDepth {
		reference := v.get("$ref")
		if !reference.is('"') {
			return v, nil
		}
		var err error
		if v, err = d.target(reference.text()); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the reference %q leads only to itself", v.get("$ref").text())
}
