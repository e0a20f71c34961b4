package workspace_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/edit"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
)

func TestBatch(t *testing.T) {
	before := tree{"a": "one\ntwo\n", "b": "x x x", "old/c": "c", "junk/d": "d", "e": "first\r\n"}
	f := newFixture(t, before)
	batch := edits(
		with(replace("/w/a", "one", "1"), "hash", f.read(files("a"))[0].Hash), move("a", "sub/deep/a"), replace("sub/deep/a", "two", "2"),
		with(replace("b", "x", "y"), "all", true), move("old", "new"), remove("junk"), create("a", "fresh"),
		with(create("e", "first\nsecond\n"), "hash", f.read(files("e"))[0].Hash),
	)
	f.contains(f.text(protocol.FileEdit, with(batch, "dryRun", true)), "nothing was changed", "-one\n-two\n+1\n+2\n")
	f.wantFiles(before)
	if entries, _ := os.ReadDir(f.home); len(entries) > 0 {
		t.Errorf("a dry run left %v", entries)
	}

	report := call[edit.Report](f, protocol.FileEdit, with(batch, "dryRun", false))
	f.wantFiles(tree{"sub/deep/a": "1\n2\n", "b": "y y y", "new/c": "c", "a": "fresh", "e": "first\r\nsecond\r\n"})
	if got, want := report.Changes[0].Hash, f.read(files("sub/deep/a"))[0].Hash; got != want {
		t.Errorf("hash %q, want %q", got, want)
	}
	trash := report.Changes[4].Trash
	if kept, err := os.ReadFile(filepath.Join(trash, "d")); string(kept) != "d" || !strings.HasPrefix(trash, f.home) {
		t.Errorf("the trash at %q holds %q, %v", trash, kept, err)
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	f := newFixture(t, tree{
		"ok": "fine", "a": "aaa\n\tb c\nb\n", "dir/x": "x", "binary": "a\x00", "locked": "a",
		"legacy": "caf\xe9 = 1\r\n", "damaged": "\xff\xfea\x00\x00\xd8b\x00",
	})
	f.must(os.Chmod(f.host("locked"), 0o444))
	for _, c := range []struct {
		edit   object
		code   protocol.Code
		reason string
	}{
		{replace("a", "b", "x"), protocol.FileConflict, "lines 2 and 3"},
		{replace("a", "aa", "x"), protocol.FileConflict, "more than once"},
		{replace("a", "    b c", "x"), protocol.FileConflict, "spaces, tabs"},
		{replace("a", "aaa\nzzz", "x"), protocol.FileConflict, "only the start"},
		{with(replace("a", "aaa", "x"), "hash", "0123"), protocol.FileConflict, "has changed"},
		{with(remove("a"), "hash", "0123"), protocol.FileConflict, "has changed"},
		{replace("absent", "a", "b"), protocol.NotFound, "does not exist"},
		{replace("dir", "a", "b"), protocol.InvalidArgument, "folder"},
		{replace("binary", "a", "b"), protocol.FileConflict, "binary"},
		{replace("locked", "a", "b"), protocol.Forbidden, "read-only"},
		{replace("legacy", "caf\uFFFD", "tea"), protocol.FileConflict, "not UTF-8"},
		{replace("legacy", "1", "ü"), protocol.FileConflict, "must be ASCII"},
		{replace("damaged", "a", "b"), protocol.FileConflict, "damaged UTF-16"},
		{create("a", "x"), protocol.FileConflict, "already exists"},
		{move("a", "binary"), protocol.FileConflict, "already exists"},
		{move("dir", "dir/inner"), protocol.InvalidArgument, "two calls"},
		{object{"op": "replace", "path": "a", "old": "aaa"}, protocol.InvalidArgument, "edit 2: replace needs"},
		{object{"op": "create", "path": "n", "new": "text"}, protocol.InvalidArgument, "needs content"},
		{object{"op": "delete", "path": "a", "old": "aaa"}, protocol.InvalidArgument, "replace only"},
		{object{"op": "append", "path": "a"}, protocol.InvalidArgument, "op must be"},
	} {
		f.refuses(protocol.FileEdit, edits(replace("ok", "fine", "spoilt"), c.edit), c.code, c.reason)
	}
	f.refuses(protocol.FileEdit, object{}, protocol.InvalidArgument, "either edits or patch")
}

func TestFilesAsWindowsEditorsSaveThem(t *testing.T) {
	for name, c := range map[string][2]string{
		"crlf":     {"a\r\nb\r\nc\r\n", "a\r\nB\r\nN\r\nc\r\n"},
		"bom":      {"\xef\xbb\xbfa\r\nb\r\nc", "\xef\xbb\xbfa\r\nB\r\nN\r\nc"},
		"mixed":    {"a\nb\r\nc\n", "a\nB\r\nN\r\nc\n"},
		"utf-16le": {"\xff\xfea\x00\r\x00\n\x00b\x00\r\x00\n\x00c\x00", "\xff\xfea\x00\r\x00\n\x00B\x00\r\x00\n\x00N\x00\r\x00\n\x00c\x00"},
		"utf-16be": {"\xfe\xff\x00a\x00\n\x00b\x00\n\x00c", "\xfe\xff\x00a\x00\n\x00B\x00\n\x00N\x00\n\x00c"},
		"legacy":   {"\x93q\x94\r\na\r\nb\r\nc\r\n\xe9", "\x93q\x94\r\na\r\nB\r\nN\r\nc\r\n\xe9"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, tree{"1": c[0], "2": c[0], "3": c[0]})
			f.text(protocol.FileEdit, edits(replace("1", "a\nb\nc", "a\nB\nN\nc")))
			f.text(protocol.FileEdit, object{"patch": "--- a/2\n+++ b/2\n@@ -1,3 +1,4 @@\n a\n-b\n+B\n+N\n c\n"})
			f.text(protocol.FileEdit, object{"patch": "*** Begin Patch\r\n*** Update File: 3\r\n a\r\n-b\r\n+B\r\n+N\r\n c\r\n*** End Patch\r\n"})
			f.wantFiles(tree{"1": c[1], "2": c[1], "3": c[1]})
			f.contains(f.text(protocol.FileSearch, object{"pattern": "^N$", "glob": "1"}), ":N\n")
		})
	}
}

func TestPatchesAddMoveAndDelete(t *testing.T) {
	for _, patch := range []string{
		"*** Begin Patch\n*** Add File: n/new\n+hello\n*** Delete File: gone\n*** Update File: a\n*** Move to: b\n@@\n-one\n+two\n*** End Patch",
		"diff --git a/n/new b/n/new\nnew file mode 100644\n--- /dev/null\n+++ b/n/new\n@@ -0,0 +1 @@\n+hello\n" +
			"diff --git a/gone b/gone\ndeleted file mode 100644\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-bye\n" +
			"diff --git a/a b/b\nsimilarity index 50%\nrename from a\nrename to b\n--- a/a\n+++ b/b\n@@ -1 +1 @@\n-one\n+two\n",
	} {
		f := newFixture(t, tree{"p/a": "one\n", "p/gone": "bye\n"})
		f.text(protocol.FileEdit, object{"patch": patch, "dir": "/w/p"})
		f.wantFiles(tree{"p/b": "two\n", "p/n/new": "hello\n"})
	}
	f := newFixture(t, tree{"a": "bye\nnewer\n"})
	f.refuses(protocol.FileEdit, object{"patch": "--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-bye\n"}, protocol.FileConflict, "does not delete")
}

func TestModeIsKept(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	f := newFixture(t, tree{"script": "one"})
	f.must(os.Chmod(f.host("script"), 0o772))
	f.text(protocol.FileEdit, edits(replace("script", "one", "two")))
	if info, err := os.Stat(f.host("script")); err != nil || info.Mode() != 0o772 {
		t.Errorf("%v, %v", info.Mode(), err)
	}
}

func TestMoveThatOnlyChangesCase(t *testing.T) {
	f := newFixture(t, tree{"readme": "x"})
	f.text(protocol.FileEdit, edits(move("readme", "README")))
	f.wantFiles(tree{"README": "x"})
}

func TestOwnerSeesTheEditAndTheLogOnlyPaths(t *testing.T) {
	f := newFixture(t, nil)
	plan, err := f.plan(protocol.FileEdit, edits(replace("a", "old", "new\ndelete /w/x"), create("b", "body"), move("c", "d")))
	f.must(err)
	if want := "edit /w/a\n- old\n+ new\n+ delete /w/x\ncreate /w/b\n+ body\n\\ no line break at the end\nmove /w/c to /w/d"; plan.Summary != want {
		t.Errorf("summary %q", plan.Summary)
	}
	if want := "edit /w/a; create /w/b; move /w/c to /w/d"; plan.Audit != want || plan.Lane == "" {
		t.Errorf("audit %q, lane %q", plan.Audit, plan.Lane)
	}
}

func TestPatchesOfWindowsFiles(t *testing.T) {
	f := newFixture(t, tree{"marked": "\xef\xbb\xbfa\r\nb\r\n", "rewritten": "\xef\xbb\xbfa\r\n"})
	f.must(os.Chmod(f.host("rewritten"), 0o700))
	before, err := os.Stat(f.host("rewritten"))
	f.must(err)
	f.text(protocol.FileEdit, object{"patch": "--- a/marked\n+++ b/marked\n@@ -1 +1 @@\n-\uFEFFa\r\n+\uFEFFA\r\n" +
		"--- /dev/null\n+++ b/run.bat\n@@ -0,0 +1 @@\n+dir\r\n"})
	f.contains(f.text(protocol.FileEdit, object{"patch": "*** Begin Patch\n*** Delete File: rewritten\n-a\n" +
		"*** Add File: rewritten\n+b\n\n+c\n*** End Patch"}), "trash")
	f.wantFiles(tree{"marked": "\xef\xbb\xbfA\r\nb\r\n", "run.bat": "dir\r\n", "rewritten": "\xef\xbb\xbfb\r\n\r\nc\r\n"})
	if after, err := os.Stat(f.host("rewritten")); err != nil || after.Mode() != before.Mode() {
		t.Errorf("was %v, is %v, %v", before, after, err)
	}
}

func TestPathsThatMeanSomethingElse(t *testing.T) {
	f := newFixture(t, tree{"a": "x", "old/b": "x"})
	f.refuses(protocol.FileEdit, edits(create("new/", "")), protocol.InvalidArgument, "names a folder")
	f.refuses(protocol.FileEdit, edits(move("a", "new/")), protocol.InvalidArgument, "names a folder")
	f.refuses(protocol.FileEdit, edits(create("~/notes", "")), protocol.NotFound, "in no root")
	f.refuses(protocol.FileTransfer, object{"path": "new/", "file": object{"download_url": "https://files.invalid/", "file_id": "1"}},
		protocol.InvalidArgument, "names a folder")
	f.text(protocol.FileEdit, edits(move("old/", "new/")))
	f.wantFiles(tree{"a": "x", "new/b": "x"})
}

func TestMachinePathIsInTheInnermostRoot(t *testing.T) {
	f := newFixture(t, tree{"code/a": "x"})
	f.settings.Roots = []roots.Root{{Name: "w", Path: f.dir}, {Name: "code", Path: f.host("code"), Write: true}}
	f.contains(f.text(protocol.FileEdit, edits(replace(f.host("code/a"), "x", "y"))), "replace /code/a")
}

// A root called home, at /home/ann, must not take /home/ann/a for ann/a.
func TestRootNamedLikeTheStartOfItsPath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the machine's paths start with a drive")
	}
	f := newFixture(t, nil)
	name, below, _ := strings.Cut(f.dir[1:], "/")
	f.settings.Roots[0].Name = name
	f.refuses(protocol.FileEdit, edits(create(f.host("a"), "")), protocol.InvalidArgument, "write /"+name+"/a.")
	f.text(protocol.FileEdit, edits(create("/"+name+"/./"+below+"/a", "1")))
	f.text(protocol.FileEdit, edits(replace(f.host("a"), "1", "2")))
	f.wantFiles(tree{below + "/a": "2"})
}
