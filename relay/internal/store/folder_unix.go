//go:build !windows

package store

import (
	"os"
	"path/filepath"
	"syscall"
)

// mapSize is address space, not memory. bbolt cannot enlarge its map while
// anything reads, so with a small one a slow backup would hold up admissions.
const mapSize = 1 << 30

// giveToFolderOwner keeps an admin command run as root, as `fly ssh console`
// runs them, from making a file that the relay's own user cannot open.
func giveToFolderOwner(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	owner, known := info.Sys().(*syscall.Stat_t)
	if !known || owner.Uid == 0 {
		return nil
	}
	return os.Lchown(path, int(owner.Uid), int(owner.Gid))
}
