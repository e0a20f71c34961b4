package workspace_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/search"
	"github.com/holdfast/holdfast/protocol"
)

func TestSearch(t *testing.T) {
	f := newFixture(t, tree{
		"a.go": "1\nhit\n3\nHit\n5\n6\n7\nhit(", "src/b.ts": "hit\r\n", "src/deep/c.tsx": "\xef\xbb\xbfhit",
		"binary": "hit\x00", ".git/config": "hit", "wide": "hit" + strings.Repeat("é", 500),
	})
	for _, c := range []struct {
		args object
		want string
	}{
		{object{"pattern": "^hit$"}, "/w/a.go\n2:hit\n/w/src/b.ts\n1:hit\n/w/src/deep/c.tsx\n1:hit\n"},
		{object{"pattern": "(?i)hit", "path": "a.go", "context": 1}, "/w/a.go\n1-1\n2:hit\n3-3\n4:Hit\n5-5\n7-7\n8:hit(\n"},
		{object{"pattern": "(?i)hit$", "glob": "*.go", "context": 3}, "/w/a.go\n1-1\n2:hit\n3-3\n4:Hit\n5-5\n6-6\n7-7\n"},
		{object{"pattern": `\Qhit(`}, "/w/a.go\n8:hit(\n"},
		{object{"glob": "src/**/*.{ts,tsx}"}, "/w/src/b.ts\n/w/src/deep/c.tsx\n"},
		{object{"glob": "deep/*", "path": "/w/src"}, "/w/src/deep/c.tsx\n"},
		{object{"glob": "!*.ts*"}, "/w/a.go\n/w/binary\n/w/wide\n"},
		{object{"pattern": "é"}, "/w/wide\n1:hit" + strings.Repeat("é", 148) + "…[1003 bytes]\n"},
	} {
		if got := f.text(protocol.FileSearch, c.args); got != c.want {
			t.Errorf("%v: got %q, want %q", c.args, got, c.want)
		}
	}
	f.refuses(protocol.FileSearch, object{"pattern": "hit("}, protocol.InvalidArgument, `\Q`)
	f.refuses(protocol.FileSearch, object{"glob": "[a"}, protocol.InvalidArgument, "unclosed")
	f.refuses(protocol.FileSearch, object{"cursor": "x"}, protocol.InvalidArgument, "previous page")
	f.refuses(protocol.FileSearch, object{"path": "absent"}, protocol.NotFound, "does not exist")
}

// ignoreCases holds a file for each rule to take, and one to leave.
func ignoreCases() (all tree, visible string) {
	all = tree{
		".gitignore":     "\xef\xbb\xbf*.log\r\n!keep.log\r\n# note\r\n/top\r\nbuild/\r\ndocs/**\r\n!docs/index\r\n{a,b}\r\n\\#hash\r\nspaced  \r\nx/**/y\r\n",
		"sub/.gitignore": "/local\n!again.log\n[[:digit:]]*\n\\{x\\}",
		"way/.gitignore": "q?\nr??\np[[:punct:]]\ng[[:graph:]]\nb[[:blank:]]c\n***/deep\ns[é]?\n",
	}
	shown := []string{".gitignore", "a", "docs/index", "keep.log", "local", "sub/.gitignore", "sub/again.log", "sub/build", "sub/top",
		"way/.gitignore", "way/bxc", "way/gé", "way/p1", "way/qé", "way/ra"}
	for _, name := range append([]string{"a.log", "top", "build/keep.log", "docs/x", "{a,b}", "#hash", "spaced", "x/y", "x/1/2/y", "sub/local", "sub/b.log", "sub/1a", "sub/{x}",
		"way/qa", "way/ré", "way/p!", "way/p{", "way/p_", "way/g#", "way/b c", "way/deep", "way/1/2/deep", "way/sè"}, shown...) {
		all[name] += ""
	}
	return all, strings.Join(shown, "\n") + "\n"
}

func TestSearchHonoursGitignore(t *testing.T) {
	all, visible := ignoreCases()
	f := newFixture(t, all)
	if got := strings.ReplaceAll(f.text(protocol.FileSearch, object{}), "/w/", ""); got != visible {
		t.Errorf("got\n%swant\n%s", got, visible)
	}
	if got := f.text(protocol.FileSearch, object{"path": "sub", "glob": "*.log"}); got != "/w/sub/again.log\n" {
		t.Errorf("rules from above the folder: got %q", got)
	}
	if got := call[*search.Page](f, protocol.FileSearch, object{"ignored": true}).Count; got != len(all) {
		t.Errorf("%d files with the ignored, want %d", got, len(all))
	}
}

// matchesOf spells out each line's file, so that pages can be joined.
func matchesOf(page *search.Page) (out string) {
	file := ""
	for line := range strings.Lines(page.Matches) {
		if line[0] == '/' {
			file = line
		}
		if line[0] != '/' || !strings.Contains(page.Matches, ":") {
			out += file + line
		}
	}
	return out
}

func (f *fixture) searchOutOfTime(args object) (page *search.Page) {
	plan, err := f.plan(protocol.FileSearch, args)
	f.must(err)
	wait, err := plan.Start(f.Context())
	f.must(err)
	late, cancel := context.WithCancel(f.Context())
	cancel()
	result, err := wait(late)
	f.must(err)
	f.must(json.Unmarshal(result.Data, &page))
	return page
}

// Every other page runs out of time, which must lose nothing either.
func TestPagesAddUpToTheWhole(t *testing.T) {
	all := tree{"long": strings.Repeat("hit\n", 200)}
	for i := range 90 {
		all[fmt.Sprintf("%s%d", []string{"d/", "d.", "d/e/"}[i%3], i)] = strings.Repeat("hit\nmiss\n", i%4)
	}
	f := newFixture(t, all)
	for _, pattern := range []string{"hit", ""} {
		want, got := matchesOf(call[*search.Page](f, protocol.FileSearch, object{"pattern": pattern})), ""
		for cursor, more := "", true; more; more = cursor != "" {
			args := object{"pattern": pattern, "cursor": cursor, "maxBytes": 256}
			late := f.searchOutOfTime(args)
			got += matchesOf(late)
			if late.Cursor == "" {
				break
			}
			args["cursor"] = late.Cursor
			page := call[*search.Page](f, protocol.FileSearch, args)
			if len(page.Matches) > 256 {
				t.Fatalf("a page of %d bytes", len(page.Matches))
			}
			got, cursor = got+matchesOf(page), page.Cursor
		}
		if got != want || want == "" {
			t.Errorf("pattern %q: the pages give\n%s\nand one call\n%s", pattern, got, want)
		}
	}
}

// BenchmarkSearch runs file_search and ripgrep by turns on Go's source tree,
// checks that they agree, and reports the ratio of their times.
func BenchmarkSearch(b *testing.B) {
	rg := need.Program(b, "rg")
	goroot, err := exec.Command(need.Program(b, "go"), "env", "GOROOT").Output()
	f := newFixture(b, nil)
	f.must(err)
	source := filepath.Join(strings.TrimSpace(string(goroot)), "src")
	f.settings.Roots = []roots.Root{{Name: "go", Path: source}}
	for _, c := range [][2]string{
		{"literal", "ErrShortWrite"},
		{"common-letters", "iterate over"},
		{"ignore-case", "(?i)deadline exceeded"},
		{"regex", `func \(\w+ \*?\w+\) Close\w*\(`},
		{"alternatives", "FIXME|HACK|XXX:"},
		{"no-literal", `[a-z]{12}[0-9]{3}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			var ours, theirs time.Duration
			for b.Loop() {
				began := time.Now()
				page := call[*search.Page](f, protocol.FileSearch, object{"pattern": c[1], "maxBytes": 256 << 10})
				between := time.Now()
				out, err := exec.Command(rg, "--no-config", "--hidden", "--no-require-git", "-n", c[1], source).Output()
				ours, theirs = ours+between.Sub(began), theirs+time.Since(between)
				if want := bytes.Count(out, []byte("\n")); err != nil || page.Count != want || page.Cursor != "" {
					b.Fatalf("%d lines and cursor %q; ripgrep: %d lines, %v", page.Count, page.Cursor, want, err)
				}
			}
			b.ReportMetric(float64(ours.Milliseconds())/float64(b.N), "ms")
			b.ReportMetric(float64(ours)/float64(theirs), "x-ripgrep")
		})
	}
}

func TestSearchSaysWhyItFindsNothing(t *testing.T) {
	f := newFixture(t, tree{"src/a.go": "x\nx\n", "log": "x\x00"})
	f.contains(f.text(protocol.FileSearch, object{"glob": "/w/src/*.go"}), "/w/src/a.go")
	f.contains(f.text(protocol.FileSearch, object{"glob": "*.go,*.md", "pattern": "x"}), "No file fits the glob")
	if got := f.text(protocol.FileSearch, object{"glob": "*.go", "pattern": "y"}); got != "No matches.\n" {
		t.Errorf("got %q", got)
	}
	f.contains(f.text(protocol.FileSearch, object{"path": "log", "pattern": "x"}), "Not searched: /w/log (it is binary")
	f.refuses(protocol.FileSearch, object{"pattern": `x\nx`}, protocol.InvalidArgument, "within one line")
}

func TestLongLineIsShownAtItsMatch(t *testing.T) {
	f := newFixture(t, tree{"a": strings.Repeat("€", 1000) + "needle" + strings.Repeat("€", 1000)})
	f.contains(f.text(protocol.FileSearch, object{"pattern": "ne+dle"}), "1:…€", "€needle€", "€…[6006 bytes]")
}

func TestOddNamesAreQuotedAndPagedPast(t *testing.T) {
	f := newFixture(t, nil)
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes such names")
	}
	f.write(tree{"a\nb": strings.Repeat("x\n", 100), "caf\xe9": strings.Repeat("x\n", 100)})
	f.contains(f.text(protocol.FileRead, files("/w")), `"a\nb"`, `"caf\xe9"`)
	count := 0
	for page := (&search.Page{}); count == 0 || page.Cursor != ""; count += page.Count {
		page = call[*search.Page](f, protocol.FileSearch, object{"pattern": "x", "maxBytes": 256, "cursor": page.Cursor})
	}
	if count != 200 {
		t.Errorf("the pages have %d matches, want 200", count)
	}
}

func TestANegatedGlobLeavesOutFolders(t *testing.T) {
	f := newFixture(t, tree{"a.go": "", "vendor/x/b.go": "", "src/vendor/c.go": "", "src/d.go": "", "doc/vendor": ""})
	for glob, want := range map[string]string{
		"!vendor":     "a.go src/d.go",
		"!**/vendor":  "a.go src/d.go",
		"!vendor/":    "a.go doc/vendor src/d.go",
		"!./vendor":   "a.go doc/vendor src/d.go src/vendor/c.go",
		"!/w/vendor/": "a.go doc/vendor src/d.go src/vendor/c.go",
		"!src/vendor": "a.go doc/vendor src/d.go vendor/x/b.go",
		"!{src,doc}":  "a.go vendor/x/b.go",
		"./*.go":      "a.go",
		"vendor":      "doc/vendor",
	} {
		found := strings.ReplaceAll(f.text(protocol.FileSearch, object{"glob": glob}), "/w/", "")
		if got := strings.Join(strings.Fields(found), " "); got != want {
			t.Errorf("%s finds %s, want %s", glob, got, want)
		}
	}
}

func TestAGlobIsNotBlamedForAnIgnoredFile(t *testing.T) {
	f := newFixture(t, tree{".env": ""})
	if got := f.text(protocol.FileSearch, object{"glob": "*.go"}); strings.Contains(got, "ignored") {
		t.Errorf("with nothing ignored: %s", got)
	}
	f.write(tree{".gitignore": ".env"})
	f.contains(f.text(protocol.FileSearch, object{"glob": ".env"}), "set ignored")
}
