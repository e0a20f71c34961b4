// Package store is the relay's database: one bbolt file, its format version
// and migrations, its backups, and a commit queue that lets concurrent writers
// share a sync.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// FileName is the database's name in the data folder.
const FileName = "holdfast.db"

// growthStep is how much the file grows by when it is full.
const growthStep = 1 << 20

// Open opens the database in a data folder, creating both if need be. A file
// that is damaged, locked or from a later release is refused and left as it is.
func Open(dir string) (*Store, error) {
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, FileName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, errors.Join(unwritable(dir, err), lock.Close())
		}
	}
	db, err := openFile(path)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return start(db, lock), nil
}

func openFile(path string) (*bbolt.DB, error) {
	if err := Verify(path); err != nil {
		return nil, err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout: lockTimeout, FreelistType: bbolt.FreelistMapType, InitialMmapSize: mapSize,
		NoFreelistSync: true, // or opening could need to write; each commit decides for itself
	})
	if err != nil {
		return nil, explain(path, err)
	}
	db.AllocSize, db.NoFreelistSync = growthStep, false
	if err := migrate(db); err != nil {
		return nil, errors.Join(fmt.Errorf("migrate %s: %w", path, err), db.Close())
	}
	return db, nil
}

func create(path string) error {
	return atomicfile.Build(path, func(draft *os.File) error {
		db, err := bbolt.Open(draft.Name(), 0o600, nil)
		if err != nil {
			return err
		}
		return errors.Join(migrate(db), db.Close(), giveToFolderOwner(draft.Name()))
	})
}
