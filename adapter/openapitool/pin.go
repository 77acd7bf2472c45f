package openapitool

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"math"
	"slices"
)

// responseReferences is how many references a pin follows from a response: to the response, and to its schema.
// In some documents every schema can be reached from any response, and any change would break every pin.
const responseReferences = 2

// sourceDigest is the digest of one part of the document, and the references in that part.
type sourceDigest struct {
	sum        []byte
	references []string
}

// pin returns a digest of what the document says of the operation. It is made from the
// document and not from the tool, so it depends neither on the options nor on this package's version.
func (d *document) pin(o *operation) string {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%q", o.route())
	d.digestReachable(h, math.MaxInt,
		o.source.get("summary"), o.source.get("description"), o.source.get("deprecated"),
		o.item.get("parameters"), o.source.get("parameters"), o.source.get("requestBody"))
	d.digestReachable(h, responseReferences, o.successes()...)
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// digestReachable writes the digests of the parts, and of what they lead to through so many references.
func (d *document) digestReachable(h hash.Hash, references int, parts ...*value) {
	seen := map[string]bool{}
	for level := 0; level <= references && len(parts) > 0; level++ {
		var next []*value
		for _, part := range parts {
			digest := d.digestOf(part)
			h.Write(digest.sum)
			for _, reference := range digest.references {
				if !seen[reference] {
					seen[reference] = true
					target, _ := d.target(reference) // One that is missing counts as nothing.
					next = append(next, target)
				}
			}
		}
		parts = next
	}
}

func (d *document) digestOf(part *value) *sourceDigest {
	if known := d.digests[part]; known != nil {
		return known
	}
	references := map[string]bool{}
	sum := sha256.Sum256(appendSorted(nil, part, references))
	d.digests[part] = &sourceDigest{sum[:], slices.Sorted(maps.Keys(references))}
	return d.digests[part]
}

// appendSorted spells a value so that neither the order of members nor the file's format counts.
func appendSorted(out []byte, v *value, references map[string]bool) []byte {
	if v == nil {
		return out
	}
	out = fmt.Appendf(out, "%c%d:%s", v.kind, len(v.scalar), v.scalar)
	for _, item := range v.items {
		out = appendSorted(out, item, references)
	}
	for _, m := range v.sortedMembers() {
		if m.name == "$ref" && m.value.is('"') {
			references[m.value.text()] = true
		}
		out = appendSorted(fmt.Appendf(out, "%d:%s", len(m.name), m.name), m.value, references)
	}
	return append(out, ';')
}
