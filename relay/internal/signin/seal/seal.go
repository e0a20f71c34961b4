// Package seal signs small values, so that a client or a browser can hold them
// in place of the relay. Sealed values can be read by whoever holds them, but
// not changed.
package seal

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Key signs values for one purpose.
type Key []byte

// NewKey returns a random key.
func NewKey() Key {
	key := make(Key, sha256.Size)
	_, _ = rand.Read(key) // never fails
	return key
}

// For derives the key for a purpose, so that what is sealed for one is
// worthless for another.
func (k Key) For(purpose string) Key {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// Sign returns the signature of text.
func (k Key) Sign(text string) string {
	return base64.RawURLEncoding.EncodeToString(k.For(text))
}

// Equal compares secrets in constant time.
func Equal(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// Digest is the base64url SHA-256 of text, which is also PKCE's S256.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// Seal returns value and its signature as URL-safe text. It panics if JSON
// cannot hold a T.
func Seal[T any](k Key, value T) string {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // escapes would crowd a cookie
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	body := base64.RawURLEncoding.EncodeToString(bytes.TrimSpace(data.Bytes()))
	return body + "." + k.Sign(body)
}

// Open returns the value in text, if k sealed it.
func Open[T any](k Key, text string) (value T, ok bool) {
	body, signature, _ := strings.Cut(text, ".")
	if !Equal(signature, k.Sign(body)) {
		return value, false
	}
	data, err := base64.RawURLEncoding.DecodeString(body)
	ok = err == nil && json.Unmarshal(data, &value) == nil
	return value, ok
}
