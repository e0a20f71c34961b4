package vault

import (
	"errors"
	"fmt"
	"strings"
)

// CheckName reports whether name can name a secret.
func CheckName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name == "" || len(name) > 64 || strings.Trim(name, allowed) != "" {
		return errors.New("a secret's name is 1 to 64 letters, digits, '-' or '_'")
	}
	return nil
}

// secret ignores the case of name, as some file systems do. The prefix keeps
// the pairing and the seed out of reach of a reference in the configuration.
func (v Vault) secret(name string) (entry, error) {
	cure := fmt.Sprintf("store it with `holdfast config set-secret %s`", name)
	return v.entry("secret-"+strings.ToLower(name), cure), CheckName(name)
}

// Secret returns a named secret. The error wraps [ErrNotFound] if there is none.
func (v Vault) Secret(name string) (string, error) {
	e, err := v.secret(name)
	if err != nil {
		return "", err
	}
	value, err := e.read()
	if errors.Is(err, ErrNotFound) {
		return "", fmt.Errorf("secret %s is %w; %s", name, err, e.cure)
	}
	return string(value), err
}

// SetSecret stores or replaces a named secret.
func (v Vault) SetSecret(name, value string) error {
	e, err := v.secret(name)
	if err != nil {
		return err
	}
	return e.write([]byte(value))
}

// DeleteSecret removes a named secret, if there is one.
func (v Vault) DeleteSecret(name string) error {
	e, err := v.secret(name)
	if err != nil {
		return err
	}
	return e.remove()
}

func (v Vault) totp() entry { return v.entry("totp", "enrol the authenticator again") }

// TOTPSeed returns the authenticator's seed, or [ErrNotFound].
func (v Vault) TOTPSeed() ([]byte, error) { return v.totp().read() }

// SetTOTPSeed stores or replaces the authenticator's seed.
func (v Vault) SetTOTPSeed(seed []byte) error { return v.totp().write(seed) }

// DeleteTOTPSeed removes the authenticator's seed, if there is one.
func (v Vault) DeleteTOTPSeed() error { return v.totp().remove() }
