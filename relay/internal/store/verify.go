package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/holdfast/holdfast/journal"
)

// damageError says what is wrong with a file that is not a whole database.
type damageError struct {
	path  string
	cause error
}

func (e *damageError) Error() string {
	return fmt.Sprintf("%s is damaged or is not a Holdfast database (%.200s). It was not changed. "+
		"Replace it with `holdfast relay restore FILE`, or move it away to start afresh and pair again", e.path, e.cause)
}

// formatError refuses a file from a later release.
type formatError struct {
	path   string
	format uint64
}

func (e *formatError) Error() string {
	return fmt.Sprintf("%s has format %d, and this relay reads up to %d. Upgrade the relay; the file was not changed", e.path, e.format, len(migrations))
}

// Verify reads a whole database file without writing to it, and reports
// whether this release can serve it.
func Verify(path string) error { return inspect(path, func(*bbolt.Tx) error { return nil }) }

// inspect verifies a file, and lets read see it if it is sound.
func inspect(path string, read func(*bbolt.Tx) error) (err error) {
	// On a damaged file bbolt panics, or faults in its memory map.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = explain(path, fmt.Errorf("%v", cause))
		}
	}()
	if info, err := os.Stat(path); err == nil && (info.Size() == 0 || !info.Mode().IsRegular()) {
		return explain(path, errors.New("it is empty, or not a file"))
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if err != nil {
		return explain(path, err)
	}
	defer func() { _ = db.Close() }()
	return db.View(func(tx *bbolt.Tx) error {
		if err := checkPages(tx); err != nil {
			return explain(path, err)
		}
		if format := formatOf(tx); format > uint64(len(migrations)) {
			return &formatError{path, format}
		}
		if err := checkRecords(tx); err != nil {
			return explain(path, err)
		}
		return read(tx)
	})
}

// checkRecords decodes the records, so that damage is found at start-up and not by
// some later call.
func checkRecords(tx *bbolt.Tx) error {
	if formatOf(tx) == 0 {
		return errors.New("it has no format version")
	}
	if len(DigestKey(tx)) == 0 || tx.Bucket(devicesBucket) == nil {
		return errors.New("its key or its devices are missing")
	}
	if _, err := Devices(tx); err != nil {
		return err
	}
	if formatOf(tx) >= 2 {
		if err := journal.In(tx).CheckKeys(); err != nil {
			return err
		}
	}
	return errors.Join(journal.In(tx).Check(), tx.ForEach(checkTable))
}

func checkTable(name []byte, bucket *bbolt.Bucket) error {
	if !bytes.HasPrefix(name, tablePrefix) {
		return nil
	}
	return bucket.ForEach(func(_, row []byte) error {
		if !json.Valid(row) {
			return fmt.Errorf("a record in %q is damaged", name)
		}
		return nil
	})
}

func explain(path string, err error) error {
	if errors.Is(err, bolterrors.ErrTimeout) {
		return locked(path)
	}
	if _, system := errors.AsType[*fs.PathError](err); system {
		return fmt.Errorf("%w. Check the path, and that this user owns the file", err)
	}
	// This error is not about the content: the system may have refused a lock or a
	// memory map. The file may be sound.
	if _, system := errors.AsType[syscall.Errno](err); system {
		return fmt.Errorf("the system cannot open %s: %w. It needs a local disk, and no tight limit on virtual memory (ulimit -v)", path, err)
	}
	return &damageError{path, err}
}
