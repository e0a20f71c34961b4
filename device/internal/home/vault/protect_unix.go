//go:build !windows

package vault

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// The file's mode is the only protection, so reading checks it.
const protection = "mode"

func protect(value []byte) ([]byte, error)  { return value, nil }
func unprotect(data []byte) ([]byte, error) { return data, nil }

func readPrivate(path string) ([]byte, error) {
	const notYours = "%s belongs to another user; run Holdfast as that user, or set HOLDFAST_HOME to a folder of your own"
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf(notYours, path)
	}
	if err != nil {
		return nil, err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return nil, fmt.Errorf(notYours, path)
	}
	if mode := info.Mode().Perm(); mode&0o077 != 0 {
		return nil, fmt.Errorf("%s is open to other users (mode %04o); make it private with chmod 600", path, mode)
	}
	return os.ReadFile(path)
}
