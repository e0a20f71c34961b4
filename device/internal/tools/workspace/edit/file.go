package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
)

// file is a file, link or folder, and what the batch makes of it.
type file struct {
	origin  roots.Path // Info is nil if the batch creates it
	at      roots.Path // where it ends up, unless it is deleted
	deleted bool
	// emptied is set for a folder that is deleted only to make way for a file.
	emptied bool
	// trashOriginal is set for a file that a patch deletes and adds again.
	trashOriginal bool
	executable    bool

	loaded bool
	before []byte           // as it was on disk, once loaded
	text   *filetext.Editor // nil while its contents stay

	changed bool   // whether text differs from before; set by finish
	hash    string // of text; set by finish
	trashed string // where the original is now; set by Commit
}

func (f *file) isFolder() bool { return f.origin.Info != nil && f.origin.Info.IsDir() }

func (f *file) is(other *file) bool {
	return f == other || other != nil && f.origin.Info != nil && other.origin.Info != nil && os.SameFile(f.origin.Info, other.origin.Info)
}

func (f *file) size() int {
	if f.text == nil {
		return len(f.before)
	}
	return max(len(f.before), f.text.Size())
}

func (f *file) load() (err error) {
	if !f.loaded && f.origin.Info != nil {
		f.before, err = f.origin.Read()
		f.loaded = err == nil
	}
	return err
}

// checkHash checks the hash that the file had before the batch.
func (f *file) checkHash(hash string) error {
	err := f.load()
	if err == nil && !strings.EqualFold(hash, filetext.Hash(f.before)) {
		return protocol.Errorf(protocol.FileConflict, "%s has changed since the hash %.40s was taken. Read it again.", f.origin, hash)
	}
	return err
}

// edit makes sure that the file has a text to change.
func (f *file) edit() error {
	if f.text != nil {
		return nil
	}
	err := f.load()
	if err == nil {
		f.text = filetext.NewEditor(f.before, roots.MaxFileBytes)
	}
	return err
}

// finish checks that the file's text can be saved, and takes its hash.
func (f *file) finish() error {
	if f.text == nil {
		return nil
	}
	hasher, same := filetext.NewHasher(), &comparer{rest: f.before}
	if err := f.text.Finish(); err != nil {
		return err
	}
	if err := f.text.Write(io.MultiWriter(hasher, same)); err != nil {
		return err
	}
	if hasher.Size > roots.MaxFileBytes {
		return fmt.Errorf("it would grow past %d MiB", roots.MaxFileBytes>>20)
	}
	f.hash, f.changed = hasher.Hash(), !f.loaded || f.trashOriginal || !same.equal()
	return nil
}

// checkUntouched fails if the file on disk is no longer as it was read.
func (f *file) checkUntouched() error {
	if !f.loaded {
		return nil
	}
	same := &comparer{rest: f.before}
	if err := copyOut(same, f.origin); err != nil || same.equal() {
		return err
	}
	return changedMeanwhile(f.origin)
}

func changedMeanwhile(at roots.Path) error {
	return protocol.Errorf(protocol.FileConflict, "%s was changed by another program meanwhile, and is left as that made it.", at)
}

// copyOut writes a file's contents to w.
func copyOut(w io.Writer, from roots.Path) error {
	source, _, err := from.Open()
	if err != nil {
		return err
	}
	_, err = io.Copy(w, source)
	return roots.Explain(from.Name, errors.Join(err, source.Close()))
}

// A comparer compares what is written to it with some bytes.
type comparer struct {
	rest    []byte
	differs bool
}

func (c *comparer) Write(p []byte) (int, error) {
	if !c.differs {
		var same bool
		c.rest, same = bytes.CutPrefix(c.rest, p)
		c.differs = !same
	}
	return len(p), nil
}

func (c *comparer) equal() bool { return !c.differs && len(c.rest) == 0 }
