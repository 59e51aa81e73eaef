// Package vault does everything that needs the server's secret key.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"github.com/belfry/belfry/domain/account"
	"github.com/belfry/belfry/domain/task"
)

// Vault holds the keys that are derived from the secret key.
type Vault struct {
	sealer cipher.AEAD
	signer []byte
}

// New derives the keys.
func New(secretKey string) (*Vault, error) {
	keys, err := hkdf.Key(sha256.New, []byte(secretKey), nil, "belfry 1", 64)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[:32])
	if err != nil {
		return nil, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	return &Vault{sealer, keys[32:]}, err
}

// Seal encrypts a secret's value. It only opens for the same owner and name.
func (v *Vault) Seal(owner account.ID, name, value string) *task.Secret {
	s := &task.Secret{Owner: owner, Name: name}
	s.Sealed = v.sealer.Seal(nil, nil, []byte(value), label(s))
	return s
}

// Open decrypts a secret.
func (v *Vault) Open(s *task.Secret) (string, error) {
	value, err := v.sealer.Open(nil, nil, s.Sealed, label(s))
	if err != nil {
		return "", fmt.Errorf("the secret %s was saved under another secret key; save it again", s.Name)
	}
	return string(value), nil
}

func label(s *task.Secret) []byte { return fmt.Appendf(nil, "%d/%s", s.Owner, s.Name) }

// Sum is a keyed hash of some parts. Sums for different purposes are unrelated.
func (v *Vault) Sum(purpose string, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, v.signer)
	fmt.Fprintln(mac, purpose)
	for _, part := range parts {
		fmt.Fprintln(mac, len(part))
		mac.Write(part)
	}
	return mac.Sum(nil)
}

// Fingerprint tells secret keys apart without giving anything away.
func (v *Vault) Fingerprint() string { return fmt.Sprintf("%x", v.Sum("fingerprint")[:8]) }
