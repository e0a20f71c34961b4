package upgrade

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/protocol/build"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// swapped returns an installation whose two programs have just gone from "old" to "new".
func swapped(t *testing.T) Installation {
	dir := t.TempDir()
	in := Installation{Home: t.TempDir(), Program: filepath.Join(dir, "holdfast")}
	files := []programFile{{path: filepath.Join(dir, "holdfast-desktop.exe")}, {path: in.Program}}
	for i, file := range files {
		must(t, errors.Join(os.WriteFile(file.path, []byte("old"), 0o700), os.WriteFile(file.staged(), []byte("new"), 0o700)))
		var err error
		files[i].digest, err = build.Digest(file.staged())
		must(t, err)
	}
	swaps, err := swapIn(files)
	must(t, errors.Join(err, NewService(in).save(&handover{Program: in.Program, From: "v1", Swaps: swaps})))
	return in
}

func contentsBeside(t *testing.T, program string) string {
	entries, err := os.ReadDir(filepath.Dir(program))
	must(t, err)
	var contents []string
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(filepath.Dir(program), entry.Name()))
		must(t, err)
		contents = append(contents, string(text))
	}
	return strings.Join(contents, " ")
}

func TestWhatTheNextStartFindsAfterEachEndOfANewVersion(t *testing.T) {
	for name, c := range map[string]struct {
		end                    func(*Service)
		rollsBack, unconfirmed bool
		files                  string
	}{
		"it connects":       {end: (*Service).Confirm, files: "new new"},
		"it gives up":       {end: func(s *Service) { s.RollBack("no link") }, files: "old old"},
		"it crashes":        {end: func(*Service) {}, rollsBack: true, files: "old old"},
		"the owner quits":   {end: (*Service).Postpone, unconfirmed: true, files: "new new old old"},
		"it is reinstalled": {end: func(s *Service) { must(t, os.WriteFile(s.in.Program, []byte("third"), 0o700)) }, files: "third new old old"},
	} {
		in := swapped(t)
		first, next := NewService(in), NewService(in)
		if first.Resume() || !first.Unconfirmed() {
			t.Fatal("the first start does not wait for its link")
		}
		c.end(first)
		if rolledBack, files := next.Resume(), contentsBeside(t, in.Program); rolledBack != c.rollsBack || next.Unconfirmed() != c.unconfirmed || files != c.files {
			t.Errorf("%s: rolled back: %v, unconfirmed: %v, and the folder has %q", name, rolledBack, next.Unconfirmed(), files)
		}
	}
}

func TestASwapThatFailsHalfwayIsUndone(t *testing.T) {
	dir := t.TempDir()
	first, second := programFile{path: filepath.Join(dir, "a")}, programFile{path: filepath.Join(dir, "b")}
	must(t, errors.Join(os.WriteFile(first.path, []byte("old"), 0o700), os.WriteFile(second.path, []byte("old"), 0o700), os.WriteFile(first.staged(), []byte("new"), 0o700)))
	if _, err := swapIn([]programFile{first, second}); err == nil || contentsBeside(t, first.path) != "old old" {
		t.Errorf("got %v, and the folder has %q", err, contentsBeside(t, first.path))
	}
}
