package edit

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/trash"
	"github.com/holdfast/holdfast/protocol"
)

// Commit takes the steps, and then moves what was deleted to the trash folder.
// If a step fails, those before it are undone; changed reports whether anything
// is left different all the same.
func (s *Staged) Commit(trashFolder string) (changed bool, err error) {
	defer func() {
		for _, step := range s.steps {
			step.draft.Discard()
		}
	}()
	if err := s.writeDrafts(); err != nil {
		return false, err
	}
	var undos []func() error
	for _, step := range s.steps {
		undo, err := step.take()
		if err != nil {
			return rollBack(undos, err)
		}
		undos = append(undos, undo)
	}
	for _, step := range s.steps {
		if step.op != Delete {
			continue
		}
		place, err := trash.Put(trashFolder, step.to, step.path.Name)
		step.trashed = whereabouts(step.to, place, err)
	}
	return true, nil
}

// whereabouts says where an item is after an attempt to put it in the trash. A
// trash on another drive gets a copy, and the original may not all be removable.
func whereabouts(item roots.Path, place string, err error) string {
	if err != nil {
		return item.Host() + " (the trash folder cannot take it: " + err.Error() + ")"
	}
	if _, err := item.Dir.Lstat(item.Rel); err == nil {
		return place + " (what the system would not remove is also left at " + item.Host() + ")"
	}
	return place
}

// writeDrafts does all the slow work before the first change, so that a full
// disk or a crash meanwhile changes nothing, and the steps are only renames.
func (s *Staged) writeDrafts() (err error) {
	for _, step := range s.steps {
		f := step.file
		if step != f.write || step.op == Replace && bytes.Equal(f.before, f.after) {
			continue
		}
		perm := fs.FileMode(0o666)
		if step.executable {
			perm = 0o777
		}
		if step.draft, err = step.path.Draft(bytes.NewReader(f.after), perm, step.like); err != nil {
			return err
		}
	}
	return nil
}

func rollBack(undos []func() error, cause error) (changed bool, err error) {
	var left []string
	for _, undo := range slices.Backward(undos) {
		if err := undo(); err != nil {
			left = append(left, protocol.AsError(err).Message)
		}
	}
	if len(left) == 0 {
		return false, cause
	}
	failure := protocol.AsError(cause)
	return true, protocol.Errorf(failure.Code, "%s The batch was undone, except for these paths: %s", failure.Message, strings.Join(left, " "))
}

// take makes the step's change, and returns the way back.
func (st *step) take() (undo func() error, err error) {
	f := st.file
	switch st.op {
	case Replace:
		if bytes.Equal(f.before, f.after) {
			return func() error { return nil }, nil
		}
		return st.restore, st.draft.Swap(st.path, func() error { return holds(st.path, f.before) })
	case Create:
		return inNewFolders(st.path, func() error { return st.draft.Move(st.path) }, func() error {
			if err := holds(st.path, f.after); err != nil {
				return err
			}
			return roots.Explain(st.path.Name, st.path.Dir.Remove(st.path.Rel))
		})
	}
	if f.loaded && f.write == nil {
		if err := holds(st.path, f.before); err != nil {
			return nil, err
		}
	}
	back := func() error {
		if err := st.to.Move(st.path); err != nil {
			return protocol.Errorf(protocol.FileConflict, "%s is now at %s.", st.path, st.to)
		}
		return nil
	}
	if st.op == Delete {
		return back, st.path.Rename(st.to)
	}
	return inNewFolders(st.to, func() error { return st.path.Move(st.to) }, back)
}

// inNewFolders wraps a change and its undoing with the folders that target needs.
func inNewFolders(target roots.Path, change, undo func() error) (func() error, error) {
	removeFolders, err := target.MakeParents()
	if err != nil {
		return nil, err
	}
	if err := change(); err != nil {
		removeFolders()
		return nil, err
	}
	return func() error {
		defer removeFolders()
		return undo()
	}, nil
}

// restore gives a file its old contents, unless someone else has changed it.
func (st *step) restore() error {
	draft, err := st.path.Draft(bytes.NewReader(st.file.before), 0, &st.path)
	if err != nil {
		return err
	}
	defer draft.Discard()
	return draft.Swap(st.path, func() error { return holds(st.path, st.file.after) })
}

func holds(at roots.Path, want []byte) error {
	at.Info = nil // the batch may have put another file there
	got, err := at.Read()
	if err == nil && !bytes.Equal(got, want) {
		return protocol.Errorf(protocol.FileConflict, "%s was changed by another program meanwhile, and is left as that made it.", at)
	}
	return err
}
