package sqlstore

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
)

// The forms in this file are stored, so they never change.
//
// An encrypted row has the ID of its key in the column key_id, which is NULL in a plain row.
// A ciphertext is a random salt, a random nonce, the encrypted bytes and their tag.

const (
	saltSize = 16
	// tagSize is that of AES-GCM.
	tagSize = 16
)

// secretKey is one of the keys of [WithKeys].
type secretKey struct {
	// id names the key in a row, and tells nothing about it.
	id     string
	secret []byte
}

func newSecretKey(secret [32]byte) (secretKey, error) {
	if secret == [32]byte{} {
		return secretKey{}, errors.New("it is all zeros: use 32 random bytes")
	}
	id, err := hkdf.Expand(sha256.New, secret[:], "toolcontract key id", 8)
	return secretKey{hex.EncodeToString(id), secret[:]}, err
}

// cipher returns AES-256-GCM under a key that is derived for one ciphertext. With random
// nonces, one AES key is safe for only 2³² of them, which a busy store would write in days.
func (k secretKey) cipher(salt []byte) cipher.AEAD {
	// These calls fail only on a size or a cipher that they do not support, and both are fixed.
	derived := must(hkdf.Expand(sha256.New, k.secret, "toolcontract row "+string(salt), 32))
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(derived))))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// encrypt returns a ciphertext that can be decrypted only with the same binding.
func (k secretKey) encrypt(plain []byte, b binding) []byte {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt) // It never fails.
	aead := k.cipher(salt)
	return aead.Seal(slices.Grow(salt, len(plain)+aead.Overhead()), nil, plain, b)
}

// errAltered says that a row is not what was written under its ID.
var errAltered = errors.New("it has been changed or moved since it was encrypted")

func (k secretKey) decrypt(ciphertext []byte, b binding) ([]byte, error) {
	if len(ciphertext) < saltSize {
		return nil, errAltered
	}
	plain, err := k.cipher(ciphertext[:saltSize]).Open(nil, nil, ciphertext[saltSize:], b)
	if err != nil {
		return nil, errAltered
	}
	return plain, nil
}

// decryptFields is decrypt for the fields of a [textList].
func (k secretKey) decryptFields(ciphertext []byte, b binding, fields ...*string) error {
	plain, err := k.decrypt(ciphertext, b)
	if err != nil {
		return err
	}
	return textFields(fields).Scan(plain)
}

// binding is a ciphertext's additional data: the name of its column, and the row's ID and
// other plain columns. If one of those changes, the ciphertext can no longer be decrypted.
type binding []byte

func bindingOf(texts ...string) binding { return textListOf(texts) }

func (b binding) withNumbers(numbers ...int64) binding {
	for _, n := range numbers {
		b = binary.AppendVarint(b, n)
	}
	return b
}

func (b binding) withFlags(flags ...bool) binding {
	for _, isSet := range flags {
		if isSet {
			b = append(b, 1)
		} else {
			b = append(b, 0)
		}
	}
	return b
}

// keyring holds a store's keys. The zero value writes and reads plain rows.
type keyring struct {
	// all starts with the key that encrypts.
	all []secretKey
	// refusesPlainRows is set by [WithoutPlainRows].
	refusesPlainRows bool
}

func newKeyring(s settings) (keyring, error) {
	k := keyring{refusesPlainRows: s.refusesPlainRows}
	switch {
	case s.hasKeys && len(s.keys) == 0:
		return k, errors.New("sqlstore: WithKeys needs at least one key")
	case s.refusesPlainRows && !s.hasKeys:
		return k, errors.New("sqlstore: WithoutPlainRows needs WithKeys")
	}
	for i, secret := range s.keys {
		key, err := newSecretKey(secret)
		if err != nil {
			return k, fmt.Errorf("sqlstore: key number %d of WithKeys: %w", i+1, err)
		}
		k.all = append(k.all, key)
	}
	return k, nil
}

func (k keyring) encrypts() bool { return len(k.all) > 0 }

// first is the key that encrypts. There must be one.
func (k keyring) first() secretKey { return k.all[0] }

// idColumn is the key_id of a row that is written now.
func (k keyring) idColumn() any {
	if !k.encrypts() {
		return nil
	}
	return k.first().id
}

var errKeyMissing = errors.New("it is encrypted under a key that was not given to WithKeys")

// find returns the key of a row with that key_id, or nil if the row is plain.
func (k keyring) find(id *string) (*secretKey, error) {
	switch {
	case id == nil && k.refusesPlainRows:
		return nil, errors.New("it is not encrypted, and the store was opened WithoutPlainRows")
	case id == nil:
		return nil, nil
	}
	for i := range k.all {
		if k.all[i].id == *id {
			return &k.all[i], nil
		}
	}
	return nil, fmt.Errorf("%w: its key_id is %.32q", errKeyMissing, *id)
}

// withPlainRows returns k for reading the rows that an erasure has just stripped.
func (k keyring) withPlainRows() keyring {
	k.refusesPlainRows = false
	return k
}
