package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
)

// ExpireResults erases the results that have outlived their time. It succeeds on
// a full disk, where they become unreadable and are deleted later.
func (s *Store) ExpireResults(now time.Time) error {
	erased := ErrClosed
	_ = s.Update(func(tx *bbolt.Tx) error {
		erased = journal.In(tx).ExpireBodies(now)
		return erased
	})
	return erased
}

// wipeIfAsked overwrites every page that is not in use, if a migration has asked
// for that. The request is cleared last, so an interrupted wipe is done again.
// Nothing else may be using db.
func wipeIfAsked(db *bbolt.DB) error {
	tx, err := db.Begin(true) // which also frees the pages of the last commit
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	meta := tx.Bucket(metaBucket)
	if meta.Get(wipeKey) == nil {
		return nil
	}
	file, err := os.OpenFile(db.Path(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(wipeFreePages(tx, file), file.Sync(), file.Close(), meta.Delete(wipeKey)); err != nil {
		return err
	}
	return tx.Commit()
}

// wipeFreePages also covers the end of the file, where a failed commit may have written.
func wipeFreePages(tx *bbolt.Tx, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size := int64(tx.DB().Info().PageSize)
	page, zeros := make([]byte, size), make([]byte, size)
	for start := 2 * size; start < info.Size(); start += size {
		use, err := tx.Page(int(start / size))
		if err != nil {
			return err
		}
		if use != nil && use.Type != "free" {
			continue
		}
		length := min(size, info.Size()-start)
		// Writing to a page that was never used would take space on the disk.
		if _, err = file.ReadAt(page[:length], start); err == nil && !bytes.Equal(page[:length], zeros[:length]) {
			_, err = file.WriteAt(zeros[:length], start)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// EraseReplacedResults destroys the results in the databases that restores have
// set aside, since nothing would ever expire them. Their other records are kept.
func (s *Store) EraseReplacedResults() error {
	dir := filepath.Dir(s.db.Path())
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), replacedPrefix) && entry.Type().IsRegular() {
			if failure := eraseResultsIn(filepath.Join(dir, entry.Name())); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s may still hold results, so delete it: %w", entry.Name(), failure))
			}
		}
	}
	return err
}

func eraseResultsIn(path string) error {
	if found, err := journal.EraseResultsIn(path); found || err != nil {
		return err
	}
	// It has no keys, so it is of format 1. Opening it encrypts its results.
	db, err := openFile(path)
	if _, damaged := errors.AsType[*damageError](err); damaged {
		return errors.New("it is damaged")
	}
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	_, err = journal.EraseResultsIn(path)
	return err
}
