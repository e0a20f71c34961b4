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
	// An access list goes before the mode, whose group bits are then the list's mask.
	return ok && !hasSeveralNames(old, nil) && setOwner(file, stat) && copyAttributes(file, like) && file.Chmod(old.Mode()) == nil, nil
}

// setOwner calls chown only if it must, since some file systems always refuse it.
func setOwner(file *os.File, like *syscall.Stat_t) bool {
	var own syscall.Stat_t
	return syscall.Fstat(int(file.Fd()), &own) == nil && own.Uid == like.Uid && own.Gid == like.Gid ||
		file.Chown(int(like.Uid), int(like.Gid)) == nil
}

// identityKey is the same for any two names of one file.
func identityKey(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

func hasSeveralNames(info fs.FileInfo, _ *os.File) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}

// secondName gives a file another name, if the file system has hard links.
func secondName(p, name Path) bool { return p.Dir.Link(p.Rel, name.Rel) == nil }
