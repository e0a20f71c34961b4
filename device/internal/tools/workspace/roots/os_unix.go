//go:build !windows

package roots

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ReadFlags open a file for reading without waiting, should it be a pipe.
const ReadFlags = os.O_RDONLY | syscall.O_NONBLOCK

func realPath(name string) (string, error) { return filepath.EvalSymlinks(name) }

func whileBusy(try func() error) error { return try() }

// inherit gives a new file the mode of the one that it replaces, and its owner
// and group as far as this user may.
func inherit(file *os.File, _ string, old fs.FileInfo) error {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid))
	}
	return file.Chmod(old.Mode())
}
