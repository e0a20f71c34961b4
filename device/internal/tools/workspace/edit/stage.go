package edit

import (
	"os"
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
	set *roots.Set
	// files maps each path that the batch touches to what is there so far; nil
	// means nothing.
	files map[string]*file
	steps []*step
}

// file is a file, link or folder, wherever the batch has moved it.
type file struct {
	origin        roots.Path // Info is nil if the batch creates it
	loaded        bool
	before, after []byte
	write         *step // which writes after; later edits join it
}

// step is one atomic change on disk.
type step struct {
	op         Op
	file       *file
	path, to   roots.Path
	executable bool
	// like is the file whose permissions the written one gets.
	like    *roots.Path
	draft   roots.Path
	trashed string
}

// Stage checks the batch against the disk, and changes nothing.
func (b *Batch) Stage(set *roots.Set) (*Staged, error) {
	s := &Staged{set: set, files: map[string]*file{}}
	for _, it := range b.items {
		if err := s.add(it); err != nil {
			return nil, err
		}
		held := 0
		for _, step := range s.steps {
			held += max(len(step.file.before), len(step.file.after))
		}
		if held > maxBatchBytes {
			return nil, protocol.Errorf(protocol.Capacity, "the batch's files come to over %d MiB. Split it.", maxBatchBytes>>20)
		}
	}
	return s, nil
}

func (s *Staged) add(it item) error {
	at, f, err := s.lookup(it.name, it.Op == Move || it.Op == Delete)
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
	}
	if it.Hash != "" || it.Op == Replace || len(it.hunks) > 0 {
		if err := f.load(it.Hash); err != nil {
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
	f := &file{origin: at, loaded: true, after: []byte(*it.Content)}
	f.write = &step{op: Create, file: f, path: at, executable: it.executable}
	if old := s.deletedFrom(at); old != nil && it.rewrites {
		f.write.like = &old.origin
		// What cannot be said in the old file's encoding is written as it is.
		if old.load("") == nil {
			if kept, err := it.apply(old.before); err == nil {
				f.after = kept
			}
		}
	}
	s.files[at.Host()], s.steps = f, append(s.steps, f.write)
}

// deletedFrom returns the user's regular file that the batch deletes at a path.
func (s *Staged) deletedFrom(at roots.Path) *file {
	for _, step := range s.steps {
		if f := step.file; step.op == Delete && step.path.Host() == at.Host() && f.origin.Info != nil && f.origin.Info.Mode().IsRegular() {
			return f
		}
	}
	return nil
}

// lookup finds what is at a name once the steps so far have been taken.
func (s *Staged) lookup(name roots.Name, entry bool) (roots.Path, *file, error) {
	resolve := s.set.Resolve
	if entry {
		resolve = s.set.ResolveEntry
	}
	at, err := resolve(name)
	if err == nil {
		err = at.Writable() // again, now that links and short names are resolved
	}
	if err != nil {
		return at, nil, err
	}
	host := at.Host()
	f, seen := s.files[host]
	if seen {
		return at, f, nil
	}
	for other := range s.files {
		if nested(other, host) || nested(host, other) {
			return at, nil, protocol.Errorf(protocol.InvalidArgument, "%s holds, or lies in, another path that this batch changes. Use two calls.", name)
		}
	}
	if at.Info != nil {
		f = &file{origin: at}
	}
	s.files[host] = f
	return at, f, nil
}

func nested(outer, inner string) bool {
	return len(inner) > len(outer) && strings.HasPrefix(inner, outer) && strings.ContainsRune(`/\`, rune(inner[len(outer)]))
}

func (f *file) is(other *file) bool {
	return f == other || other != nil && f.origin.Info != nil && other.origin.Info != nil && os.SameFile(f.origin.Info, other.origin.Info)
}

// load reads the file, and checks the hash that it had before the batch.
func (f *file) load(hash string) (err error) {
	if !f.loaded {
		if f.before, err = f.origin.Read(); err != nil {
			return err
		}
		f.after, f.loaded = f.before, true
	}
	if hash != "" && !strings.EqualFold(hash, filetext.Hash(f.before)) {
		return protocol.Errorf(protocol.FileConflict, "%s has changed since the hash %.40s was taken. Read it again.", f.origin, hash)
	}
	return nil
}

func (s *Staged) rewrite(it item, at roots.Path, f *file) (err error) {
	if f.write == nil && f.origin.Info.Mode().Perm()&0o200 == 0 {
		return protocol.Errorf(protocol.Forbidden, "%s is marked read-only. Make it writable first.", it.name)
	}
	if f.after, err = it.apply(f.after); err != nil {
		return protocol.Errorf(protocol.FileConflict, "%s cannot be edited: %v.", it.name, err)
	}
	if f.write == nil {
		f.write = &step{op: Replace, file: f, path: at, like: &f.origin}
		s.steps = append(s.steps, f.write)
	}
	return nil
}

func (s *Staged) move(it item, at roots.Path, f *file) error {
	if roots.NamesFolder(it.To) && (f.origin.Info == nil || !f.origin.Info.IsDir()) {
		return protocol.Errorf(protocol.InvalidArgument, "to names a folder, %s. Add the file's name.", it.to)
	}
	to, occupant, err := s.lookup(it.to, true)
	if err != nil {
		return err
	}
	if base := path.Base(it.to.Rel); f.is(occupant) && base != path.Base(at.Rel) && strings.EqualFold(base, path.Base(at.Rel)) {
		// Only the letter case changes, and the file system sees one name.
		between := at.Sibling()
		to.Rel = path.Join(path.Dir(to.Rel), base)
		s.steps = append(s.steps, &step{op: Move, file: f, path: at, to: between}, &step{op: Move, file: f, path: between, to: to})
		return nil
	}
	if occupant != nil {
		return protocol.Errorf(protocol.FileConflict, "%s already exists. Delete it first, or choose another name.", it.to)
	}
	s.files[at.Host()], s.files[to.Host()] = nil, f
	s.steps = append(s.steps, &step{op: Move, file: f, path: at, to: to})
	return nil
}

func (s *Staged) delete(it item, at roots.Path, f *file) error {
	if len(it.hunks) > 0 {
		rest, err := it.apply(f.after)
		if err != nil {
			return protocol.Errorf(protocol.FileConflict, "%s is not the file that the patch deletes: %v.", it.name, err)
		}
		if body, _ := filetext.Body(rest); len(body) > 0 {
			return protocol.Errorf(protocol.FileConflict, "%s has lines that the patch does not delete. Read it again.", it.name)
		}
	}
	if f.write != nil && f.write.op == Replace {
		// The trash should get the file as the user had it.
		s.steps = slices.DeleteFunc(s.steps, func(other *step) bool { return other == f.write })
		f.after, f.write = f.before, nil
	}
	s.files[at.Host()] = nil
	s.steps = append(s.steps, &step{op: Delete, file: f, path: at, to: at.Sibling()})
	return nil
}
