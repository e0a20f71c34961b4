package edit

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/trash"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// syncsAtOnce lets a disk flush several drafts together.
const syncsAtOnce = 16

// Commit makes the batch's changes, and then moves what was deleted to the trash.
// If a step fails, those before it are undone; changed reports whether anything
// is left different all the same.
func (s *Staged) Commit(store Store) (changed bool, err error) {
	entries := s.entries()
	if len(entries) == 0 {
		return true, nil
	}
	j, err := store.begin(entries)
	if err != nil {
		return false, cannotRecord(err)
	}
	defer j.remove()
	if err = j.apply(); err == nil {
		j.cleanUp()
		return true, nil
	}
	left := j.undo()
	if len(left) == 0 {
		return false, err
	}
	failure := protocol.AsError(err)
	return true, protocol.Errorf(failure.Code, "%s The batch was undone, except for these paths: %s", failure.Message, strings.Join(left, " "))
}

func cannotRecord(err error) error {
	return protocol.Errorf(protocol.Capacity, "the batch cannot be recorded in Holdfast's home: %v. The user should check that disk and folder.", err)
}

// entries reduces the batch to its net effect on each file.
func (s *Staged) entries() (entries []*entry) {
	leaving := map[string]bool{}
	for _, f := range s.files {
		if f.origin.Info != nil && (f.deleted || f.at.Host() != f.origin.Host()) {
			leaving[f.origin.Host()] = true
		}
	}
	for _, f := range s.files {
		if !f.changed && !leaving[f.origin.Host()] || f.origin.Info == nil && f.deleted {
			continue
		}
		e := &entry{Root: f.origin.Root, top: f.origin, file: f, Trash: f.deleted || f.trashOriginal, Emptied: f.emptied}
		if f.origin.Info != nil {
			near, _ := lastingPlace(f.origin, leaving)
			e.From, e.Aside, e.Backup = f.origin.Rel, near.Sibling().Rel, near.Sibling().Rel
		}
		if !f.deleted {
			near, folders := lastingPlace(f.at, leaving)
			e.To, e.Folders = f.at.Rel, folders
			if f.changed {
				e.Draft, e.Hash = near.Sibling().Rel, f.hash
			}
		}
		entries = append(entries, e)
	}
	return entries
}

// lastingPlace returns at, or the nearest path above it, whose folder is there
// throughout the batch and so can hold temporary files. It also returns the folders
// in between, innermost first.
func lastingPlace(at roots.Path, leaving map[string]bool) (near roots.Path, between []string) {
	near = at
	var above []string
	for rel, found := path.Dir(at.Rel), false; rel != "."; rel = path.Dir(rel) {
		folder := at.At(rel)
		above, found = append(above, rel), found || folder.Exists()
		if !found || leaving[folder.Host()] {
			near, between = folder, above
		}
	}
	return near, between
}

// apply goes through the phases. All the slow work comes before the first change,
// so that a full disk changes nothing.
func (j *journal) apply() error {
	if err := j.writeDrafts(); err != nil {
		return err
	}
	for _, next := range []struct {
		phase phase
		step  func(*entry) error
	}{{clearing, (*entry).clear}, {placing, (*entry).place}} {
		if err := j.enter(next.phase); err != nil {
			return cannotRecord(err)
		}
		for _, e := range j.Entries {
			if err := next.step(e); err != nil {
				return err
			}
		}
	}
	j.syncFolders()
	if err := j.enter(committed); err != nil {
		return cannotRecord(err)
	}
	return nil
}

func (j *journal) writeDrafts() (err error) {
	var syncs errgroup.Group
	syncs.SetLimit(syncsAtOnce)
	defer func() { err = cmp.Or(err, syncs.Wait()) }()
	write := func(e *entry, rel string, perm fs.FileMode, fill func(*os.File) error) error {
		file, err := e.path(rel).Create(perm)
		if err == nil {
			err = fill(file)
			syncs.Go(func() error { return roots.Explain(e.file.at.Name, cmp.Or(file.Sync(), file.Close())) })
		}
		return roots.Explain(e.file.at.Name, err)
	}
	for i, e := range j.Entries {
		if e.Draft == "" {
			continue
		}
		if err := write(e, e.Draft, e.draftMode(), e.fillDraft); err != nil {
			return err
		}
		if !e.InPlace {
			continue
		}
		for _, other := range j.Entries[:i] {
			if other.InPlace && other.file.is(e.file) {
				return protocol.Errorf(protocol.InvalidArgument, "%s and %s are hard links to one file. Edit it by one name.", other.file.origin, e.file.origin)
			}
		}
		if err := write(e, e.Backup, 0o600, func(backup *os.File) error { return copyOut(backup, e.file.origin) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *entry) draftMode() fs.FileMode {
	switch {
	case e.From != "":
		return 0o600 // until it has the original's permissions
	case e.file.executable:
		return 0o777
	}
	return 0o666
}

// fillDraft also decides whether the draft can replace the original.
func (e *entry) fillDraft(draft *os.File) error {
	if e.From != "" {
		whole, err := e.file.origin.CopyProperties(draft)
		if err != nil {
			return err
		}
		e.InPlace = !whole
	}
	return e.file.text.Write(draft)
}

// swaps reports whether the draft takes the original's place in one step.
func (e *entry) swaps() bool { return e.From == e.To && !e.InPlace }

// source returns the temporary file that is renamed to To.
func (e *entry) source() roots.Path {
	if e.Draft == "" || e.InPlace {
		return e.path(e.Aside)
	}
	return e.path(e.Draft)
}

func (e *entry) clear() error {
	if e.From == "" || e.swaps() {
		return nil
	}
	from := e.path(e.From)
	if err := e.file.checkUntouched(); err != nil {
		return err
	}
	if e.InPlace {
		if err := from.Overwrite(e.path(e.Draft)); err != nil {
			return err
		}
	}
	if e.From == e.To {
		return nil
	}
	return roots.Explain(from.Name, from.Rename(e.path(e.Aside)))
}

func (e *entry) place() error {
	to := e.path(e.To)
	switch {
	case e.swaps():
		if err := e.file.checkUntouched(); err != nil {
			return err
		}
		return to.Swap(e.path(e.Draft), e.path(e.Aside))
	case e.To == "" || e.To == e.From:
		return nil
	}
	if _, err := to.MakeParents(); err != nil {
		return err
	}
	return e.source().Move(to)
}

// syncFolders puts the renames on disk before the journal says that they stand.
func (j *journal) syncFolders() {
	synced := map[string]bool{}
	for _, e := range j.Entries {
		for _, rel := range []string{e.From, e.To} {
			if folder := filepath.Dir(e.path(rel).Host()); rel != "" && len(j.Entries) > 1 && !synced[folder] {
				synced[folder] = true
				_ = atomicfile.SyncFolder(folder) // it may have been removed
			}
		}
	}
}

// cleanUp moves the originals of a committed batch to the trash or removes them.
func (j *journal) cleanUp() {
	bin := trash.NewBin(j.trash)
	for _, e := range j.Entries {
		original := e.path(e.Aside)
		if e.InPlace {
			original = e.path(e.Backup)
			e.path(e.Draft).Discard()
		}
		switch {
		case e.From == "" || e.Draft == "" && !e.Trash || !original.Exists():
		case e.Emptied && holdsOnlyFolders(original, func(roots.Path) bool { return false }):
			_ = original.Dir.RemoveAll(original.Rel)
		case !e.Trash:
			original.Discard()
		default:
			if place := e.moveToTrash(bin, original); e.file != nil {
				e.file.trashed = place
			}
		}
	}
}

// moveToTrash says where the entry's original is afterwards.
func (e *entry) moveToTrash(bin *trash.Bin, original roots.Path) string {
	place, err := bin.Put(original, e.path(e.From).Name)
	return whereabouts(original, place, err)
}

// whereabouts says where an item is after an attempt to put it in the trash. A
// trash on another drive gets a copy, and the original may not all be removable.
func whereabouts(item roots.Path, place string, err error) string {
	if err != nil {
		return item.Host() + " (the trash folder cannot take it: " + err.Error() + ")"
	}
	if item.Exists() {
		return place + " (what the system would not remove is also left at " + item.Host() + ")"
	}
	return place
}
