package interleave

import (
	"slices"
	"strings"
	"time"

	"github.com/toolcontract/toolcontract/internal/store"
)

// retention is the default of Config.Retention.
const retention = 7 * 24 * time.Hour

// scenario is a tool, what has happened already, and who then acts at once.
//
// To add one, add a line to [pairs] or [triples]. A new way to call is a function
// like [pays] that goes through [world.send], so that every promise is checked for it.
type scenario struct {
	actors []actor
	traits []trait
	// earlier, unless it is empty, is what became of the handler when the first actor's call was made before.
	earlier choice
	// sabotage, unless it is nil, plants a fault in the store.
	sabotage func(store.Store) store.Store
}

// trait is a property of the tool or of the bank.
type trait string

const (
	needsApproval trait = "approval"  // the first actor's call has been asked for, and approved
	undecided     trait = "undecided" // it has not been approved yet
	reversible    trait = "reversible"
	identity      trait = "Identity"
	idempotent    trait = "Idempotent"
	reconciles    trait = "Reconcile"

	// These are planted faults.
	forgetsKeys       trait = "the bank forgets keys"
	refusesFalsely    trait = "the bank pays what it refuses"
	reconcilesFalsely trait = "the bank denies what is on its way"
)

func (s scenario) has(t trait) bool { return slices.Contains(s.traits, t) }

// cast is a scenario without the traits that are tried on all.
type cast struct {
	name   string
	actors []actor
	// tools are the sets of traits to try it with.
	tools [][]trait
}

func pairs() []cast {
	keyed := [][]trait{nil, {needsApproval}}
	return []cast{
		{"one key", []actor{pays(1, "k1"), pays(1, "k1")}, keyed},
		{"two keys", []actor{pays(1, "k1"), pays(1, "k2")}, append(keyed, []trait{identity}, []trait{identity, needsApproval})},
		{"one key for two intents", []actor{pays(1, "k1"), pays(2, "k1")}, keyed},
		{"one identity for two intents", []actor{pays(1, "k1"), pays(2, "k2")}, [][]trait{{identity}}},
		{"a key and none", []actor{pays(1, "k1"), pays(1, "")}, [][]trait{{reversible}, {needsApproval}}},
		{"no keys", []actor{pays(1, ""), pays(1, "")}, [][]trait{{reversible}, {needsApproval}}},
		{"two workers on one turn", []actor{executesTurn(), executesTurn()}, [][]trait{{needsApproval}, {needsApproval, undecided}}},
		{"a turn and its end", []actor{executesTurn(), endsTurn()}, [][]trait{nil, {needsApproval}, {needsApproval, undecided}}},
		{"a worker with the scope and one without", []actor{executesTurn(), executesTurnWithoutScope()}, [][]trait{{needsApproval}}},
		{"a call and its approval", []actor{pays(1, "k1"), approves()}, [][]trait{{needsApproval, undecided}}},
		{"a call and its denial", []actor{pays(1, "k1"), denies()}, [][]trait{{needsApproval}}},
	}
}

func triples() []cast {
	keyed := [][]trait{nil, {needsApproval}}
	return []cast{
		{"a resend and a new key", []actor{pays(1, "k1"), pays(1, "k1"), pays(1, "k2")}, keyed},
		{"three keys", []actor{pays(1, "k1"), pays(1, "k2"), pays(1, "k3")}, append(keyed, []trait{identity})},
		{"a reused key and a new one", []actor{pays(1, "k1"), pays(2, "k1"), pays(1, "k2")}, [][]trait{nil}},
		{"two keys and none", []actor{pays(1, "k1"), pays(1, "k2"), pays(1, "")}, [][]trait{{reversible}}},
		{"two calls and a denial", []actor{pays(1, "k1"), pays(1, "k2"), denies()}, [][]trait{{needsApproval}}},
		{"two workers and the approval", []actor{executesTurn(), executesTurn(), approves()}, [][]trait{{needsApproval, undecided}}},
		{"two workers and a denial", []actor{executesTurn(), executesTurn(), denies()}, [][]trait{{needsApproval}}},
		{"a turn, its end and the approval", []actor{executesTurn(), endsTurn(), approves()}, [][]trait{{needsApproval, undecided}}},
	}
}

// The earlier attempts that a scenario may begin with.
var (
	noEarlier    = []choice{""}
	everyEarlier = []choice{"", isRefused, losesAnswer, fails}
)

// scenariosOf returns each cast, by name, with each way to settle an unknown outcome and after each earlier attempt.
func scenariosOf(casts []cast, attempts []choice) map[string]scenario {
	all := map[string]scenario{}
	for _, c := range casts {
		for _, tool := range c.tools {
			for _, recovery := range [][]trait{nil, {reconciles}, {idempotent}} {
				for _, earlier := range attempts {
					s := scenario{actors: c.actors, traits: slices.Concat(tool, recovery), earlier: earlier}
					if earlier == "" || !s.has(undecided) {
						all[c.name+"/"+s.name()] = s
					}
				}
			}
		}
	}
	return all
}

func (s scenario) name() string {
	words := []string{"pay"}
	for _, t := range s.traits {
		words = append(words, string(t))
	}
	if s.earlier != "" {
		words = append(words, "after one that "+string(s.earlier))
	}
	return strings.Join(words, ",")
}
