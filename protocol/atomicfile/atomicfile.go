// Package atomicfile replaces files so that a reader, or the next start after
// a power cut, sees the old contents or the new ones and never a mixture.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Write replaces the file at path with data and gives it the mode perm. The
// folder must exist. A symbolic link is written through, not replaced, because
// people keep their settings in a repository and link to them.
func Write(path string, data []byte, perm fs.FileMode) error {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		target, err = path, nil
	}
	if err == nil {
		err = replace(target, ".holdfast-*.tmp", func(f *os.File) error {
			_, err := f.Write(data)
			return errors.Join(err, f.Chmod(perm))
		})
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// Build is for large files that have one writer. It has fill write a private
// draft, and then moves the draft to path. It first removes the drafts of
// interrupted attempts, which may hold the space that this one needs. An attempt
// that is still running then fails at its rename.
func Build(path string, fill func(draft *os.File) error) error {
	dir, prefix := filepath.Dir(path), "."+filepath.Base(path)+".partial-"
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return replace(path, prefix+"*", fill)
}

func replace(path, pattern string, fill func(*os.File) error) error {
	dir := filepath.Dir(path)
	draft, err := os.CreateTemp(dir, pattern)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot make a file in %s: %w", dir, failure.Err)
	} else if err != nil {
		return err
	}
	if err = errors.Join(fill(draft), draft.Sync(), draft.Close()); err == nil {
		err = RetryWhileBusy(func() error { return os.Rename(draft.Name(), path) })
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return err
	}
	return SyncFolder(dir)
}
