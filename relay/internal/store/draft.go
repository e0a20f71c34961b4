package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// writeWhole has fill build a private file under another name, so that whatever
// stands at path is complete and on disk.
func writeWhole(path string, fill func(draft *os.File) error) error {
	dir, prefix := filepath.Dir(path), "."+filepath.Base(path)+".partial-"
	removeDrafts(dir, prefix)
	draft, err := os.CreateTemp(dir, prefix+"*")
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot make a file in %s: %w", dir, failure.Err)
	} else if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(fill(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return syncFolder(dir)
}

// removeDrafts frees the space that interrupted attempts hold, which may be the
// space that this one needs. An attempt that is still running fails at its rename.
func removeDrafts(dir, prefix string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
