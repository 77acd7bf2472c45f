package sqlstore

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/toolcontract/toolcontract/internal/store"
)

// Store is the tables in one database, for Config.Store. It is safe for
// concurrent use, and lasts until its *sql.DB is closed.
type Store struct {
	sealed
	db *database
}

// sealed makes a *Store fit Config.Store, without exporting a field.
type sealed = store.Handle

// Option changes a setting of the store.
type Option func(*settings)

// WithPrefix starts the name of each table, index and trigger with prefix
// rather than "toolcontract_". It is a lower-case letter, and then up to 31
// lower-case letters, digits and underscores. Stores with different prefixes
// share nothing, so a changed prefix forgets every operation.
func WithPrefix(prefix string) Option {
	return func(s *settings) { s.prefix = prefix }
}

// WithoutMigrating makes the store refuse a database whose tables are missing
// or out of date, rather than change them.
func WithoutMigrating() Option {
	return func(s *settings) { s.migrate = false }
}

// WithKeys encrypts all arguments, outputs, texts, notes and messages, with AES-256-GCM, and
// binds them to their rows. The first key encrypts, and all decrypt. Each is 32 random bytes.
//
// Plain rows still open, and [Store.Reencrypt] puts them and those of older keys under the
// first. A row that has been altered, or whose key is missing, is an error.
//
// Subjects, attachments, descriptions, causes and reasons are encrypted too. These stay in clear: the
// names of tenants, tools, callers, roles, scopes, approvers and conversations; ids, states, error
// codes, times, counts and budgets' amounts; and the length of each encrypted part. Idempotency keys,
// subjects and each call's arguments also have digests without a key, against which someone with a dump
// can test a guess.
//
// Each ciphertext has a key of its own, derived with HKDF-SHA-256, so no key wears out. It is bound to
// its row's id, state, owner and approver. An event is bound to its kind and the names in it, and not
// to its place in the history. A call that needs an unreadable row gets store_unavailable. A listing
// passes over an altered row and logs it, but fails on a missing key. Erase needs the keys of the
// subject's unused requests, and erases its other rows even if they cannot be read.
//
// These changes to the tables are not noticed, and may let a retry run again: a deleted row, an older
// copy of a row, and a change to its time of writing or to a digest that it is found by. A whole row
// that is replaced by a plain one opens, unless the store is opened [WithoutPlainRows].
//
// To turn encryption on, first stop the nodes that have no keys, since they fail on every encrypted
// row.
func WithKeys(keys ...[32]byte) Option {
	keys = slices.Clone(keys)
	return func(s *settings) { s.keys, s.hasKeys = keys, true }
}

// WithPlainSecrets lets a store without keys serve tools that have secret properties, whose
// values it then holds in clear. Otherwise the Executor refuses such tools. It changes nothing beside [WithKeys].
func WithPlainSecrets() Option {
	return func(s *settings) { s.allowsPlainSecrets = true }
}

// WithoutPlainRows makes a row that is not encrypted an error, so that someone who can write to the
// database cannot make one up. It needs [WithKeys]. If the tables have plain rows, call [Store.Reencrypt] first.
func WithoutPlainRows() Option {
	return func(s *settings) { s.refusesPlainRows = true }
}

// defaultPrefix is the one that all SQL in this package is written with.
const defaultPrefix = "toolcontract_"

// A prefix becomes part of the SQL, and PostgreSQL cuts names at 63 bytes.
var validPrefix = regexp.MustCompile(`^[a-z][a-z0-9_]{0,31}$`)

type settings struct {
	prefix  string
	migrate bool
	keys    [][32]byte
	// hasKeys says that WithKeys was given, if only with an empty list.
	hasKeys            bool
	allowsPlainSecrets bool
	refusesPlainRows   bool
}

func newSettings(opts []Option) (settings, error) {
	s := settings{prefix: defaultPrefix, migrate: true}
	for _, opt := range opts {
		opt(&s)
	}
	if !validPrefix.MatchString(s.prefix) {
		return s, fmt.Errorf("sqlstore: the prefix %q must be a lower-case letter, and then up to 31 lower-case letters, digits and underscores", s.prefix)
	}
	return s, nil
}
