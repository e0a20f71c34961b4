package edit

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
)

// maxBatchBytes bounds the file contents that a batch holds in memory.
const maxBatchBytes = 4 * roots.MaxFileBytes

// Staged is a batch whose every change has been worked out.
type Staged struct {
	tree
	steps []step
	// olds lists the texts to be replaced, by the caller's name for their file.
	olds map[roots.Name][]string
}

// step is one line of the report. A file's later edits join its first.
type step struct {
	op       Op
	file     *file
	path, to roots.Path
}

// Stage checks the batch against the disk, and changes nothing.
func (b *Batch) Stage(set *roots.Set) (*Staged, error) {
	s := &Staged{tree: newTree(set), olds: map[roots.Name][]string{}}
	for _, it := range b.items {
		s.olds[it.name] = append(s.olds[it.name], it.Old)
	}
	for _, it := range b.items {
		if err := s.add(it); err != nil {
			return nil, err
		}
		held := 0
		for _, f := range s.files {
			held += f.size()
		}
		if held > maxBatchBytes {
			return nil, protocol.Errorf(protocol.Capacity, "the batch's files come to over %d MiB. Split it.", maxBatchBytes>>20)
		}
	}
	for _, f := range s.files {
		if err := f.finish(); err != nil {
			return nil, cannotEdit(f.at.Name, err)
		}
	}
	return s, nil
}

func cannotEdit(name roots.Name, err error) error {
	return protocol.Errorf(protocol.FileConflict, "%s cannot be edited: %v.", name, err)
}

func (s *Staged) add(it item) error {
	at, f, err := s.lookup(it.name, it.Op == Move || it.Op == Delete)
	if err == nil && it.Op == Create && s.removeIfEmptied(f) {
		f = nil
	}
	switch {
	case err != nil:
		return err
	case f == nil && it.Op == Create && it.Hash == "":
		s.create(it, at)
		return nil
	case f == nil && it.Op == Create:
		return at.NotFound("To make it, leave out hash.")
	case f == nil:
		return at.NotFound("Check the path and dir. A new file needs create, *** Add File or --- /dev/null.")
	case it.Op == Create && it.Hash == "":
		return protocol.Errorf(protocol.FileConflict, "%s already exists. To overwrite it, use create with its hash from file_read.", it.name)
	case f.isFolder() && it.source != nil:
		return protocol.Errorf(protocol.InvalidArgument, "%s is a folder, and a patch changes only files. To move or delete a folder with all that is in it, use edits.", it.name)
	case !f.isFolder() && roots.NamesFolder(it.Path):
		return protocol.Errorf(protocol.InvalidArgument, "the path ends in a slash, but %s is not a folder.", it.name)
	}
	if it.Hash != "" {
		if err := f.checkHash(it.Hash); err != nil {
			return err
		}
	}
	switch it.Op {
	case Move:
		return s.move(it, at, f)
	case Delete:
		return s.delete(it, at, f)
	}
	return s.rewrite(it, at, f)
}

func (s *Staged) create(it item, at roots.Path) {
	content := []byte(*it.Content)
	// Deleting and adding is how a model's patch rewrites a file, which then keeps
	// its encoding, line ends and permissions.
	f := s.deletedFrom(at)
	if f != nil && it.source != nil && !it.source.FromGit {
		f.deleted, f.trashOriginal = false, true
		// What cannot be said in the old file's encoding is written as it is.
		var kept bytes.Buffer
		if f.edit() == nil && it.apply(f.text) == nil && f.text.Finish() == nil && f.text.Write(&kept) == nil {
			content = kept.Bytes()
		}
	} else {
		f = s.newFile(at.At(at.Rel))
		f.executable = it.source != nil && it.source.Executable
	}
	f.text = filetext.NewEditor(content, roots.MaxFileBytes)
	s.place(f, at)
	s.steps = append(s.steps, step{op: Create, file: f, path: at})
}

func (s *Staged) rewrite(it item, at roots.Path, f *file) error {
	if f.text == nil {
		if err := f.edit(); err != nil {
			return err
		}
		if f.origin.Info.Mode().Perm()&0o200 == 0 {
			return protocol.Errorf(protocol.Forbidden, "%s is marked read-only. Make it writable first.", it.name)
		}
		s.steps = append(s.steps, step{op: Replace, file: f, path: at})
	}
	f.text.Expected = s.olds[it.name]
	if err := it.apply(f.text); err != nil {
		return cannotEdit(it.name, err)
	}
	return nil
}

// apply makes the item's change to a file's text.
func (it item) apply(text *filetext.Editor) error {
	switch {
	case it.Op == Create:
		return text.Change(false, func(old string) ([]filetext.Splice, error) {
			return []filetext.Splice{{End: len(old), New: filetext.Normalize(*it.Content)}}, nil
		})
	case it.source != nil:
		return text.Change(it.source.QuotesMark(), it.source.Splices)
	}
	return text.Replace(it.Old, *it.New, it.All)
}

func (s *Staged) move(it item, at roots.Path, f *file) error {
	if roots.NamesFolder(it.To) && !f.isFolder() {
		return protocol.Errorf(protocol.InvalidArgument, "to names a folder, %s. Add the file's name.", it.to)
	}
	if !f.isFolder() && (nested(at.Rel, it.to.Rel) || nested(it.to.Rel, at.Rel)) {
		s.vacate(it.name, at) // a gives way to a/b, or a/b to a
	}
	to, occupant, err := s.lookup(it.to, true)
	if err != nil {
		return err
	}
	switch base := path.Base(it.to.Rel); {
	case f.is(occupant) && base != path.Base(at.Rel) && strings.EqualFold(base, path.Base(at.Rel)):
		// Only the letter case changes, and the file system sees one name.
		to.Rel = path.Join(path.Dir(to.Rel), base)
	case occupant != nil && !s.removeIfEmptied(occupant):
		return protocol.Errorf(protocol.FileConflict, "%s already exists. Delete it first, or choose another name.", it.to)
	default:
		s.vacate(it.name, at)
	}
	s.place(f, to)
	s.steps = append(s.steps, step{op: Move, file: f, path: at, to: to})
	return nil
}

func (s *Staged) delete(it item, at roots.Path, f *file) error {
	if it.hasHunks() || it.source != nil && it.source.FromGit {
		if err := it.checkDeletesAll(f); err != nil {
			return err
		}
	}
	// The trash gets the file as the user had it.
	s.steps = slices.DeleteFunc(s.steps, func(other step) bool { return other.file == f && other.op == Replace })
	f.text, f.deleted = nil, true
	s.vacate(it.name, at)
	s.steps = append(s.steps, step{op: Delete, file: f, path: at})
	return nil
}

// checkDeletesAll checks that a patch which quotes a deleted file quotes all of it.
func (it item) checkDeletesAll(f *file) error {
	if err := f.edit(); err != nil {
		return err
	}
	left, err := 0, it.apply(f.text)
	if err == nil {
		err = f.text.Change(false, func(rest string) ([]filetext.Splice, error) {
			left = len(rest)
			return nil, nil
		})
	}
	switch {
	case err != nil:
		return protocol.Errorf(protocol.FileConflict, "%s is not the file that the patch deletes: %v.", it.name, err)
	case left > 0:
		return protocol.Errorf(protocol.FileConflict, "%s has lines that the patch does not delete. Read it again.", it.name)
	}
	return nil
}
