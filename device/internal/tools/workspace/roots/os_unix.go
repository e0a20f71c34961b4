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

// inherit gives a new file the owner, group, mode and extended attributes of the
// one that it replaces. It reports whether the new file can stand in for the old
// one, which it cannot if the old one has other hard links.
func inherit(file *os.File, like Path, old fs.FileInfo) (whole bool, err error) {
	stat, ok := old.Sys().(*syscall.Stat_t)
	if !ok || stat.Nlink > 1 {
		return false, nil
	}
	info, err := file.Stat()
	if err != nil {
		return false, err
	}
	if own, ok := info.Sys().(*syscall.Stat_t); !ok || own.Uid != stat.Uid || own.Gid != stat.Gid {
		whole = file.Chown(int(stat.Uid), int(stat.Gid)) == nil
	} else {
		whole = true
	}
	// An access list goes before the mode, whose group bits are then the list's mask.
	return whole && copyAttributes(file, like) && file.Chmod(old.Mode()) == nil, nil
}

// secondName gives a file another name, if the file system has hard links.
func secondName(p, name Path) bool { return p.Dir.Link(p.Rel, name.Rel) == nil }
