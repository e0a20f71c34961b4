package edit

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func put(dir, name, content string) {
	must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
}

func contents(dir string) map[string]string {
	found := map[string]string{}
	for _, entry := range must(os.ReadDir(dir)) {
		raw, _ := fs.ReadFile(os.DirFS(dir), entry.Name())
		found[entry.Name()] = string(raw)
	}
	return found
}

func newStore(t *testing.T) Store { return Store{Trash: t.TempDir(), Journals: t.TempDir()} }

// stage prepares every kind of step, with the edit of "last" at the end.
func stage(t *testing.T) (dir string, staged *Staged) {
	dir = t.TempDir()
	for _, name := range []string{"edited", "moved", "deleted", "last"} {
		put(dir, name, "old")
	}
	set := must(roots.NewSet(nil, ""))
	t.Cleanup(set.Close)
	return dir, must(must(Compile([]roots.Root{{Name: "w", Path: dir, Write: true}}, Request{Edits: []Edit{
		{Op: Replace, Path: "edited", Old: "old", New: new("new")},
		{Op: Move, Path: "moved", To: "x/y/moved"},
		{Op: Delete, Path: "deleted"},
		{Op: Create, Path: "created", Content: new("new")},
		{Op: Replace, Path: "last", Old: "old", New: new("new")},
	}})).Stage(set))
}

func TestFailedCommitIsRolledBack(t *testing.T) {
	for _, contested := range []string{"last", "created"} {
		dir, staged := stage(t)
		put(dir, contested, "theirs")
		want := contents(dir)
		changed, err := staged.Commit(newStore(t))
		if changed || err == nil || !strings.Contains(err.Error(), "/w/"+contested) {
			t.Errorf("changed %v, error %v", changed, err)
		}
		if got := contents(dir); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

// interrupt takes every step of a commit but the last, and lets go of its journal.
func interrupt(t *testing.T, store Store, staged *Staged) (release func()) {
	j := must(store.begin(staged.entries()))
	must(0, j.apply())
	must(0, j.enter(placing))
	t.Cleanup(func() { _ = j.lock.Close() })
	return func() { must(0, j.lock.Close()) }
}

func TestUndoingKeepsNewerChanges(t *testing.T) {
	dir, staged := stage(t)
	store := newStore(t)
	release := interrupt(t, store, staged)
	if notices := store.Recover(); notices != nil {
		t.Fatalf("a batch whose process lives was recovered: %v", notices)
	}
	release()
	for _, name := range []string{"edited", "created", "deleted", "moved"} {
		put(dir, name, "theirs")
	}
	notice := strings.Join(store.Recover(), "")
	want := map[string]string{"edited": "theirs", "created": "theirs", "deleted": "theirs", "moved": "theirs", "x": "", "last": "old"}
	if got := contents(dir); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, named := range []string{"/w/edited", "/w/created", "/w/deleted", "/w/moved is now at /w/x/y/moved"} {
		if !strings.Contains(notice, named) {
			t.Errorf("%s does not name %s", notice, named)
		}
	}
	if got := contents(must(filepath.Glob(filepath.Join(store.Trash, "*", "w")))[0]); !maps.Equal(got, map[string]string{"edited": "old", "deleted": "old"}) {
		t.Errorf("the trash holds %v", got)
	}
}

func TestLinkThatAppearsAfterStagingIsChecked(t *testing.T) {
	dir, staged := stage(t)
	must(0, os.Mkdir(filepath.Join(dir, ".git"), 0o777))
	_ = os.Symlink(".git", filepath.Join(dir, "x"))
	if _, err := os.Lstat(filepath.Join(dir, "x")); err != nil {
		t.Skip("this system makes no symbolic links")
	}
	if changed, err := staged.Commit(newStore(t)); changed || len(contents(filepath.Join(dir, ".git"))) > 0 {
		t.Errorf("changed %v, error %v", changed, err)
	}
}

func TestDeletedFileSurvivesABrokenTrash(t *testing.T) {
	dir, staged := stage(t)
	must(staged.Commit(Store{Trash: filepath.Join(dir, "edited", "trash"), Journals: t.TempDir()}))
	place, _, _ := strings.Cut(staged.Report(false).Changes[2].Trash, " (the trash")
	if kept := must(os.ReadFile(place)); string(kept) != "old" {
		t.Errorf("%s holds %q", place, kept)
	}
}

// A file that was changed and changed back would have another identity.
func TestNothingChangesUntilAllIsWritten(t *testing.T) {
	dir, staged := stage(t)
	edited := must(os.Open(filepath.Join(dir, "edited")))
	defer edited.Close()
	must(0, os.Remove(filepath.Join(dir, "last")))
	want := contents(dir)
	if changed, err := staged.Commit(newStore(t)); changed || err == nil || !maps.Equal(contents(dir), want) {
		t.Errorf("changed %v, error %v, files %v", changed, err, contents(dir))
	}
	if !os.SameFile(must(edited.Stat()), must(os.Stat(edited.Name()))) {
		t.Error("the first file was replaced before the last one's contents were written")
	}
}
