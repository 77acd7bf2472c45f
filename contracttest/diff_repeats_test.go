package contracttest_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/contracttest"
	"github.com/toolcontract/toolcontract/sideeffect"
)

// edit makes one version of a tool.
type edit = func(*contract.Definition)

// payment returns an irreversible tool named "pay", after the edits.
func payment(edits ...edit) contract.Definition {
	d := contract.Definition{Name: "pay", Effect: sideeffect.Irreversible}
	takes(`"to":{}`)(&d)
	for _, apply := range edits {
		if apply != nil {
			apply(&d)
		}
	}
	return d
}

func takes(properties string) edit {
	return func(d *contract.Definition) {
		d.InputSchema = []byte(`{"additionalProperties":false,"properties":{` + properties + `}}`)
	}
}

func named(name, original string) edit {
	return func(d *contract.Definition) { d.Name, d.OriginalName = name, original }
}

func narrowed(name, root string) edit {
	return func(d *contract.Definition) { d.Name, d.NarrowedFrom = name, root }
}

func ofClass(class sideeffect.Class) edit { return func(d *contract.Definition) { d.Effect = class } }

func idempotentFor(window time.Duration) edit {
	return func(d *contract.Definition) { d.Idempotent, d.IdempotentFor = true, window }
}

func withIdentity(d *contract.Definition)  { d.HasIdentity = true }
func withReconcile(d *contract.Definition) { d.HasReconcile = true }
func repeatable(d *contract.Definition)    { d.Repeatable = true }
func overwriting(d *contract.Definition)   { d.Overwrites = true }

func repeats(changes []contracttest.Change) []contracttest.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c contracttest.Change) bool { return !c.MayRepeat })
}

func TestDiffSaysWhichDeploysCouldPayTwice(t *testing.T) {
	const property = "/input_schema/properties/to"
	atomic := func(d *contract.Definition) { d.Atomic = true }
	for name, c := range map[string]struct {
		both, before, after edit
		// pointer is empty for a deploy that is safe.
		pointer, cure string
	}{
		"renamed":                        {after: named("send", ""), pointer: "/name", cure: `OriginalName to "pay"`},
		"renamed with OriginalName":      {after: named("send", "pay")},
		"renamed again":                  {before: named("send", "pay"), after: named("wire", "pay")},
		"renamed again, from the second": {before: named("send", "pay"), after: named("wire", "send"), pointer: "/original_name", cure: `OriginalName to "pay"`},
		"renamed back":                   {before: named("send", "pay")},
		"OriginalName dropped":           {before: named("send", "pay"), after: named("send", ""), pointer: "/original_name", cure: `OriginalName to "pay"`},
		"OriginalName added late":        {after: named("pay", "old"), pointer: "/original_name"},
		"a read renamed":                 {both: ofClass(sideeffect.ReadOnly), after: named("send", "")},
		"an overwriting tool renamed":    {both: overwriting, after: named("send", "")},

		"a narrowed tool renamed":    {before: narrowed("a", "pay"), after: narrowed("b", "pay")},
		"another root":               {before: narrowed("a", "pay"), after: narrowed("a", "send"), pointer: "/narrowed_from", cure: "narrowed from."},
		"a root with the same store": {after: narrowed("pay", "pay")},

		"a default added":                 {after: takes(`"to":{"default":1}`), pointer: property + "/default"},
		"a default changed":               {before: takes(`"to":{"default":1}`), after: takes(`"to":{"default":2}`), pointer: property + "/default"},
		"a default removed":               {before: takes(`"to":{"default":1}`), pointer: property + "/default"},
		"a new property with a default":   {before: takes(""), after: takes(`"to":{"default":1}`), pointer: property},
		"a new optional property":         {before: takes("")},
		"a default of a read":             {both: ofClass(sideeffect.ReadOnly), after: takes(`"to":{"default":1}`)},
		"a default beside an Identity":    {both: withIdentity, after: takes(`"to":{"default":1}`), pointer: property + "/default", cure: "Identity"},
		"a property renamed":              {after: takes(`"payee":{}`), pointer: property, cure: "Settle"},
		"a narrower input":                {after: takes(`"to":{"maxLength":5}`), pointer: property + "/maxLength"},
		"a narrower input, with Identity": {both: withIdentity, after: takes(`"to":{"maxLength":5}`)},
		"a wider input":                   {before: takes(`"to":{"maxLength":5}`)},

		"Identity gained":             {after: withIdentity, pointer: "/has_identity"},
		"Identity lost":               {before: withIdentity, pointer: "/has_identity"},
		"Idempotent gained":           {after: idempotentFor(0)},
		"Idempotent lost":             {before: idempotentFor(0)},
		"IdempotentFor longer":        {before: idempotentFor(time.Hour), after: idempotentFor(0), pointer: "/idempotent_for_ns"},
		"IdempotentFor shorter":       {before: idempotentFor(0), after: idempotentFor(time.Hour)},
		"Reconcile gained":            {after: withReconcile, pointer: "/has_reconcile"},
		"Reconcile gained, if Atomic": {both: atomic, after: withReconcile},
		"Reconcile lost":              {before: withReconcile},
		"Repeatable gained":           {after: repeatable, pointer: "/repeatable"},
		"Repeatable lost":             {before: repeatable},
		"Overwrites gained":           {after: overwriting, pointer: "/overwrites"},
		"Overwrites lost":             {before: overwriting},
		"now reversible":              {after: ofClass(sideeffect.Reversible), pointer: "/effect"},
		"now a read":                  {after: ofClass(sideeffect.ReadOnly), pointer: "/effect"},
		"now irreversible":            {before: ofClass(sideeffect.Reversible)},
	} {
		t.Run(name, func(t *testing.T) {
			changes := contracttest.Diff(payment(c.both, c.before), payment(c.both, c.after))
			require.NotEmpty(t, changes)
			risky := repeats(changes)
			if c.pointer == "" {
				require.Empty(t, risky)
				return
			}
			require.Len(t, risky, 1, changes)
			require.Equal(t, c.pointer, risky[0].Pointer)
			require.Contains(t, risky[0].Message, c.cure)
			require.True(t, risky[0].Breaking || risky[0].Weakens)
		})
	}
}

func TestOnlyANameThatStillReachesTheToolIsCompatible(t *testing.T) {
	require.False(t, breaks(contracttest.Diff(payment(), payment(named("send", "pay")))))
	require.True(t, breaks(contracttest.Diff(payment(named("send", "pay")), payment(named("wire", "pay")))))
}

func TestASetComparesARenamedToolWithItsPredecessor(t *testing.T) {
	for _, before := range []contract.Definition{payment(), payment(named("send", "pay"))} {
		changes := contracttest.DiffAll([]contract.Definition{before}, []contract.Definition{payment(named("wire", "pay"), repeatable)})
		require.NotRegexp(t, "the tool was", fmt.Sprint(changes))
		require.Len(t, repeats(changes), 1)
		require.Equal(t, "/repeatable", repeats(changes)[0].Pointer)
		require.Equal(t, "wire", repeats(changes)[0].Tool)
	}
}

func TestAWriteThatIsRemovedBesideANewOneMayBeARename(t *testing.T) {
	type set = []contract.Definition
	read := ofClass(sideeffect.ReadOnly)
	other := payment(named("mail", ""))
	for name, c := range map[string]struct {
		before, after set
		mayRepeat     bool
	}{
		"renamed":                    {set{payment()}, set{payment(named("send", ""))}, true},
		"renamed and rewritten":      {set{payment()}, set{payment(named("send", ""), takes(`"iban":{}`))}, true},
		"the wrong OriginalName":     {set{payment(named("send", "pay"))}, set{payment(named("wire", "send"))}, true},
		"renamed with its root":      {set{payment(narrowed("a", "pay"))}, set{payment(narrowed("b", "send"))}, true},
		"only removed":               {set{payment(), other}, set{other}, false},
		"beside a new read":          {set{payment()}, set{payment(named("find", ""), read)}, false},
		"a read was removed":         {set{payment(read)}, set{other}, false},
		"its records are still used": {set{payment(narrowed("a", "pay"))}, set{payment(narrowed("b", "pay"))}, false},
	} {
		t.Run(name, func(t *testing.T) {
			changes := contracttest.DiffAll(c.before, c.after)
			require.True(t, breaks(changes))
			if !c.mayRepeat {
				require.Empty(t, repeats(changes))
				return
			}
			require.Len(t, repeats(changes), 1)
			require.Contains(t, repeats(changes)[0].Message, `OriginalName to "pay"`)
		})
	}
}
