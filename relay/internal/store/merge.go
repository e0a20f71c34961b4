package store

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
)

// prepare makes the verified backup at draft fit to replace the database at path.
func prepare(draft, path string, amend func(*bbolt.Tx) error) (restored Restored, err error) {
	db, err := openFile(draft)
	if err != nil {
		return Restored{}, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if restored.Merged, err = merge(db, path); err != nil {
		return Restored{}, err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		devices, err := Devices(tx)
		for _, device := range devices {
			restored.Devices = append(restored.Devices, device.Name)
		}
		slices.Sort(restored.Devices)
		if !restored.Merged {
			err = errors.Join(err, dropBucket(tx, PasskeyBucket))
		}
		return errors.Join(err, amend(tx), journal.In(tx).ExpireBodies(time.Now()))
	})
	return restored, err
}

// merge copies into db, the backup, what a restore must keep from the database at
// path. It reports whether that is a sound database of the same relay.
func merge(db *bbolt.DB, path string) (same bool, err error) {
	var failure error
	unusable := inspect(path, func(previous *bbolt.Tx) error {
		same, failure = mergeFrom(db, previous)
		return nil
	})
	if errors.Is(unusable, ErrLocked) || errors.Is(unusable, fs.ErrPermission) {
		return false, unusable // it may be sound, and hold removals
	}
	return same, failure // anything else that is wrong with it is the reason for the restore
}

func mergeFrom(db *bbolt.DB, previous *bbolt.Tx) (same bool, err error) {
	err = db.View(func(tx *bbolt.Tx) error {
		same = sameRelay(tx, previous)
		return nil
	})
	for pass := (journal.Adoption{}); same && !pass.Done && err == nil; {
		err = db.Update(func(tx *bbolt.Tx) (err error) {
			pass, err = journal.In(tx).Adopt(journal.In(previous), pass)
			return err
		})
	}
	if err != nil {
		return false, err
	}
	return same, db.Update(func(tx *bbolt.Tx) error {
		if !same {
			return mergePairings(tx, previous)
		}
		return errors.Join(mergePairings(tx, previous), keepOwner(tx, previous))
	})
}

func sameRelay(a, b *bbolt.Tx) bool { return bytes.Equal(DigestKey(a), DigestKey(b)) }
