package roots

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
)

// Sibling returns an unused name in the same folder, for a temporary file.
func (p Path) Sibling() Path {
	p.Rel, p.Info = path.Join(path.Dir(p.Rel), ".holdfast-"+rand.Text()[:12]+".tmp"), nil
	return p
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
// nearest folder that exists. It has the permissions of the file like, or if
// that is nil, perm. Move or Swap puts it in place in one step.
func (p Path) Draft(content io.Reader, perm fs.FileMode, like *Path) (Path, error) {
	near := p
	if missing := p.missingFolders(); len(missing) > 0 {
		near.Rel = missing[len(missing)-1]
	}
	if like != nil {
		perm = 0o600
	}
	draft := near.Sibling()
	file, err := p.Dir.OpenFile(draft.Rel, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return Path{}, Explain(p.Name, err)
	}
	if err := cmp.Or(fill(file, content, like), file.Close()); err != nil {
		draft.Discard()
		return Path{}, Explain(p.Name, err)
	}
	return draft, nil
}

func fill(file *os.File, content io.Reader, like *Path) error {
	if like != nil {
		info, err := like.Dir.Lstat(like.Rel)
		if err == nil {
			err = inherit(file, like.Host(), info)
		}
		if err != nil {
			return err
		}
	}
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.Sync()
}

// Discard removes a draft, unless it has been put in place or was never made.
func (p Path) Discard() {
	if p.Dir != nil {
		_ = p.Dir.Remove(p.Rel)
	}
}

// Swap renames the draft p over a file. check is called at the last moment, and
// may call it off.
func (p Path) Swap(to Path, check func() error) error {
	return Explain(to.Name, whileBusy(func() error {
		if err := check(); err != nil {
			return err
		}
		return p.Dir.Rename(p.Rel, to.Rel)
	}))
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
			if err = whileBusy(func() error { return p.Dir.Remove(p.Rel) }); err != nil {
				_ = p.Dir.Remove(to.Rel)
			}
			return Explain(p.Name, err)
		}
	}
	return p.Rename(to)
}

// Rename gives p a name that is known to be free.
func (p Path) Rename(to Path) error {
	return Explain(p.Name, whileBusy(func() error { return p.Dir.Rename(p.Rel, to.Rel) }))
}
