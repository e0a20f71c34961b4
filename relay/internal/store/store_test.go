package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.etcd.io/bbolt"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func put(key string) func(*bbolt.Tx) error {
	return func(tx *bbolt.Tx) error {
		return PutDevice(tx, Device{Key: key, CredentialHash: key, Name: strings.Repeat("n", 500)})
	}
}

func TestQueuedWritesShareACommitKeepTheirOrderAndFailAlone(t *testing.T) {
	s := open(t, t.TempDir())
	for _, failing := range []bool{false, true} {
		entered, release := make(chan struct{}), make(chan struct{})
		s.Queue(func(*bbolt.Tx) error { close(entered); <-release; return nil }, func(error) {})
		<-entered
		var finished []string
		transactions := map[int]bool{}
		for i := range 4 {
			key := fmt.Sprint(failing, i)
			s.Queue(func(tx *bbolt.Tx) error {
				transactions[tx.ID()] = true
				err := put(key)(tx)
				if failing && i == 1 {
					panic("fault")
				}
				return err
			}, func(err error) { finished = append(finished, fmt.Sprint(i, err == nil)) })
		}
		close(release)
		must(t, s.Update(func(*bbolt.Tx) error { return nil }))
		if want := []string{"0 true", fmt.Sprint(1, !failing), "2 true", "3 true"}; !slices.Equal(finished, want) {
			t.Errorf("finished %q, want %q", finished, want)
		}
		if !failing && len(transactions) != 1 {
			t.Errorf("%d transactions, want one", len(transactions))
		}
	}
	must(t, s.View(func(tx *bbolt.Tx) error {
		devices, err := Devices(tx)
		if len(devices) != 7 {
			t.Errorf("%d devices stored, want all but the failed one", len(devices))
		}
		return err
	}))
}

// A relay on a full disk can still start and answer retries.
func TestOpeningAndReadingWriteNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, open(t, dir).Close())
	before, err := os.ReadFile(filepath.Join(dir, FileName))
	must(t, err)
	s := open(t, dir)
	must(t, errors.Join(s.Update(func(tx *bbolt.Tx) error { _, err := Devices(tx); return err }), s.Close()))
	if after, err := os.ReadFile(filepath.Join(dir, FileName)); err != nil || !bytes.Equal(before, after) {
		t.Fatalf("the file changed (%v)", err)
	}
}

func TestUnusableFilesAreRefusedAndLeftAlone(t *testing.T) {
	source := t.TempDir()
	s := open(t, source)
	for i := range 100 {
		must(t, s.Update(put(fmt.Sprint(i))))
	}
	snapshot := func() []byte {
		var file bytes.Buffer
		must(t, s.View(func(tx *bbolt.Tx) error { _, err := tx.WriteTo(&file); return err }))
		return file.Bytes()
	}
	whole := snapshot()
	must(t, s.Update(func(tx *bbolt.Tx) error {
		table, err := tx.CreateBucket([]byte("oauth_identity"))
		return errors.Join(err, table.Put([]byte("identity"), []byte(`{"key":`)))
	}))
	keyless := snapshot()
	must(t, s.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket(metaBucket).Put(formatKey, binary.BigEndian.AppendUint64(nil, 99))
	}))
	newer := snapshot()
	must(t, s.Update(func(tx *bbolt.Tx) error { return tx.DeleteBucket(metaBucket) }))
	metas := 2 * os.Getpagesize()

	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty":       {[]byte{}, "is damaged"},
		"text":        {[]byte("not a database"), "is damaged"},
		"cut short":   {whole[:len(whole)/2], "is damaged"},
		"zeroed":      {append(bytes.Clone(whole[:metas]), make([]byte, len(whole)-metas)...), "is damaged"},
		"overwritten": {append(bytes.Clone(whole[:metas]), bytes.Repeat([]byte{0xa5}, len(whole)-metas)...), "is damaged"},
		"signing key": {keyless, "is damaged"},
		"foreign":     {snapshot(), "not a Holdfast database"},
		"newer":       {newer, "has format 99, and this relay reads up to 2. Upgrade the relay"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), FileName)
			must(t, os.WriteFile(path, c.file, 0o600))
			if _, err := Open(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if after, err := os.ReadFile(path); err != nil || !bytes.Equal(after, c.file) {
				t.Errorf("the file changed (%v)", err)
			}
		})
	}
	if _, err := Open(source); !errors.Is(err, ErrLocked) {
		t.Errorf("a second open gives %v", err)
	}
}

func TestManyFreePagesDoNotEnlargeACommitAndAreStillReused(t *testing.T) {
	t.Parallel()
	dir, big := t.TempDir(), []byte("big")
	fill := func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket(big)
		if err != nil {
			return err
		}
		return bucket.Put(big, make([]byte, 4*mostListedPages*os.Getpagesize()))
	}
	s, err := Open(dir)
	must(t, err)
	pagesWritten := func() int64 {
		before := s.db.Stats().TxStats.PageCount
		must(t, s.Update(put("small")))
		return s.db.Stats().TxStats.PageCount - before
	}
	usual := pagesWritten()
	must(t, errors.Join(s.Update(fill), s.Update(func(tx *bbolt.Tx) error { return tx.DeleteBucket(big) }), s.Update(put("small"))))
	if now := pagesWritten(); now > usual {
		t.Errorf("a small commit writes %d pages, and wrote %d before", now, usual)
	}
	must(t, s.Close())

	s = open(t, dir)
	var before, after int64
	must(t, s.Update(func(tx *bbolt.Tx) error { before = tx.Size(); return fill(tx) }))
	must(t, s.View(func(tx *bbolt.Tx) error { after = tx.Size(); return nil }))
	if after > before*3/2 {
		t.Errorf("the file grew from %d to %d bytes, though it had room", before, after)
	}
}

// The advice for damage is to replace the file, which would lose a sound one.
func TestARefusalByTheSystemIsNotCalledDamage(t *testing.T) {
	if err := explain(FileName, syscall.ENOMEM); !errors.Is(err, syscall.ENOMEM) || strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}
