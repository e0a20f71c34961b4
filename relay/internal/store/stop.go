package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// stopFile exists in the data folder while the owner's Stop is on. It is empty
// and outside the database, so that a full disk can still take it and restoring
// a backup cannot lift it.
const stopFile = "stopped"

func (s *Store) stopPath() string { return filepath.Join(filepath.Dir(s.db.Path()), stopFile) }

// Stopped reports whether Stop is on. If it cannot tell, it is.
func (s *Store) Stopped() bool {
	_, err := os.Lstat(s.stopPath())
	return !errors.Is(err, fs.ErrNotExist)
}

// SetStopped stores the state of Stop.
func (s *Store) SetStopped(stopped bool) error {
	path := s.stopPath()
	var err error
	if stopped {
		err = os.WriteFile(path, nil, 0o600)
	} else if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return atomicfile.SyncFolder(filepath.Dir(path))
}
