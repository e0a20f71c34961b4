package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockName = "holdfast.lock"
	// lockTimeout lets a relay outwait an admin command, or its predecessor's exit.
	lockTimeout = 2 * time.Second
)

// ErrLocked means that another process has the database open.
var ErrLocked = errors.New("another process has it open")

// lockFolder makes this process the only user of a data folder, which it
// creates if need be. bbolt's own lock is on the file, so it cannot cover a
// file that is missing, damaged or being replaced.
func lockFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, unwritable(dir, err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(dir, lockName))
	_, err := lock.TryLockContext(ctx, lockTimeout/40)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, locked(filepath.Join(dir, FileName))
	}
	if err == nil {
		err = giveToFolderOwner(lock.Path())
	}
	if err != nil {
		return nil, errors.Join(unwritable(dir, err), lock.Close())
	}
	return lock, nil
}

func locked(path string) error {
	return fmt.Errorf("%s is locked: %w. Stop that relay, or give this one its own HOLDFAST_DATA", path, ErrLocked)
}

func unwritable(dir string, err error) error {
	return fmt.Errorf("create the relay's database in %s: %w. Set HOLDFAST_DATA to a folder that this user can write", dir, err)
}
