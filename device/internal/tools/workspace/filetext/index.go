package filetext

import (
	"slices"
	"strings"
)

const (
	// A text is indexed by its key: its first maxKeyBytes. One shorter than
	// filterBytes is not indexed.
	maxKeyBytes = 256
	filterBytes = 4
	// maxIndexed is the most places that are kept for one key.
	maxIndexed = 4096
)

// An Index maps keys to the offsets at which they start in a text.
type Index map[string][]int

func keyOf(text string) string { return text[:min(len(text), maxKeyBytes)] }

// Candidates returns the offsets at which old may start, if they are known.
func (x Index) Candidates(old string) ([]int, bool) {
	offsets, known := x[keyOf(old)]
	return offsets, known
}

// NewIndex finds all the wanted texts in one pass. A table of their first bytes
// rules out most offsets, and a binary search of the keys settles the rest.
func NewIndex(text string, wanted []string) Index {
	var keys []string
	var filter [1 << 16]bool
	for _, old := range wanted {
		if old = Normalize(old); len(old) >= filterBytes {
			keys, filter[filterSlot(old)] = append(keys, keyOf(old)), true
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	// shorter[i] is the longest key that keys[i] starts with, or -1.
	shorter := make([]int, len(keys))
	longestPrefix := func(of string, from int) int {
		for from >= 0 && !strings.HasPrefix(of, keys[from]) {
			from = shorter[from]
		}
		return from
	}
	for i, key := range keys {
		shorter[i] = longestPrefix(key, i-1)
	}
	offsets := make([][]int, len(keys))
	for at := 0; at+filterBytes <= len(text); at++ {
		if !filter[filterSlot(text[at:])] {
			continue
		}
		// Any key that starts here also starts the last key that sorts no later.
		i, exact := slices.BinarySearch(keys, text[at:])
		if !exact {
			i = longestPrefix(text[at:], i-1)
		}
		for ; i >= 0; i = shorter[i] {
			if len(offsets[i]) < maxIndexed {
				offsets[i] = append(offsets[i], at)
			}
		}
	}
	found := Index{}
	for i, key := range keys {
		if len(offsets[i]) < maxIndexed {
			found[key] = offsets[i]
		}
	}
	return found
}

// filterSlot hashes the first filterBytes of a text, by Fibonacci hashing.
func filterSlot(text string) uint16 {
	_ = text[3]
	word := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	return uint16(word * 0x9E3779B1 >> 16)
}
