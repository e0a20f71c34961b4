//go:build !windows

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// RetryWhileBusy calls rename once: only Windows refuses to rename an open file.
func RetryWhileBusy(rename func() error) error { return rename() }

// SyncFolder makes the names in dir survive a power cut. It is no failure if the
// folder may not be read, or if its file system cannot sync a folder, as some
// network and FUSE ones cannot.
func SyncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err == nil {
		defer folder.Close()
		err = folder.Sync()
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
