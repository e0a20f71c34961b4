//go:build !windows

package atomicfile

import (
	"os"
	"path/filepath"
)

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	// The file is in place by now, and some file systems cannot sync a folder.
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}
