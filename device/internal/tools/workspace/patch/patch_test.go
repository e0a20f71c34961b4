package patch

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

// apply patches one text with the hunks of the patch's first file.
func apply(before, patch string) (string, error) {
	files, err := Parse(patch)
	if err != nil {
		return "", err
	}
	splices, err := files[0].Splices(before)
	after, copied := "", 0
	for _, splice := range splices {
		after, copied = after+before[copied:splice.Start]+splice.New, splice.End
	}
	return after + before[copied:], err
}

func envelope(hunks string) string {
	return "*** Begin Patch\n*** Update File: f\n" + hunks + "*** End Patch\n"
}
func unified(hunks string) string { return "--- a/f\n+++ b/f\n" + hunks }

func numbered(count int, format string) (text string) {
	for i := range count {
		text += fmt.Sprintf(format, i)
	}
	return text
}

const twins = "func a() {\n\treturn 1\n}\n\nfunc b() {\n\treturn 1\n}\n"

var cases = []struct{ name, before, patch, want string }{
	{"anchor", twins, envelope("@@ func b() {\n-\treturn 1\n+\treturn 2\n"), "func a() {\n\treturn 1\n}\n\nfunc b() {\n\treturn 2\n}\n"},
	{"partial anchor", twins, envelope("@@ func a\n-\treturn 1\n"), "func a() {\n}\n\nfunc b() {\n\treturn 1\n}\n"},
	{"nested anchors", "A\nm\nx\nB\nm\nx\n", envelope("@@ B\n@@ m\n-x\n"), "A\nm\nx\nB\nm\n"},
	{"anchor twice", "f\nx\ny\n", envelope("@@ f\n-x\n@@ f\n-y\n"), "f\n"},
	{"insert after anchor", "f\nx\n", envelope("@@ f\n+n\n"), "f\nn\nx\n"},
	{"ambiguous", twins, envelope("@@\n-\treturn 1\n"), "error: 2 places, first at lines 2 and 6"},
	{"ambiguous anchor", twins, envelope("@@ func\n-\treturn 1\n"), "error: 2 places"},
	{"end of file", "x\nx\n", envelope("-x\n+y\n*** End of File\n"), "x\ny\n"},
	{"append to a bare line", "x", envelope("@@\n+y\n"), "x\ny"},
	{"delete a bare line", "x\ny", envelope("-y\n"), "x"},
	{"heredoc", "x\n", "apply_patch <<'EOF'\n" + envelope("-x\n+y\n") + "EOF\n", "y\n"},
	{"cut short", "x\n", "*** Begin Patch\n*** Update File: f\n-x\n", "error: cut short"},
	{"stray line", "x\n", envelope("-x\ny\n"), `error: line 4 ("y")`},
	{"line number decides", twins, unified("@@ -6 +6 @@\n-\treturn 1\n+\t2\n"), "func a() {\n\treturn 1\n}\n\nfunc b() {\n\t2\n}\n"},
	{"wrong line number, twins", twins, unified("@@ -4 +4 @@\n-\treturn 1\n+\t2\n"), "error: 2 places"},
	{"wrong counts, lost space", "a\n\nb \nc\n", "```diff\n" + unified("@@ -40,1 +40,9 @@\n a\n\n b\n-c\n+d\n\n```\n"), "a\n\nb \nd\n"},
	{"lines that look like a header", "-- a\nx\ny\n", unified("@@ -1 +1 @@\n--- a\n+++ b\n@@ -3 +3 @@\n-y\n+z\n"), "++ b\nx\nz\n"},
	{"mail", "x\n", "Subject: fix\n\n- a point\n---\n" + unified("@@ -1 +1 @@\n-x\n+y\n-- \n2.39.5\n"), "y\n"},
	{"context lost its space", "a\nb\nc\n", unified("@@ -1,3 +1,3 @@\n-a\nb\n+x\n"), `error: line 5 ("b") does not start with a space`},
	{"a change after a whole hunk and prose", "a\n", unified("@@ -1 +1 @@\n-a\n+b\nthen\n+x\n"), "error: outside any hunk"},
	{"added line lost its plus, in a fence", "", "```\n--- /dev/null\n+++ b/f\n@@ -0,0 +1,3 @@\n+a\nb\nc\n```\n", `error: line 6 ("b")`},
	{"added line lost its plus, before a file", "a\nb\n", unified("@@ -1,2 +1,4 @@\n a\n+1\n2\n b\n") + unified("@@\n-b\n"), `error: line 6 ("2")`},
	{"added line lost its plus, with no counts", "a\n", unified("@@\n a\n+1\n2\n"), `error: line 6 ("2")`},
	{"added fence lost its plus", "a\nb\n", unified("@@ -1,2 +1,5 @@\n a\n+Run:\n```\nmake\n```\n b\n"), "error: line 6"},
	{"prose after a hunk with no counts", "a\n", unified("@@\n-a\n+b\n\nThat is all.\n"), "b\n"},
	{"prose after a fence", "a\n", "```\n" + unified("@@\n-a\n+b\n```\nThen run:\n  make\n"), "b\n"},
	{"diff in a heredoc", "a\n", "git apply <<'EOF'\n" + unified("@@\n-a\n+b\nEOF"), "b\n"},
	{"mismatch", "a\nb\n", unified("@@ -1,2 +1,2 @@\n a\n-c\n+d\n"), `error: expects "c" at line 2, which is "b"`},
	{"binary", "", "diff --git a/f b/f\nindex 1..2\nGIT binary patch\n", "error: git apply"},
	{"out of order", "a\nb\nc\n", envelope("@@\n-c\n+C\n@@\n-a\n+A\n"), "A\nb\nC\n"},
	{"out of order by number", "a\nr\nb\nr\n", unified("@@ -3 +3 @@\n-b\n+B\n@@ -2 +2 @@\n-r\n+R\n"), "a\nR\nB\nr\n"},
	{"out of order by anchor", "a\nr\nb\nr\n", envelope("@@ b\n-r\n+B\n@@ a\n-r\n+A\n"), "a\nA\nb\nB\n"},
	{"out of order, or a later twin", "a\nr\nb\nr\nc\nr\n", envelope("@@ b\n-r\n@@ a\n-r\n"), "error: lines 2 and 6"},
	{"twins under one anchor", "f\nr\nr\n", envelope("@@ f\n-r\n+1\n@@ f\n-r\n+2\n"), "f\n1\n2\n"},
	{"insert before an earlier hunk", "f\nx\ny\n", envelope("@@ f\n-x\n@@ f\n+n\n"), "f\nn\ny\n"},
	{"overlap", "a\nb\n", envelope("@@\n-a\n-b\n@@\n-b\n+c\n"), "error: two hunks change line 2"},
	{"trailing space under the anchor", "a\nr \nb\nr\n", envelope("@@ a\n-r\n"), "error: lines 2 and 4"},
	{"trailing space at the number", "a\nr \nb\nr\n", unified("@@ -2 +1,0 @@\n-r\n"), "a\nb\nr\n"},
	{"anchor in a unified diff", "a\nb\n", unified("@@ a\n+n\n"), "a\nn\nb\n"},
	{"placeholders", "a\nb\n", envelope("@@ ... @@\n-a\n@@ -x,y +x,y @@\n-b\n+c\n"), "c\n"},
	{"only context lost its space", "a\nb\n", unified("@@ -1,1 +1,2 @@\n+n\nb\n"), "error: the hunk's context"},
	{"first file lacks @@", "x\n", "--- /dev/null\n+++ b/n\n+hello\n" + unified("@@\n-x\n"), "error: an @@ line"},
	{"no first line", "x\n", "*** Update File: f\n-x\n+y\n*** End Patch", "y\n"},
	{"diff after an envelope", "x\n", envelope("-x\n") + unified("@@\n+y\n"), "error: line 7"},
	{"envelope after a diff", "x\n", unified("@@\n-x\n") + "*** Delete File: g\n", "error: one form"},
	{"cut within a line", "a\nb = 1\n", unified("@@ -1,2 +1,2 @@\n a\n-b = 1\n+b = "), "error: cut short"},
	{"no last line break", "a\n", unified("@@ -1 +1,2 @@\n a\n+b"), `error: send it again with \n at its end`},
	{"repeated lines", strings.Repeat("0\n", 9) + "1\n", envelope(" 0\n 0\n 0\n-0\n"), "error: 6 places, first at lines 1 and 2"},
	{"mismatch among repeated lines", "0\n0\n1\n0\n0\n0\n1\n", envelope(" 0\n 0\n 0\n-2\n"), `error: expects "2" at line 7`},
	{"many partial anchors", numbered(20, "func f%d() {\nx\n"), envelope(numbered(20, "@@ f%d()\n-x\n")), numbered(20, "func f%d() {\n")},
	{"cut after a line", "a\nb\nc\nd\n", unified("@@ -1,4 +1,4 @@\n a\n-b\n-c\n+b = \n"), "error: has 3 old and 2 new lines"},
	{"cut, with a remark", "a\nb\nc\nd\n", unified("@@ -1,4 +1,4 @@\n a\n-b\n-c\n+b = \n... (truncated)\n"), "error: cut short"},
	{"cut between changes", "a\nb\nc\nd\ne\nf\n", unified("@@ -1,5 +1,5 @@\n a\n-b\n+B\n c\n"), "error: cut short"},
	{"cut new file", "", "--- /dev/null\n+++ b/f\n@@ -0,0 +1,2 @@\n+a\n", "error: cut short"},
	{"counts past the file's end", "a\nb\nc\n", unified("@@ -1,7 +1,7 @@\n a\n-b\n+B\n c\n"), "a\nB\nc\n"},
	{"counts one too high", "a\nb\nc\nd\ne\nf\ng\n", unified("@@ -1,6 +1,6 @@\n a\n b\n-c\n+C\n d\n e"), "a\nb\nC\nd\ne\nf\ng\n"},
	{"counts too low", "a\nb\nc\n", unified("@@ -1 +1 @@\n a\n-b\n+B\n"), "a\nB\nc\n"},
	{"counts too high before a hunk", "a\nb\nc\n", unified("@@ -1,3 +1,3 @@\n-a\n+A\n@@ -3 +3 @@\n-c\n+C\n"), "A\nb\nC\n"},
	{"spaces after the last line", "a\nb\n", unified("@@ -1,2 +1,2 @@\n-a\n+A\n b\n   \n"), "A\nb\n"},
	{"retyped punctuation", "it’s\u00a01–9\nx\nx\n", envelope("@@\n it's 1-9\n-x\n+y\n"), "it’s\u00a01–9\ny\nx\n"},
	{"retyped anchor", "x\n“a”\nx\n", envelope("@@ \"a\"\n-x\n"), "x\n“a”\n"},
	{"retyped, twins", "1–9\n1—9\n", envelope("-1-9\n"), "error: 2 places"},
	{"exact before retyped", "1–9\n1-9\n", envelope("-1-9\n"), "1–9\n"},
	{"indented heading", "x\n", "*** Begin Patch\n  *** Update File: f\n-x\n+y\n *** Delete File: g\n  *** End Patch\n", "y\n"},
	{"indented envelope", "a\nx\n", "  *** Begin Patch\n  *** Update File: f\n   a\n  -x\n  +y\n  *** End Patch\n", "a\ny\n"},
	{"heading or context", "x\n*** Add File: g\n", envelope("-x\n *** Add File: g\n+y\n"), "error: context or a heading"},
	{"prose", "", "please fix it", "error: names no file"},
}

func TestCases(t *testing.T) {
	for _, c := range cases {
		got, err := apply(c.before, c.patch)
		if reason, fails := strings.CutPrefix(c.want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), reason) || !fails && got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestPaths(t *testing.T) {
	for patch, want := range map[string]string{
		"--- a/x.go\t2026-01-01\n+++ a/x.go\t2026-01-02\n@@\n+x\n":                    "a/x.go>",
		"--- \"a/caf\\303\\251\"\n+++ \"b/caf\\303\\251\"\n@@\n+x\n":                  "café>",
		"diff --git c/x i/x\nnew file mode 100644\n--- /dev/null\n+++ i/x\n@@\n+x\n":  "x>",
		"diff --git b/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@\n+x\n":  "b/x>",
		"--- x.orig\n+++ x\n@@\n+x\n":                                                 "x>",
		"diff --git a/my file b/my file\nnew file mode 100644\nindex 0..e\n":          "my file>",
		"diff --git a/x b/y z\nsimilarity index 100%\nrename from x\nrename to y z\n": "x>y z",
	} {
		if files, err := Parse(patch); err != nil || files[0].Path+">"+files[0].To != want {
			t.Errorf("%q: got %+v, %v; want %s", patch, files, err, want)
		}
	}
}

func TestAFileThatDiffDatesAt1970IsAbsent(t *testing.T) {
	const absent, present = "\t1969-12-31 19:00:00.000000000 -0500\n", "\t2026-01-01 10:00:00.123456789 -0500\n"
	for patch, want := range map[string]Op{
		"--- a/x" + absent + "+++ b/x" + present + "@@ -0,0 +1 @@\n+a\n":  Add,
		"--- a/x" + present + "+++ b/x" + absent + "@@ -1 +0,0 @@\n-a\n":  Delete,
		"--- a/x" + present + "+++ b/x" + present + "@@ -1 +0,0 @@\n-a\n": Update,
		"--- a/x" + absent + "+++ b/x" + absent + "@@ -1 +1 @@\n-a\n+b\n": Update,
	} {
		if files, err := Parse(patch); err != nil || files[0].Op != want || files[0].Path != "x" {
			t.Errorf("%q: got %+v, %v", patch, files, err)
		}
	}
}

func TestPartialMatchesAreTheLongest(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 1, 12)
	rapid.Check(t, func(t *rapid.T) {
		file, old := lines.Draw(t, "file"), lines.Draw(t, "old")
		end := 0
		for at, length := range newDocument(strings.Join(file, "\n"), nil).partialMatches(old, sameTrimmed) {
			end++
			want := min(end, len(old))
			for !slices.Equal(file[end-want:end], old[:want]) {
				want--
			}
			if length != want || at != end-want {
				t.Fatalf("at line %d: %d lines from %d, want %d", end, length, at, want)
			}
		}
	})
}

func TestGeneratedDiffsApply(t *testing.T) {
	texts := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\n", "\n", " \n", "-- x\n", "++ y\n", "@@\n", "c"}), 0, 20),
		func(lines []string) string { return strings.Join(lines, "") })
	rapid.Check(t, func(t *rapid.T) {
		before, want := texts.Draw(t, "before"), texts.Draw(t, "after")
		if before == want {
			t.Skip()
		}
		diff, err := udiff.ToUnified("a/f", "b/f", before, udiff.Lines(before, want), rapid.IntRange(1, 3).Draw(t, "context"))
		if got, failure := apply(before, diff); err != nil || failure != nil || got != want {
			t.Fatalf("got %q, %v, %v from\n%s", got, err, failure, diff)
		}
	})
}

// Any patch is refused, or gives splices that are in order and within the text.
func FuzzPatch(f *testing.F) {
	for _, c := range cases {
		f.Add(c.before, c.patch)
	}
	f.Fuzz(func(t *testing.T, before, patch string) {
		files, _ := Parse(patch)
		for _, file := range files {
			splices, _ := file.Splices(before)
			at := 0
			for _, splice := range splices {
				if splice.Start < at || splice.End < splice.Start || splice.End > len(before) {
					t.Fatal(splices)
				}
				at = splice.End
			}
		}
	})
}
