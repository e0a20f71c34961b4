// Package table keeps a small bbolt bucket in memory.
//
// Memory is the truth while the relay runs: reads never touch the disk, and a
// change takes effect at once, even when the disk is full. Flush saves every
// change that is still unsaved.
package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// DB is the relay's database. Update may run its function more than once.
type DB interface {
	View(fn func(*bbolt.Tx) error) error
	Update(fn func(*bbolt.Tx) error) error
}

// Table maps ids to rows, which are stored as JSON.
type Table[T any] struct {
	db     DB
	bucket []byte

	flushing sync.Mutex // orders writes to db; taken before mu

	mu      sync.RWMutex
	rows    map[string]T
	unsaved map[string]struct{}
}

// InMemory returns an empty table that is never saved.
func InMemory[T any]() *Table[T] {
	return &Table[T]{rows: map[string]T{}, unsaved: map[string]struct{}{}}
}

// Load reads a bucket, which need not exist.
func Load[T any](db DB, bucket string) (*Table[T], error) {
	t := InMemory[T]()
	t.db, t.bucket = db, []byte(bucket)
	err := db.View(func(tx *bbolt.Tx) error {
		b := tx.Bucket(t.bucket)
		if b == nil {
			return nil
		}
		return b.ForEach(func(id, data []byte) error {
			var row T
			err := json.Unmarshal(data, &row)
			t.rows[string(id)] = row
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", bucket, err)
	}
	return t, nil
}

// Drop deletes a bucket that no Table has loaded, and says how many rows it had.
func Drop(tx *bbolt.Tx, bucket string) (int, error) {
	rows := 0
	if b := tx.Bucket([]byte(bucket)); b != nil {
		rows = b.Stats().KeyN
	}
	if err := tx.DeleteBucket([]byte(bucket)); err != nil && !errors.Is(err, bolterrors.ErrBucketNotFound) {
		return 0, fmt.Errorf("delete %s: %w", bucket, err)
	}
	return rows, nil
}

// Get returns a row.
func (t *Table[T]) Get(id string) (T, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	row, ok := t.rows[id]
	return row, ok
}

// All returns a copy of the rows.
func (t *Table[T]) All() map[string]T {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return maps.Clone(t.rows)
}

// Set adds or replaces a row.
func (t *Table[T]) Set(id string, row T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows[id] = row
	t.changedLocked(id)
}

func (t *Table[T]) changedLocked(id string) {
	if t.db != nil {
		t.unsaved[id] = struct{}{}
	}
}

// Edit changes a row atomically, if it exists, and returns it as changed.
func (t *Table[T]) Edit(id string, change func(*T)) (T, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	row, ok := t.rows[id]
	if ok {
		change(&row)
		t.rows[id] = row
		t.changedLocked(id)
	}
	return row, ok
}

// Delete removes a row and returns it.
func (t *Table[T]) Delete(id string) (T, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	row, ok := t.rows[id]
	if ok {
		delete(t.rows, id)
		t.changedLocked(id)
	}
	return row, ok
}

// Flush returns once all earlier changes are on disk. If it fails, the next
// Flush tries them again.
func (t *Table[T]) Flush() error {
	t.flushing.Lock()
	defer t.flushing.Unlock()

	t.mu.Lock()
	ids, rows := t.unsaved, maps.Clone(t.rows)
	t.unsaved = map[string]struct{}{}
	t.mu.Unlock()
	if len(ids) == 0 {
		return nil
	}
	if err := t.db.Update(func(tx *bbolt.Tx) error { return t.write(tx, ids, rows) }); err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		maps.Copy(t.unsaved, ids)
		return fmt.Errorf("save %s: %w", t.bucket, err)
	}
	return nil
}

func (t *Table[T]) write(tx *bbolt.Tx, ids map[string]struct{}, rows map[string]T) error {
	b, err := tx.CreateBucketIfNotExists(t.bucket)
	if err != nil {
		return err
	}
	for id := range ids {
		if row, ok := rows[id]; ok {
			err = Put(b, id, row)
		} else {
			err = b.Delete([]byte(id))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Put stores a row as Load expects it.
func Put[T any](b *bbolt.Bucket, id string, row T) error {
	data, err := json.Marshal(row)
	if err != nil {
		return err
	}
	return b.Put([]byte(id), data)
}
