package prototool

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// place says where in a request a message stands, which changes what its annotations mean.
type place struct {
	// isUpdated is set inside the resource of an update, which has to say which resource it is.
	isUpdated bool
	// isMasked is set if that update has a mask, so that it need not hold the REQUIRED fields (AIP-203).
	isMasked bool
	// ignoresRules is set below a field with buf.validate's IGNORE_ALWAYS.
	ignoresRules bool
}

// enter returns the place of the fields of m, and that of the messages which they hold.
func (p place) enter(m protoreflect.MessageDescriptor) (own, inner place) {
	isMasked := hasUpdateMask(m)
	if !isMasked && !isUpdateRequest(m) {
		return p, p
	}
	// An update may stand inside another, as in a batch. Its own fields are not part of a resource.
	own = place{ignoresRules: p.ignoresRules}
	inner = place{isUpdated: true, isMasked: isMasked || p.isMasked, ignoresRules: p.ignoresRules}
	return own, inner
}

// suffix tells apart the definitions of one message in several places.
func (p place) suffix() (suffix string) {
	if p.isMasked {
		suffix = "-partial"
	} else if p.isUpdated {
		suffix = "-updated"
	}
	if p.ignoresRules {
		suffix += "-unchecked"
	}
	return suffix
}

func isUpdateRequest(m protoreflect.MessageDescriptor) bool {
	name := words(string(m.Name()))
	return slices.Contains(name, "request") && (slices.Contains(name, "update") || slices.Contains(name, "patch"))
}

// hasUpdateMask reports whether m has a mask of the fields to change, rather than of those to return.
func hasUpdateMask(m protoreflect.MessageDescriptor) bool {
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		if f.Message() == nil || f.Message().FullName() != fieldMaskName {
			continue
		}
		name := string(f.Name())
		isForResponse := strings.Contains(name, "read") || strings.Contains(name, "response")
		if strings.Contains(name, "update") || isUpdateRequest(m) && !isForResponse {
			return true
		}
	}
	return false
}

// identifiesResource reports whether a field says which resource is meant, or which version of it.
func identifiesResource(f protoreflect.FieldDescriptor) bool {
	const nameField = 3 // In google.api.ResourceDescriptor.
	declared := optionsOf(f.ContainingMessage()).message(optionResource).text(nameField)
	names := []string{"name", "resource_name", "id", "etag", declared}
	return slices.Contains(names, string(f.Name())) || hasBehavior(f, behaviorIdentifier)
}
