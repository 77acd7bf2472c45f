package stores

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolcontract/toolcontract"
	"github.com/toolcontract/toolcontract/adapter/sqlstore"
	"github.com/toolcontract/toolcontract/contract"
	"github.com/toolcontract/toolcontract/sideeffect"
	"github.com/toolcontract/toolcontract/toolset"
)

func oldKey() [32]byte { return [32]byte{1} }

func newKey() [32]byte { return [32]byte{2} }

// onlyUnder opens a store that can read no row but those under the key.
func onlyUnder(key [32]byte) []sqlstore.Option {
	return []sqlstore.Option{sqlstore.WithKeys(key), sqlstore.WithoutPlainRows()}
}

type card struct {
	Number string `json:"number" secret:"true"`
}

func TestAToolWithASecretNeedsKeysOrConsent(t *testing.T) {
	tools := []*contract.Tool{contract.MustNew(contract.Spec[memo, card]{
		Name: "get_card", Description: "Reads a card.", Effect: sideeffect.ReadOnly,
		Handler: func(context.Context, memo) (card, error) { return card{}, nil },
	})}
	s := newSQLite(t)

	plain := s.store(t)
	_, err := toolcontract.New(toolcontract.Config{Tools: tools, Store: plain})
	for _, named := range []string{"get_card", "number", "WithKeys", "WithPlainSecrets"} {
		require.ErrorContains(t, err, named)
	}
	exec, err := toolcontract.New(toolcontract.Config{Store: plain})
	require.NoError(t, err)
	require.ErrorContains(t, exec.Replace(tools, nil), "WithKeys")
	require.ErrorContains(t, exec.Replace(nil, []toolset.Role{{Name: "clerk", Searchable: tools}}), "WithKeys")
	require.Empty(t, exec.Tools(clerk()))

	for _, allowing := range []toolcontract.Store{
		s.store(t, sqlstore.WithKeys(newKey())), s.store(t, sqlstore.WithPlainSecrets()), toolcontract.NewMemoryStore(), nil,
	} {
		_, err := toolcontract.New(toolcontract.Config{Tools: tools, Store: allowing})
		require.NoError(t, err)
	}
}

func TestKeysThatWouldProtectNothingAreRefused(t *testing.T) {
	s := newSQLite(t)
	for want, option := range map[string]sqlstore.Option{
		"at least one key": sqlstore.WithKeys(),
		"all zeros":        sqlstore.WithKeys(newKey(), [32]byte{}),
		"needs WithKeys":   sqlstore.WithoutPlainRows(),
	} {
		_, err := s.open(t.Context(), s.db(t), option)
		require.ErrorContains(t, err, want)
	}
	_, err := s.store(t).Reencrypt(t.Context())
	require.ErrorContains(t, err, "WithKeys")
}
