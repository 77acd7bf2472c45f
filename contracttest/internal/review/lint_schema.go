package review

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolcontract/toolcontract/internal/testkit/compiled"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// place is a value that a schema describes.
type place struct {
	// name is that of the nearest property, in snake case.
	name, pointer string
	// schemas are all that may apply here.
	schemas []*compiled.Schema
	// property says that this is the named property itself and not, say, an item of it.
	property bool
	// required says that it is required, as is everything on the way to it.
	required bool
}

// places lists the values that a schema describes. A recursion is entered once.
func places(root *compiled.Schema, pointer string) (all []place) {
	seen := map[*compiled.Schema]bool{}
	var visit func(p place, schemas ...*compiled.Schema)
	visit = func(p place, schemas ...*compiled.Schema) {
		if p.schemas = compiled.InPlace(schemas...); len(p.schemas) == 0 {
			return
		}
		all = append(all, p)
		properties := map[string][]*compiled.Schema{}
		var required []string
		var fresh []*compiled.Schema
		for _, s := range p.schemas {
			if required = append(required, s.Required...); !seen[s] {
				seen[s], fresh = true, append(fresh, s)
				for name, property := range s.Properties {
					properties[name] = append(properties[name], property)
				}
			}
		}
		for _, name := range compiled.Names(properties) {
			visit(place{
				name:     strings.Join(words(name), "_"),
				pointer:  compiled.Join(p.pointer+"/properties", name),
				property: true,
				required: p.required && slices.Contains(required, name),
			}, properties[name]...)
		}
		part := func(path string) place { return place{name: p.name, pointer: p.pointer + path, required: p.required} }
		for _, s := range fresh {
			prefix, rest := compiled.Items(s)
			for i, item := range prefix {
				visit(part("/prefixItems/"+strconv.Itoa(i)), item)
			}
			visit(part("/items"), rest)
			visit(part("/additionalProperties"), compiled.Additional(s))
		}
	}
	visit(place{pointer: pointer, required: true}, root)
	return all
}

func (p place) any(is func(*compiled.Schema) bool) bool { return slices.ContainsFunc(p.schemas, is) }

func (p place) is(name string) bool {
	return p.any(func(s *compiled.Schema) bool { return s.Types != nil && compiled.Admits(s, name) })
}

// isUnder reports whether the place is that property, or lies inside it.
func (p place) isUnder(property string) bool {
	return strings.Contains(p.pointer+"/", compiled.Join("/properties", property)+"/")
}

func (p place) listed() bool {
	return p.any(func(s *compiled.Schema) bool { _, listed := compiled.Values(s); return listed })
}

func (p place) hasFormat(formats ...string) bool {
	return p.any(func(s *compiled.Schema) bool { return s.Format != nil && slices.Contains(formats, s.Format.Name) })
}

// admits reports whether a text here may be any of the given ones, going by lists and patterns.
func (p place) admits(texts ...string) bool {
	return p.is("string") && !p.listed() &&
		!p.any(func(s *compiled.Schema) bool {
			return s.Pattern != nil && !slices.ContainsFunc(texts, s.Pattern.MatchString)
		})
}

var (
	authority = regexp.MustCompile(`^(tenant(_id|_name)?|(caller|actor|principal|requester|(current|acting|authenticated|requesting)_user)(_id|_name|_role|_email)?|` +
		`as_user|run_as|on_behalf_of|(is|as)_(admin|superuser|root)|sudo|(is_|user_|human_|manager_|pre_)?(approved|confirmed|authori[sz]ed)(_by)?|` +
		`confirm|approver(_id)?|(has_)?(approval|consent)(_id|_token|_code|_given)?|(skip|bypass)_(approval|auth|confirmation|checks?))$`)
	person     = regexp.MustCompile(`^(user_id|user_role|org_id|organi[sz]ation_id|scopes)$`)
	address    = regexp.MustCompile(`(^|_)(urls?|uris?|endpoint|webhook|href)$`)
	recipient  = regexp.MustCompile(`(^|_)(to|b?cc|recipients?|emails?|address(es)?|payee|iban|phone|destination)$`)
	amount     = regexp.MustCompile(`(^|_)(amount|cents|price|total|quantity)$`)
	command    = regexp.MustCompile(`(^|_)(commands?|cmd|command_line|shell|script|sql|sql_query|sql_statement|argv|(python|js|javascript|source)_code)$`)
	identifier = regexp.MustCompile(`(^|_)(ids?|uuids?|guid|key|ref|reference|number|no|sha|hash|digest|slug|handle|urls?|uri|arn|paths?|sku|iban|token|code)$`)
	targetName = regexp.MustCompile(`(^|_)(name|title|to|recipients?|payee|email|address|account|customer|user|username|owner|repo|repository|` +
		`project|channel|topic|queue|bucket|table|file|filename|target|destination|resource|order|invoice)$`)
)

func (p place) identifies() bool { return identifier.MatchString(p.name) || p.hasFormat("uuid", "uri") }

func (t *tool) schemas() {
	write := t.Effect != sideeffect.ReadOnly
	if input := t.parse("/input_schema", t.InputSchema); input != nil {
		arguments := places(input, "/input_schema")
		for _, p := range arguments {
			t.argument(p)
		}
		if write && !slices.ContainsFunc(arguments, func(p place) bool {
			return p.required && (p.identifies() || targetName.MatchString(p.name) || p.hasFormat("email"))
		}) {
			t.report(noTarget, "/input_schema", "no required argument says what this write acts on")
		}
	}
	text := t.OutputSchema
	if len(text) == 0 {
		text = []byte("true")
	}
	if output := t.parse("/output_schema", text); output != nil && write && !slices.ContainsFunc(places(output, ""), place.identifies) {
		t.report(noIdentifier, "/output_schema", "the result of this write has no identifier")
	}
}

func (t *tool) argument(p place) {
	if p.is("object") && !p.any(func(s *compiled.Schema) bool {
		rest := compiled.Additional(s)
		return compiled.IsFalse(rest) || rest != nil && rest.Bool == nil || s.UnevaluatedProperties != nil
	}) {
		t.report(openObject, p.pointer, "the object takes any property, so a misspelt one is silently ignored")
	}
	if p.property && !p.any(func(s *compiled.Schema) bool { return strings.TrimSpace(s.Description) != "" || compiled.IsFalse(s) }) {
		t.report(undescribed, p.pointer, "the property has no description")
	}
	if p.property && authority.MatchString(p.name) {
		t.report(claim, p.pointer, "a model can put anything here, so it proves no identity, tenant or approval")
	} else if p.property && person.MatchString(p.name) {
		t.report(maybeClaim, p.pointer, "a model can put anyone here")
	}
	isURL := address.MatchString(p.name) || p.hasFormat("uri", "iri", "uri-reference", "iri-reference")
	if isURL && p.admits("https://elsewhere.invalid/a", "http://elsewhere.invalid") {
		t.report(freeURL, p.pointer, "the argument can be any URL, so text that a model has read can steer it to any host")
	}
	isRecipient := t.Effect != sideeffect.ReadOnly && (recipient.MatchString(p.name) || p.hasFormat("email", "idn-email"))
	if isFree := isURL && p.admits("https://elsewhere.invalid/a") || isRecipient && p.admits("someone@elsewhere.invalid", "DE89370400440532013000", "+15550100"); isFree &&
		t.untrusted != "" && !slices.ContainsFunc(t.Targets, p.isUnder) {
		t.report(freeTarget, p.pointer, "text that %s has read can choose where this tool sends data or money", t.untrusted)
	}
	if amount.MatchString(p.name) && slices.ContainsFunc(t.GrantIgnores, p.isUnder) {
		t.report(grantedAmount, p.pointer, "a grant for a small amount would cover any other")
	}
	if command.MatchString(p.name) && p.admits("any text; at all") {
		t.report(freeCommand, p.pointer, "the argument can be any command, so the contract limits nothing")
	}
}
