package journal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/protocol"
)

func TestAKeyTreeKeepsLaterKeysAndNoEarlierOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Uint64Range(1, 1<<treeHeight-2)
		whole, first := newKeyTree(), number.Draw(t, "first")
		rest := whole.from(rapid.Uint64Range(1, first).Draw(t, "earlier")).from(first + 1)
		for _, body := range []uint64{first + 1, max(first+1, number.Draw(t, "later"))} {
			if rest.node(body, 0) != whole.node(body, 0) || whole.node(body, 0) == whole.node(body-1, 0) {
				t.Fatalf("the key of %d changed, or is not its own", body)
			}
		}
		if holdsKeyOf(rest.encode(), whole, first) {
			t.Fatalf("the key of %d can still be derived", first)
		}
	})
}

// holdsKeyOf reports whether file has a body's key, or any node from which it derives.
func holdsKeyOf(file []byte, whole *keyTree, body uint64) bool {
	for height := 0; body>>height > 0; height++ {
		if node := whole.node(body>>height<<height, height); bytes.Contains(file, node[:]) {
			return true
		}
	}
	return false
}

func TestAnExpiredResultLeavesNeitherTextNorKeyInTheFile(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	began, rollBack := time.Now(), errors.New("the disk is full")
	late := began.Add(protocol.ResultLifetime + time.Minute)
	put := func(j Bolt, text string, now time.Time) error {
		_, err := j.putBody(protocol.Outcome{Result: &protocol.Result{Content: []protocol.Content{{Text: text}}}}, now)
		return err
	}
	const bodies = 20
	for name, expire := range map[string]func(Bolt) error{
		"swept":          func(j Bolt) error { return j.ExpireBodies(late) },
		"on a full disk": func(j Bolt) error { return errors.Join(j.ExpireBodies(late), rollBack) },
		"asked for":      func(j Bolt) error { _, _, err := j.getBody(bodies, late); return err },
		"pushed out":     func(j Bolt) error { return put(j, strings.Repeat("x", protocol.MaxStoredResultBytes), began) },
	} {
		path := filepath.Join(t.TempDir(), "db")
		db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true})
		check(err)
		var whole *keyTree
		check(db.Update(func(tx *bbolt.Tx) (err error) {
			check(errors.Join(Create(tx), EncryptBodies(tx)))
			whole, err = In(tx).keys()
			return err
		}))
		for range bodies {
			check(db.Update(func(tx *bbolt.Tx) error { return put(In(tx), "launch codes", began) }))
		}
		file, err := os.ReadFile(path)
		if check(err); !holdsKeyOf(file, whole, bodies) {
			t.Fatal("the search does not find a key that is there")
		}
		if err := db.Update(func(tx *bbolt.Tx) error { return expire(In(tx)) }); !errors.Is(err, rollBack) {
			check(err)
		}
		file, err = os.ReadFile(path)
		check(err)
		if bytes.Contains(file, []byte("launch codes")) || holdsKeyOf(file, whole, 1) || holdsKeyOf(file, whole, bodies) {
			t.Errorf("%s: the file still has the text or a key", name)
		}
		check(db.Update(func(tx *bbolt.Tx) error {
			check(put(In(tx), "later", late))
			_, old, err := In(tx).getBody(bodies, began)
			check(err)
			if _, later, err := In(tx).getBody(tx.Bucket(bodiesBucket).Sequence(), late); old || !later {
				t.Errorf("%s: the old result is found: %v, and a later one: %v (%v)", name, old, later, err)
			}
			return nil
		}))
		check(db.Close())
	}
}
