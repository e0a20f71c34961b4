// Package trash keeps deleted files in a folder for a month.
//
// The system's Recycle Bin is not used: on removable and network drives, and for
// large files, Windows deletes for good when asked to recycle without a dialog.
package trash

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

// Lifetime is how long a deleted file is kept at least.
const Lifetime = 30 * 24 * time.Hour

const stampLayout = "2006-01-02T150405Z"

// A Bin takes what one batch deletes, in one dated folder of the trash.
type Bin struct {
	folder string // the trash
	dated  string // made on first use
	rename func(from, to string) error
}

// NewBin returns a Bin in the trash folder.
func NewBin(folder string) *Bin { return &Bin{folder: folder, rename: os.Rename} }

// Put moves item into the trash under the name that it had, and returns its new
// place. After an error the item is still whole where it was.
func (b *Bin) Put(item roots.Path, name roots.Name) (place string, err error) {
	place = filepath.Join(b.dated, name.String())
	if _, err := os.Lstat(place); b.dated == "" || !errors.Is(err, fs.ErrNotExist) {
		if err := b.open(); err != nil {
			return "", err
		}
		place = filepath.Join(b.dated, name.String())
	}
	if err = os.MkdirAll(filepath.Dir(place), 0o700); err != nil || b.rename(item.Host(), place) == nil {
		return place, err
	}
	// The trash is on another drive.
	if err := copyTree(item.Dir, item.Rel, place); err != nil {
		_ = os.RemoveAll(place)
		return "", err
	}
	_ = item.Dir.RemoveAll(item.Rel) // what cannot be removed is a spare copy
	return place, nil
}

func (b *Bin) open() (err error) {
	now := time.Now().UTC()
	prune(b.folder, now)
	if err := os.MkdirAll(b.folder, 0o700); err != nil {
		return err
	}
	b.dated, err = os.MkdirTemp(b.folder, now.Format(stampLayout)+"_")
	return err
}

func prune(folder string, now time.Time) {
	bins, _ := os.ReadDir(folder)
	for _, bin := range bins {
		stamp, _, _ := strings.Cut(bin.Name(), "_")
		if made, err := time.Parse(stampLayout, stamp); err == nil && now.Sub(made) > Lifetime {
			_ = os.RemoveAll(filepath.Join(folder, bin.Name()))
		}
	}
}

func copyTree(dir *os.Root, rel, to string) error {
	info, err := dir.Lstat(rel)
	if err != nil {
		return err
	}
	if roots.IsLink(info.Mode()) {
		if target, err := dir.Readlink(rel); err == nil {
			return os.Symlink(target, to)
		}
	}
	if !info.IsDir() {
		return copyFile(dir, rel, to, info)
	}
	entries, err := fs.ReadDir(dir.FS(), rel)
	if err == nil {
		err = os.Mkdir(to, info.Mode().Perm()|0o700)
	}
	for i := 0; err == nil && i < len(entries); i++ {
		err = copyTree(dir, path.Join(rel, entries[i].Name()), filepath.Join(to, entries[i].Name()))
	}
	return err
}

func copyFile(dir *os.Root, rel, to string, info fs.FileInfo) error {
	if info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0 {
		return nil // no contents to keep
	}
	source, err := dir.Open(rel)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}
