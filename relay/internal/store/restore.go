package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol/atomicfile"
)

const (
	// stagedName is a verified backup that is waiting to become the database.
	stagedName = FileName + ".restore"
	// replacedPrefix starts the name of a database that a restore has set aside.
	replacedPrefix = FileName + ".replaced-"
)

// Restored says what a restore did.
type Restored struct {
	// Replaced is where the previous file now is, if there was one.
	Replaced string
	// Merged is set if that file was readable and the same relay's, so that its
	// pairings, removals and operations are still known.
	Merged bool
	// Devices names those now paired.
	Devices []string
}

// Restore makes a backup the database of a relay that is not running. amend
// edits it first. A failure leaves the present file in place.
func Restore(dir, backup string, amend func(*bbolt.Tx) error) (Restored, error) {
	lock, err := lockFolder(dir)
	if err != nil {
		return Restored{}, err
	}
	defer lock.Close()
	// It is staged only once it is ready, so that a restore that is interrupted
	// does not happen by surprise at the next start.
	var restored Restored
	err = atomicfile.Build(filepath.Join(dir, stagedName), func(draft *os.File) (err error) {
		if err = copyBackup(draft, backup); err == nil {
			restored, err = prepare(draft.Name(), filepath.Join(dir, FileName), amend)
		}
		return err
	})
	if err == nil {
		restored.Replaced, err = install(dir)
	}
	return restored, err
}

// Stage verifies a backup and leaves a copy for RestoreStaged. The relay may be running.
func Stage(dir, backup string) error {
	return atomicfile.Build(filepath.Join(dir, stagedName), func(draft *os.File) error { return copyBackup(draft, backup) })
}

func copyBackup(draft *os.File, backup string) error {
	source, err := os.Open(backup)
	if err != nil {
		return err
	}
	defer source.Close()
	if info, err := source.Stat(); err == nil && info.IsDir() {
		return fmt.Errorf("it is a folder. Give a backup, or the %s in a copy of a data folder", FileName)
	}
	size, err := io.Copy(draft, source)
	if err != nil {
		return err
	}
	sealed, err := checkBackup(draft)
	if err == nil && sealed {
		err = draft.Truncate(size - sealSize) // the first write would make the seal false
	}
	return errors.Join(err, giveToFolderOwner(draft.Name()))
}

// RestoreStaged is Restore for what Stage left, and reports whether there was any.
// It consumes that even if it fails: a restore must not happen by surprise at
// some later start. One that a crash cuts short is still staged.
func RestoreStaged(dir string, amend func(*bbolt.Tx) error) (restored Restored, staged bool, err error) {
	backup := filepath.Join(dir, stagedName)
	if _, err := os.Lstat(backup); err != nil {
		return Restored{}, false, nil //nolint:nilerr // Open explains a folder that cannot be read
	}
	lock, err := lockFolder(dir)
	if err != nil {
		return Restored{}, true, err
	}
	defer lock.Close()
	// Stage takes no lock, so it may have staged another file meanwhile. That one
	// has not been amended, and must not be installed.
	for prepared := fs.FileInfo(nil); ; {
		now, err := os.Lstat(backup)
		if err == nil && os.SameFile(prepared, now) {
			break
		}
		if prepared = now; err == nil {
			restored, err = prepare(backup, filepath.Join(dir, FileName), amend)
		}
		if err != nil {
			_ = os.Remove(backup)
			return Restored{}, true, err
		}
	}
	restored.Replaced, err = install(dir)
	return restored, true, err
}

// install renames the present database aside and the staged file into its place,
// and returns the old file's new name. If that fails, the staged file is removed.
// After a crash between the two renames, the next start finishes the work.
func install(dir string) (kept string, err error) {
	path, staged := filepath.Join(dir, FileName), filepath.Join(dir, stagedName)
	defer func() { _ = os.Remove(staged) }()
	kept = filepath.Join(dir, replacedPrefix+time.Now().UTC().Format("20060102T150405.000Z"))
	if err := os.Rename(path, kept); errors.Is(err, fs.ErrNotExist) {
		kept = ""
	} else if err != nil {
		return "", err
	}
	if err := os.Rename(staged, path); err != nil {
		return "", errors.Join(err, os.Rename(kept, path))
	}
	return kept, atomicfile.SyncFolder(dir)
}
