package infer

import (
	"reflect"
	"slices"
	"strings"

	"github.com/toolcontract/toolcontract/internal/json/bind"
	"github.com/toolcontract/toolcontract/internal/schema/tree"
)

// maxBytes stops types whose schemas double at each level. It is far above what a tool may have.
const maxBytes = 32 << 20

func (b *builder) object(t reflect.Type, where string) tree.Object {
	fields, tied := bind.Resolve(t)
	for _, f := range tied {
		if len(f.Through) == 0 { // Among promoted fields a tie is how Go hides a name.
			b.fault(where+"."+f.Name, "another field has the JSON name %q, so neither would be read or written", f.Property)
		}
	}
	var (
		properties   = make(tree.Object, 0, len(fields))
		required     [][]byte
		oneOf, anyOf groups
		closed, size = true, 0
		conditions   []tree.Object
	)
	skipped := b.skipped
	defer func() { b.skipped = skipped }()
	for i := range fields {
		f := &fields[i]
		at := where + "." + f.Name
		b.skipped = skipped.skipping(f.Through...).skipping(f.StructField)
		tags := b.tags(f.Tag, at)
		if tags.hidden || b.hiddenByEmbedding(f, where) {
			closed = closed && !b.Output // It is still written.
			continue
		}
		b.checkField(f, at)
		s, mustHave := b.property(f, tags, at)
		s, mustHave = b.applyValidator(s, f, mustHave, at)
		conditions = append(conditions, b.conditionsOf(f, fields, at)...)
		if !mustHave && s.Get("default") == nil && b.skipped.refusesAbsent(f.StructField) {
			if slices.ContainsFunc(f.Through, isPointer) {
				conditions = append(conditions, requiredWithSiblings(f, fields))
			} else {
				mustHave = true
			}
		}
		text := s.JSON()
		if size += len(text); size > maxBytes {
			return b.fault(at, "the schema is larger than %d MiB", maxBytes>>20)
		}
		properties = append(properties, tree.Member{Name: f.Property, Value: text})
		if mustHave {
			required = append(required, tree.Quote(f.Property))
		}
		oneOf.add(tags.oneOfGroups, f.Property)
		anyOf.add(tags.anyOfGroups, f.Property)
	}
	s := typed("object").Set("properties", properties.JSON())
	if len(required) > 0 {
		s = s.Set("required", tree.List(required...))
	}
	if closed {
		s = s.Set("additionalProperties", []byte("false"))
	}
	for _, condition := range conditions {
		s = requireAlso(s, condition)
	}
	return anyOf.apply(oneOf.apply(s, "oneOf"), "anyOf")
}

// hiddenByEmbedding reads the tags of the embedded structs that promote f.
func (b *builder) hiddenByEmbedding(f *bind.Field, where string) bool {
	for _, embedded := range f.Through {
		at := where + "." + embedded.Name
		tags := b.tags(embedded.Tag, at)
		if tags.hidden {
			return true
		}
		for _, k := range tags.keywords {
			if !isAnnotation(k.name) || k.name == "default" {
				b.fault(at, "the tag %s does not fit an embedded struct, which has no property of its own", k.name)
			}
		}
	}
	return false
}

func (b *builder) checkField(f *bind.Field, where string) {
	if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && !bind.ValidName(name) {
		b.fault(where, "encoding/json does not take %q as a name", name)
	}
	for _, option := range f.Options {
		name, _, _ := strings.Cut(option, ":")
		switch folded := strings.ToLower(strings.NewReplacer("_", "", " ", "").Replace(name)); {
		case name == "embed" || name == "format" || option == "case:ignore":
			b.fault(where, "the json option %q is not supported", option)
		case folded != option && (folded == "omitempty" || folded == "omitzero" || folded == "string"):
			b.fault(where, "the json option %q must be spelt %q", option, folded)
		}
	}
	if !b.Output && !f.Settable() {
		b.fault(where, "it is reached through an embedded field of an unexported type, which a decoder cannot set: export the type, or embed it by value")
	}
	if bind.IsThreeState(bind.Pointee(f.Type)) {
		switch {
		case f.Type.Kind() == reflect.Pointer:
			b.fault(where, "a pointer to a contract.Field cannot tell null from absent: remove the pointer")
		case slices.Contains(f.Options, "string"):
			b.fault(where, `the json option "string" does not fit a contract.Field`)
		case f.Omits() && !slices.Contains(f.Options, "omitzero"):
			b.fault(where, `the json option "omitempty" would write an absent contract.Field as null: use "omitzero"`)
		}
	}
}

func (b *builder) property(f *bind.Field, tags tags, where string) (s tree.Object, required bool) {
	core, pointers, threeState := b.unwrap(f.Type)
	switch {
	case len(tags.types) > 0:
		s = b.retype(core, tags, where)
	case f.Quoted():
		s = b.of(core, where)
		if slices.ContainsFunc(s, func(m tree.Member) bool { return m.Name != "type" && m.Name != "enum" && !isAnnotation(m.Name) }) {
			if _, supplied := b.supplied(core, where); supplied {
				b.fault(where, `the schema of %s cannot be checked inside the string that the json option "string" makes`, core)
			}
		}
		s = quoted(s, core)
	default:
		s = b.of(core, where)
	}
	s = b.apply(s, target{core, f.Quoted(), where}, tags.keywords)

	hasDefault := s.Get("default") != nil
	if threeState && hasDefault {
		s = s.Delete("default") // That of T would turn "leave it" into "set it".
		if slices.ContainsFunc(tags.keywords, func(k keyword) bool { return k.name == "default" }) {
			b.fault(where, "the tag default does not fit a contract.Field, which could then never be absent")
		}
	}
	if f.Omits() && f.Type.Kind() == reflect.Pointer {
		pointers-- // When that one is nil, nothing is written.
	}
	if threeState || tags.nullable || b.Output && pointers > 0 {
		s = nullable(s)
	}

	return s, b.required(f, tags, hasDefault || threeState)
}

func (b *builder) required(f *bind.Field, tags tags, optional bool) bool {
	mayBeMissing := f.Omits() || slices.ContainsFunc(f.Through, isPointer)
	switch {
	case b.Output && mayBeMissing:
		return false
	case tags.required != nil:
		return *tags.required
	}
	return !mayBeMissing && !optional && f.Type.Kind() != reflect.Pointer
}

// RequiredInOutput reports whether a field's type and tags make an output's schema require it.
func RequiredInOutput(f *bind.Field) bool {
	var b builder
	b.Output = true
	tags := b.tags(f.Tag, f.Name)
	hasDefault := slices.ContainsFunc(tags.keywords, func(k keyword) bool { return k.name == "default" })
	return !tags.hidden && !b.hiddenByEmbedding(f, f.Name) && b.required(f, tags, hasDefault || bind.IsThreeState(f.Type))
}

// OptionalInInput reports whether a field's type and tags let a call leave it out.
func OptionalInInput(f *bind.Field) bool {
	var b builder
	return !b.required(f, b.tags(f.Tag, f.Name), false) || b.skipped.makesOptional(f)
}

// groups are named sets of properties, of which one or some must be present in full.
type groups struct {
	titles  []string
	members map[string][][]byte
}

func (g *groups) add(titles []string, property string) {
	for _, title := range titles {
		if g.members == nil {
			g.members = map[string][][]byte{}
		}
		if g.members[title] == nil {
			g.titles = append(g.titles, title)
		}
		g.members[title] = append(g.members[title], tree.Quote(property))
	}
}

func (g *groups) apply(s tree.Object, keyword string) tree.Object {
	if len(g.titles) == 0 {
		return s
	}
	var branches [][]byte
	for _, title := range g.titles {
		branches = append(branches, tree.Object{{Name: "title", Value: tree.Quote(title)}, {Name: "required", Value: tree.List(g.members[title]...)}}.JSON())
	}
	return s.Set(keyword, tree.List(branches...))
}
