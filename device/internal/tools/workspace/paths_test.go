package workspace_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/protocol"
)

func TestPathsAsAShellSpellsThem(t *testing.T) {
	f := newFixture(t, tree{"proj/a": "inside", "other": "outside"})
	t.Setenv("HOME", f.dir)
	t.Setenv("USERPROFILE", f.dir)
	f.settings.Roots[0].Path = f.host("proj")
	f.contains(f.text(protocol.FileRead, files("~/proj/a")), "/w/a", "inside")
	f.text(protocol.FileEdit, with(edits(create("b", "")), "dir", "~/proj"))
	f.wantFiles(tree{"proj/a": "inside", "proj/b": "", "other": "outside"})
	for _, outside := range []string{"~", "~/other", "~/proj/../other"} {
		f.refuses(protocol.FileRead, files(outside), protocol.NotFound, "in no root")
	}
	if runtime.GOOS == "windows" {
		f.contains(f.text(protocol.FileRead, files("/mnt/"+strings.ToLower(f.dir[:1])+filepath.ToSlash(f.dir[2:])+"/proj/a")), "inside")
	}
	f.symlink("proj", "alias")
	f.contains(f.text(protocol.FileRead, files("~/alias/a")), "inside")
	f.settings.Roots[0].Path = f.host("alias")
	f.contains(f.text(protocol.FileRead, files(f.host("proj/a"))), "inside")
}

func TestHostFolder(t *testing.T) {
	f := newFixture(t, tree{"sub/a": ""})
	check := func(folder, want string) {
		t.Helper()
		if got, err := f.HostFolder(folder); got != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", folder, got, err, want)
		}
	}
	for folder, want := range map[string]string{"/w": f.dir, "/w/sub/": f.host("sub"), "/wx": "/wx", "w": "w", "~/w": "~/w", "": ""} {
		check(folder, want)
	}
	if runtime.GOOS == "windows" {
		return
	}
	// A root named like a real top-level folder.
	name, below, _ := strings.Cut(f.dir[1:], "/")
	f.settings.Roots[0].Name = name
	check(f.dir, f.dir)
	f.must(os.MkdirAll(f.host(below), 0o777))
	if _, err := f.HostFolder(f.dir); err == nil || !strings.Contains(err.Error(), "/."+f.dir) {
		t.Errorf("an ambiguous folder gave %v", err)
	}
	check("/."+f.dir, "/."+f.dir)
}

func TestAMissingNameIsMatchedToItsLookAlike(t *testing.T) {
	for typed, actual := range map[string]string{
		"Screenshot 9.41 AM.png": "Screenshot 9.41\u202fAM.png",
		"Ann's notes/1-9.txt":    "Ann’s\u00a0notes/1–9.txt",
		"report.txt":             "\u200ereport.txt",
	} {
		f := newFixture(t, tree{actual: "x"})
		f.refuses(protocol.FileRead, files(typed), protocol.NotFound, "/w/"+actual)
		f.refuses(protocol.FileSearch, object{"path": typed}, protocol.NotFound, `\u20`)
		f.refuses(protocol.FileEdit, edits(replace(typed, "x", "y")), protocol.NotFound, "/w/"+actual)
	}
}
