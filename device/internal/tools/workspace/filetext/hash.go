package filetext

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
)

// A Hasher identifies the bytes that are written to it, and counts them.
type Hasher struct {
	Size int
	sum  hash.Hash
}

// NewHasher returns a Hasher to which nothing has been written.
func NewHasher() *Hasher { return &Hasher{sum: sha256.New()} }

func (h *Hasher) Write(p []byte) (int, error) {
	h.Size += len(p)
	return h.sum.Write(p)
}

// Hash returns the hash that callers are given.
func (h *Hasher) Hash() string { return hex.EncodeToString(h.sum.Sum(nil)[:8]) }

// Hash identifies a file's bytes.
func Hash(raw []byte) string {
	h := NewHasher()
	_, _ = h.Write(raw)
	return h.Hash()
}
