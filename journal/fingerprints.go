package journal

import (
	"hash/maphash"

	"github.com/google/uuid"
)

// fingerprints is a set of 32-bit hashes of ids. It says for certain that an id
// was never added, in under 8 bytes for each that was. With a million in it, one
// other id in 4,000 seems to be there too.
type fingerprints struct {
	slots []uint32 // a hash table with linear probing, in which 0 is a free slot
	count int
}

// fingerprintSeed keeps callers, who choose their ids, from choosing ones that collide.
var fingerprintSeed = maphash.MakeSeed()

func fingerprint(id uuid.UUID) uint32 {
	return max(1, uint32(maphash.Comparable(fingerprintSeed, id)))
}

// slot returns where a hash is, or else where it belongs.
func (f *fingerprints) slot(hash uint32) *uint32 {
	at := int(uint64(hash) * uint64(len(f.slots)) >> 32)
	for f.slots[at] != 0 && f.slots[at] != hash {
		if at++; at == len(f.slots) {
			at = 0
		}
	}
	return &f.slots[at]
}

func (f *fingerprints) mayHave(id uuid.UUID) bool {
	return f.count > 0 && *f.slot(fingerprint(id)) != 0
}

func (f *fingerprints) add(id uuid.UUID) {
	f.reserve(1)
	hash := fingerprint(id)
	if slot := f.slot(hash); *slot == 0 {
		*slot = hash
		f.count++
	}
}

// reserve makes room for more ids, so that the table is at most three quarters full.
func (f *fingerprints) reserve(more int) {
	if 4*(f.count+more) <= 3*len(f.slots) {
		return
	}
	old := f.slots
	f.slots = make([]uint32, max(256, 7*(f.count+more)/4))
	for _, hash := range old {
		if hash != 0 {
			*f.slot(hash) = hash
		}
	}
}
