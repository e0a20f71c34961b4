package workspace_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/protocol"
)

func envelope(body string) object {
	return object{"patch": "*** Begin Patch\n" + body + "*** End Patch\n"}
}

func TestAPatchDeletesOnlyWhatItNames(t *testing.T) {
	f := newFixture(t, tree{"src/a": "a\n", "b": "b\n"})
	f.refuses(protocol.FileEdit, envelope("*** Delete File: src\n"), protocol.InvalidArgument, "is a folder")
	f.refuses(protocol.FileEdit, envelope("*** Update File: src\n*** Move to: lib\n"), protocol.InvalidArgument, "is a folder")
	f.refuses(protocol.FileEdit, object{"patch": "diff --git a/src b/src\ndeleted file mode 100644\n"}, protocol.InvalidArgument, "is a folder")
	f.refuses(protocol.FileEdit, object{"patch": "diff --git a/b b/b\ndeleted file mode 100644\n"}, protocol.FileConflict, "does not delete")
	f.refuses(protocol.FileEdit, edits(remove("b/")), protocol.InvalidArgument, "not a folder")
}

func TestNoCharacterOfALegacyCodePageIsSplit(t *testing.T) {
	for _, c := range []struct{ content, old, new string }{
		{"\x95\x5c\n", `\`, "/"},              // Shift-JIS 表
		{"\x95\x5c\n", `\`, `\\`},             // which would leave it whole, but add a backslash
		{"\x95\x5c\n", "\uFFFD", "\uFFFDx"},   // between its bytes
		{"\xb3\x5c\xa5\x7c\n", "|", ","},      // Big5 許四
		{"\x81\x30\x89\x38\n", "8", "9"},      // GB18030 ß
		{"\xc6\xfc\xcb\x5a\xff\n", "Z", "z"},  // GBK
		{"\x1b$BI=<(\x1b(B\n", "=", " is "},   // ISO-2022-JP 表示
		{"\xe3\x81\x95\x5c\xff\n", "さ", "sa"}, // Shift-JIS that begins like UTF-8
	} {
		f := newFixture(t, tree{"a": c.content + "one\n"})
		f.refuses(protocol.FileEdit, edits(with(replace("a", c.old, c.new), "all", true)), protocol.FileConflict, "inside a character")
		f.text(protocol.FileEdit, edits(replace("a", "\none", ".\ntwo")))
		f.wantFiles(tree{"a": strings.TrimSuffix(c.content, "\n") + ".\ntwo\n"})
	}
}

func TestAChangeOfLineEndsOrMarkIsAppliedOrRefused(t *testing.T) {
	f := newFixture(t, tree{"a": "\uFEFFa\r\nb\r\n"})
	f.refuses(protocol.FileEdit, edits(replace("a", "a\r\n", "a\n")), protocol.FileConflict, "only in their line ends")
	for _, c := range [][2]string{
		{"-\uFEFFa\r\n+a\r\n b\r\n", "a\r\nb\r\n"},
		{"-a\r\n-b\r\n+a\n+b\n", "a\nb\n"},
		{"-a\n-b\n+\uFEFFa\r\n+b\r\n", "\uFEFFa\r\nb\r\n"},
	} {
		f.text(protocol.FileEdit, object{"patch": "--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n" + c[0]})
		f.wantFiles(tree{"a": c[1]})
	}
}

func TestReplaceTakesRetypedPunctuationInOnePlace(t *testing.T) {
	f := newFixture(t, tree{"a": "é “it’s 1–9”, old\nx’ x‘\n"})
	f.text(protocol.FileEdit, edits(replace("a", `"it's 1-9", old`, `"it's 1-9", new`)))
	f.wantFiles(tree{"a": "é “it’s 1–9”, new\nx’ x‘\n"})
	f.refuses(protocol.FileEdit, edits(replace("a", "x'", "y")), protocol.FileConflict, "line 2 in its dashes, quotes")
}

func TestFilesAndFoldersTradePlaces(t *testing.T) {
	f := newFixture(t, tree{"a": "a", "b": "b", "c/d/e": "e", "f/g": "g", "f/h": "h"})
	f.refuses(protocol.FileEdit, edits(remove("f/g"), create("f", "")), protocol.FileConflict, "already exists")
	f.refuses(protocol.FileEdit, edits(remove("f"), replace("f/g", "g", "x")), protocol.NotFound, "does not exist")
	f.text(protocol.FileEdit, edits(remove("a"), create("a/new", "n"), move("b", "b/b"), move("c/d/e", "c"), move("f", "i"), create("f/g", "fresh")))
	f.wantFiles(tree{"a/new": "n", "b/b": "b", "c": "e", "i/g": "g", "i/h": "h", "f/g": "fresh"})

	f.reset(tree{"real/a": "a"})
	f.symlink("real", "link")
	f.text(protocol.FileEdit, edits(remove("link"), create("link/b", "b")))
	f.wantFiles(tree{"real/a": "a", "link/b": "b"})
}

// reset makes the root hold exactly these files.
func (f *fixture) reset(files tree) {
	f.must(os.RemoveAll(f.dir))
	f.write(files)
}

func TestHardLinksSeeAnEdit(t *testing.T) {
	f := newFixture(t, tree{"a": "one and more\n"})
	if err := os.Link(f.host("a"), f.host("twin")); err != nil {
		t.Skipf("this system makes no hard links: %v", err)
	}
	f.refuses(protocol.FileEdit, edits(replace("a", "one", "1"), replace("twin", "more", "2")), protocol.InvalidArgument, "hard links to one file")
	f.text(protocol.FileEdit, edits(replace("a", "one and more", "two"), move("a", "b")))
	f.wantFiles(tree{"b": "two\n", "twin": "two\n"})
	f.contains(f.text(protocol.FileEdit, envelope("*** Delete File: b\n*** Add File: b\n+three\n")), "trash")
	f.wantFiles(tree{"b": "three\n", "twin": "three\n"})
}

func TestALongLineCanBeReadToItsEnd(t *testing.T) {
	line := strings.Repeat("aé表😀", 30_000)
	for _, c := range [][2]string{
		{"first\n" + line + "\r\nlast", "first\n" + line + "\nlast"},
		{strings.Repeat("ab\xe9", 40_000), strings.Repeat("ab\uFFFD", 40_000)},
		{"\xff\xfe" + strings.Repeat("\xe9\x00", 70_000), strings.Repeat("é", 70_000)},
	} {
		f, got := newFixture(t, tree{"a": c[0]}), ""
		for request := (object{"path": "a"}); request != nil; {
			item := f.read(object{"files": []object{request}})[0]
			got, request = got+item.Text, nil
			if next := regexp.MustCompile(`startLine (\d+)(?: and skipBytes (\d+))?`).FindStringSubmatch(item.Hint); next != nil {
				line, _ := strconv.Atoi(next[1])
				skip, _ := strconv.Atoi(next[2])
				request = object{"path": "a", "startLine": line, "skipBytes": skip}
			}
		}
		if got != c[1] {
			t.Errorf("following the hints gave %d bytes, want %d", len(got), len(c[1]))
		}
	}
	f := newFixture(t, tree{"a": "short\nnext\n", "wide": line + "old" + line})
	f.refuses(protocol.FileRead, object{"files": []object{{"path": "a", "skipBytes": 6}}}, protocol.InvalidArgument, "past the end of line 1")
	f.contains(f.text(protocol.FileEdit, edits(replace("wide", "old", "new"))), "\n-…", "😀olda", "😀newa")
}

func TestEffectsThatDifferAreShownDifferently(t *testing.T) {
	f := newFixture(t, tree{"a": "allow\n", "dir/x": "x"})
	seen := map[string]bool{}
	check := func(args object, want string) {
		t.Helper()
		plan, err := f.plan(protocol.FileEdit, args)
		f.must(err)
		if f.contains(plan.Summary, want); seen[plan.Summary] {
			t.Errorf("two effects are shown as %q", plan.Summary)
		}
		seen[plan.Summary] = true
	}
	check(edits(replace("a", "allow\n", "allow")), "- allow\n\\ with a line break at the end\n+ allow\n\\ no line break at the end")
	check(edits(replace("a", "allow", "allow\n")), "")
	check(edits(replace("a", "allow\n", "allow\n")), "")
	check(edits(replace("a", "allow", "allow")), "")
	check(edits(replace("a", "allow", "allow ")), `ends in " "`)
	check(edits(replace("a", "allow", "")), "empty")
	check(edits(replace("a", "allow", "\n")), "")
	check(edits(with(replace("a", "allow", ""), "all", true)), "every match")
	check(edits(with(replace("a", "allow", ""), "hash", "1\ndelete")), `"1\ndelete"`)
	check(with(edits(replace("a", "allow", "")), "dryRun", true), "dry run")
	check(with(edits(replace("a", "allow", "")), "dir", "/w/dir"), "/w/dir/a")
	check(edits(remove("dir")), "delete the folder /w/dir and all that is in it")
	check(edits(move("dir", "b"), remove("b")), "delete the folder /w/b and all")
	check(edits(move("a to b", "c")), `move "/w/a to b" to /w/c`)
	check(edits(move("a", "b to c")), "")
	check(object{"patch": "diff --git a/n b/n\nnew file mode 100755\nindex 0000000..e69de29\n"}, "create /w/n (executable)")
	f.symlink("a", "alias")
	check(edits(replace("alias", "allow", "x")), "edit /w/alias (which leads to /w/a)")
	check(edits(remove("alias")), "delete the link /w/alias")
}

func TestARefusedEditIsAuditedWithItsPaths(t *testing.T) {
	f := newFixture(t, nil)
	for want, args := range map[string]object{
		`edit /w/a; delete "../b"`:      edits(replace("a", "secret", "secret"), remove("../b")),
		"create /w/.git/config":         edits(create(".git/config", "secret")),
		"edit /w/a; move /w/b to /w/c":  edits(object{"op": "replace", "path": "a", "old": "secret"}, move("b", "c")),
		"edit /w/a":                     edits(with(replace("a", "secret", ""), "all", object{})),
		"edit /w/a; edit /w/b":          {"patch": "--- a/a\n+++ b/a\n@@ -1 +1 @@\n--- secret\n+x\n--- a/b\n+++ b/b\n@@ -1,2 +1,2 @@\n-secret\n+secr"},
		"delete /w/a; create /w/folder": {"patch": "*** Begin Patch\n*** Delete File: a\n*** Add File: folder\n+secret\n"},
	} {
		if plan, err := f.plan(protocol.FileEdit, args); err == nil || plan.Audit != want {
			t.Errorf("the audit gets %q with the error %v, want %q", plan.Audit, err, want)
		}
	}
}
