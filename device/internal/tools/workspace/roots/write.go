package roots

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path"

	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// Sibling returns an unused name in the same folder, for a temporary file.
func (p Path) Sibling() Path {
	return p.At(path.Join(path.Dir(p.Rel), ".holdfast-"+rand.Text()[:12]+".tmp"))
}

// Exists reports whether anything is at p now.
func (p Path) Exists() bool {
	_, err := p.Dir.Lstat(p.Rel)
	return err == nil
}

// SameFile reports whether two paths are now names of one file.
func (p Path) SameFile(other Path) bool {
	a, errA := p.Dir.Lstat(p.Rel)
	b, errB := other.Dir.Lstat(other.Rel)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// MakeParents creates the missing folders above p. The function it returns
// removes those of them that are still empty.
func (p Path) MakeParents() (undo func(), err error) {
	// Since p was resolved, a link may have been moved into its way.
	now, err := p.set.Resolve(p.Name)
	if err == nil {
		err = now.Writable()
	}
	if err != nil {
		return nil, err
	}
	made := p.missingFolders()
	undo = func() {
		for _, dir := range made {
			_ = p.Dir.Remove(dir)
		}
	}
	if err := p.Dir.MkdirAll(path.Dir(p.Rel), 0o777); err != nil {
		undo()
		return nil, Explain(p.Name, err)
	}
	return undo, nil
}

// missingFolders lists the folders above p that do not exist, innermost first.
func (p Path) missingFolders() (missing []string) {
	for dir := path.Dir(p.Rel); dir != "."; dir = path.Dir(dir) {
		if _, err := p.Dir.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}

// Draft writes the contents that are meant for p to a temporary file, in the
// nearest folder that exists. Move puts it in place in one step.
func (p Path) Draft(content io.Reader) (Path, error) {
	near := p
	if missing := p.missingFolders(); len(missing) > 0 {
		near.Rel = missing[len(missing)-1]
	}
	draft := near.Sibling()
	file, err := draft.Create(0o666)
	if err != nil {
		return Path{}, Explain(p.Name, err)
	}
	_, err = io.Copy(file, content)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		draft.Discard()
		return Path{}, Explain(p.Name, err)
	}
	return draft, nil
}

// Create makes a new file for writing.
func (p Path) Create(perm fs.FileMode) (*os.File, error) {
	return p.Dir.OpenFile(p.Rel, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
}

// CopyProperties gives a new, private file the permissions and other properties of the
// file at p, and reports whether it can take p's place with nothing lost. If not, p
// has to be overwritten instead.
func (p Path) CopyProperties(file *os.File) (whole bool, err error) {
	info, err := p.Dir.Lstat(p.Rel)
	if err != nil {
		return false, err
	}
	return inherit(file, p, info)
}

// Overwrite copies another file's contents into the file at p, which stays the
// same file. If it is interrupted, p has the start of the new contents and the rest
// of the old.
func (p Path) Overwrite(from Path) error {
	source, err := from.Dir.Open(from.Rel)
	if err != nil {
		return Explain(p.Name, err)
	}
	defer source.Close()
	return Explain(p.Name, atomicfile.RetryWhileBusy(func() error {
		file, err := p.Dir.OpenFile(p.Rel, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		size, err := io.Copy(file, io.NewSectionReader(source, 0, math.MaxInt64))
		if err == nil {
			err = cmp.Or(file.Truncate(size), file.Sync())
		}
		return cmp.Or(err, file.Close())
	}))
}

// Discard removes a temporary file, if it is there.
func (p Path) Discard() { _ = p.Dir.Remove(p.Rel) }

// Swap puts the file at draft in p's place, and leaves p's file at aside. Where
// hard links allow, there is no moment at which p is missing.
func (p Path) Swap(draft, aside Path) error {
	if !secondName(p, aside) {
		if err := p.Rename(aside); err != nil {
			return Explain(p.Name, err)
		}
	}
	return Explain(p.Name, draft.Rename(p))
}

// Move renames p within its root, and never overwrites.
func (p Path) Move(to Path) error {
	if _, err := p.Dir.Lstat(to.Rel); err == nil {
		return Explain(to.Name, fs.ErrExist)
	}
	// A hard link takes the name only if it is free, where a rename would
	// overwrite a file that has just appeared. Folders, and some file systems,
	// have no hard links.
	if info, err := p.Dir.Lstat(p.Rel); err == nil && info.Mode().IsRegular() {
		switch err := p.Dir.Link(p.Rel, to.Rel); {
		case errors.Is(err, fs.ErrExist):
			return Explain(to.Name, err)
		case err == nil:
			if err = atomicfile.RetryWhileBusy(func() error { return p.Dir.Remove(p.Rel) }); err != nil {
				_ = p.Dir.Remove(to.Rel)
			}
			return Explain(to.Name, err)
		}
	}
	return Explain(to.Name, p.Rename(to))
}

// Rename renames p within its root, over any file that has the name.
func (p Path) Rename(to Path) error {
	return atomicfile.RetryWhileBusy(func() error { return p.Dir.Rename(p.Rel, to.Rel) })
}
