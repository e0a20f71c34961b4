package store

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol"
)

var damages = flag.Int("damages", 1000, "how many damaged files to try")

// sample is a database with branches, long values, small buckets and free pages.
func sample(t *testing.T, listFreePages bool) []byte {
	s, epoch := open(t, t.TempDir()), protocol.NewEpoch()
	for i := range 12 {
		must(t, s.Update(put(fmt.Sprint(i))))
	}
	must(t, errors.Join(s.Update(operate(epoch, 150, 10, time.Now())), s.Update(operate(epoch, 1, 9000, time.Now()))))
	s.db.NoFreelistSync = !listFreePages
	must(t, s.db.Update(put("last")))
	var file bytes.Buffer
	must(t, s.View(func(tx *bbolt.Tx) error { _, err := tx.WriteTo(&file); return err }))
	return file.Bytes()
}

// damage aims mostly at the starts of pages, where the counts and pointers are.
func damage(random *rand.Rand, file []byte) []byte {
	size := os.Getpagesize()
	pages := len(file) / size
	page := file[random.IntN(pages)*size:][:size]
	switch random.IntN(8) {
	case 0:
		return file[:random.IntN(len(file))]
	case 1:
		clear(page[random.IntN(8)*512:][:512])
	case 2:
		copy(page, file[random.IntN(pages)*size:])
	case 3:
		page[random.IntN(size)] ^= 1 << random.IntN(8)
	case 4:
		page[random.IntN(64)] ^= 1 << random.IntN(8)
	case 5:
		native.PutUint32(page[4*random.IntN(16):], random.Uint32()>>random.IntN(32))
	case 6: // in a branch, a loop
		native.PutUint64(page[pageHeader+8+elementSize*random.IntN(2):], native.Uint64(page))
	case 7:
		native.PutUint16(page[10:], longFreelist)
		native.PutUint64(page[pageHeader:], random.Uint64()>>random.IntN(64))
	}
	return file
}

// Damage to a free page, or inside a value, may go unseen. Then the file must work.
func TestADamagedFileIsRefusedUnchangedOrWorks(t *testing.T) {
	t.Parallel()
	wholes, path, refused := [][]byte{sample(t, true), sample(t, false)}, filepath.Join(t.TempDir(), FileName), 0
	tries := *damages
	if testing.Short() {
		tries /= 5
	}
	for seed := range tries {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		file := damage(random, bytes.Clone(wholes[seed%2]))
		must(t, os.WriteFile(path, file, 0o600))
		db, err := openFile(path)
		if err == nil {
			db.NoSync, db.NoGrowSync = true, true
			err = errors.Join(db.Update(put("new")), db.Update(operate(protocol.NewEpoch(), 20, 10, time.Now())), db.Close(), Verify(path))
			if err != nil {
				t.Fatalf("damage %d was accepted, and then: %v", seed, err)
			}
			continue
		}
		refused++
		if !strings.Contains(err.Error(), "is damaged") && !strings.Contains(err.Error(), "has format") {
			t.Fatalf("damage %d: %v", seed, err)
		}
		if after, err := os.ReadFile(path); err != nil || !bytes.Equal(after, file) {
			t.Fatalf("damage %d: the file changed (%v)", seed, err)
		}
	}
	t.Logf("%d of %d were refused", refused, tries)
	if refused < tries/3 {
		t.Error("too few were refused")
	}
}

func TestAFileIsNeverRefusedForWhatWasPutAndDeleted(t *testing.T) {
	t.Parallel()
	db, err := bbolt.Open(filepath.Join(t.TempDir(), FileName), 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true})
	must(t, err)
	defer db.Close()
	random := rand.New(rand.NewPCG(1, 0))
	for round := range 300 {
		db.NoFreelistSync = round%3 == 0
		must(t, db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte("bucket"))
			for n, from := random.IntN(400), random.IntN(1000); n > 0 && err == nil; n-- {
				key := fmt.Appendf(nil, "%0200d", (from+n)%1000) // long keys make a deep tree
				if round%2 == 0 {
					err = bucket.Put(key, make([]byte, random.IntN(300)))
				} else {
					err = bucket.Delete(key)
				}
			}
			return err
		}))
		must(t, db.View(checkPages))
	}
}
