package edit

import (
	"bytes"
	"slices"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/trash"
	"github.com/holdfast/holdfast/protocol"
)

// undo goes back through the phases, from any point and as often as it is
// interrupted. What another program has changed since stays as it is. It returns a
// sentence about each path that is not as it was.
func (j *journal) undo() (left []string) {
	bin := trash.NewBin(j.trash)
	back := func(step func(*entry, *trash.Bin) error) {
		for _, e := range slices.Backward(j.Entries) {
			if err := step(e, bin); err != nil {
				left = append(left, protocol.AsError(err).Message)
			}
		}
	}
	// If the journal cannot be written, undoing now still beats leaving half a batch.
	if j.Phase == placing {
		back((*entry).unplace)
		for _, e := range j.Entries {
			e.removeFolders()
		}
		_ = j.enter(clearing)
	}
	if j.Phase != drafting {
		back((*entry).restore)
		_ = j.enter(drafting)
	}
	for _, e := range j.Entries {
		if e.Draft != "" {
			e.path(e.Draft).Discard()
		}
		if e.Draft != "" && e.From != "" && !e.keepBackup {
			e.path(e.Backup).Discard()
		}
	}
	return left
}

// unplace is the reverse of place.
func (e *entry) unplace(bin *trash.Bin) error {
	to, source := e.path(e.To), e.source()
	switch {
	case e.swaps():
		return e.unswap(bin)
	case e.To == "" || e.To == e.From || !to.Exists():
		return nil
	case source.SameFile(to): // a move by hard link was half done
		return roots.Explain(to.Name, to.Dir.Remove(to.Rel))
	case source.Exists():
		return nil
	case source.Rel == e.Draft && !e.holdsDraft(to):
		return changedMeanwhile(to)
	}
	return roots.Explain(to.Name, to.Rename(source))
}

func (e *entry) unswap(bin *trash.Bin) error {
	at, aside := e.path(e.To), e.path(e.Aside)
	var err error
	switch {
	case !aside.Exists():
	case aside.SameFile(at):
		aside.Discard()
	case !at.Exists() || e.holdsDraft(at):
		err = roots.Explain(at.Name, aside.Rename(at))
	default:
		err = changedMeanwhile(at)
	}
	return e.keepOriginal(err, bin, aside)
}

func (e *entry) holdsDraft(at roots.Path) bool {
	hasher := filetext.NewHasher()
	return copyOut(hasher, at) == nil && hasher.Hash() == e.Hash
}

// keepOriginal moves an original to the trash if err says that it cannot go back.
func (e *entry) keepOriginal(err error, bin *trash.Bin, original roots.Path) error {
	if err == nil {
		return nil
	}
	return protocol.Errorf(protocol.FileConflict, "%s Its earlier version is at %s.", protocol.AsError(err).Message, e.moveToTrash(bin, original))
}

func (e *entry) removeFolders() {
	for _, rel := range e.Folders {
		if info, err := e.top.Dir.Lstat(rel); err == nil && info.IsDir() {
			_ = e.top.Dir.Remove(rel) // which fails unless it is empty
		}
	}
}

// restore is the reverse of clear.
func (e *entry) restore(bin *trash.Bin) error {
	if e.From == "" || e.swaps() {
		return nil
	}
	err := e.moveBack(bin)
	if backup := e.path(e.Backup); e.InPlace && backup.Exists() {
		if err == nil {
			err = e.overwriteBack()
		}
		e.keepBackup = err != nil
		return e.keepOriginal(err, bin, backup)
	}
	return err
}

func (e *entry) moveBack(bin *trash.Bin) error {
	from, aside := e.path(e.From), e.path(e.Aside)
	if aside.SameFile(from) { // a move by hard link was half done
		aside.Discard()
	}
	if !aside.Exists() {
		return nil
	}
	err := moveWithFolders(aside, from)
	switch to := e.path(e.To); {
	case err == nil:
		return nil
	case e.To == "":
		return e.keepOriginal(err, bin, aside)
	case moveWithFolders(aside, to) == nil:
		aside = to // the trash is no place for what was not to be deleted
	}
	return protocol.Errorf(protocol.FileConflict, "%s is now at %s.", from, aside)
}

func moveWithFolders(from, to roots.Path) error {
	if _, err := to.MakeParents(); err != nil {
		return err
	}
	return from.Move(to)
}

// overwriteBack restores a file that was being overwritten. An interrupted write
// leaves every byte as it is in either the old contents or the new, and anything
// else is another program's work.
func (e *entry) overwriteBack() error {
	at, backup := e.path(e.From), e.path(e.Backup)
	var now, before, after bytes.Buffer
	for buffer, source := range map[*bytes.Buffer]roots.Path{&now: at, &before: backup, &after: e.path(e.Draft)} {
		if err := copyOut(buffer, source); err != nil {
			return err
		}
	}
	switch {
	case bytes.Equal(now.Bytes(), before.Bytes()):
		return nil
	case !isMixture(now.Bytes(), before.Bytes(), after.Bytes()):
		return changedMeanwhile(at)
	}
	return at.Overwrite(backup)
}

func isMixture(content, a, b []byte) bool {
	for i, c := range content {
		if (i >= len(a) || a[i] != c) && (i >= len(b) || b[i] != c) {
			return false
		}
	}
	return len(content) >= min(len(a), len(b))
}
