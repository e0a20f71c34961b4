//go:build unix

package workspace_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/edit"
	"github.com/holdfast/holdfast/protocol"
)

var diffs = flag.Int("diffs", 10, "how many generated diffs to compare with git apply")

// randomTrees returns a tree and a changed one, of few and similar lines.
func randomTrees(random *rand.Rand) (before, after tree) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	line := func() string {
		return pick("a", "b", "ab", "b = ", "b = 2", "", " ", "-- x", "++ y", "@@", "é", `\ z`, "}")
	}
	save := func(lines []string, style int) (text string) {
		for _, line := range lines {
			text += line + []string{"\n", "\n", "\n", "\r\n", pick("\n", "\r\n"), "\r\n"}[style]
		}
		if random.IntN(5) == 0 {
			text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), pick("\r", ""))
		}
		return map[int]string{5: "\uFEFF"}[style] + text
	}
	before, after = tree{"keep": "keep"}, tree{"keep": "keep"}
	for _, name := range []string{"f", "g h", "z"}[:1+random.IntN(3)] {
		var old, changed []string
		for range random.IntN(25) {
			old = append(old, line())
			switch random.IntN(14) {
			case 0:
			case 1:
				changed = append(changed, line())
			case 2:
				changed = append(changed, old[len(old)-1], line())
			default:
				changed = append(changed, old[len(old)-1])
			}
		}
		style, from, to := random.IntN(6), name, name
		switch random.IntN(14) {
		case 0:
			from = ""
		case 1:
			to = ""
		case 2:
			to = "moved/" + name
		case 3:
			to += "/inner"
		case 4:
			from += "/deep/inner"
		}
		before[from] = save(old, style)
		if random.IntN(5) == 0 {
			style = random.IntN(6)
		}
		after[to] = save(changed, style)
	}
	delete(before, "")
	delete(after, "")
	return before, after
}

// filesOnly is a snapshot without empty folders, which git removes and we keep.
func (f *fixture) filesOnly() tree {
	files := f.snapshot()
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "/") })
	return files
}

// A whole diff gives what git apply gives. One that is cut at any byte is refused,
// or gives what git apply gives, or has lost nothing.
func TestPatchesAgreeWithGitApply(t *testing.T) {
	repository := newRepository(t, nil)
	t.Setenv("GIT_DIR", repository.host(".git"))
	f := newFixture(t, nil)
	for seed := range *diffs {
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		before, after := randomTrees(random)
		var trees []string
		for _, files := range []tree{after, before} {
			f.reset(files)
			trees = append(trees, strings.TrimSpace(f.sh("git add -A; git write-tree")))
		}
		diff := f.sh(fmt.Sprintf("git diff -M -U%d %s %s", 1+random.IntN(3), trees[1], trees[0]))
		if seed%3 == 2 && slices.Equal(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
			diff = withoutGitHeaders(diff)
		}
		byGit := map[string]tree{}
		for cut := len(diff); cut > 0; cut-- {
			_, err := f.try(protocol.FileEdit, object{"patch": diff[:cut]})
			if err != nil && cut < len(diff) {
				continue
			}
			got := f.filesOnly()
			f.reset(before)
			if !maps.Equal(got, after) && (cut == len(diff) || !f.gitApplyGives(got, diff, cut, before, byGit)) {
				t.Fatalf("seed %d, %d of %d bytes: %v\n%q\nfrom %q\n got %q\nwant %q", seed, cut, len(diff), err, diff[:cut], before, got, after)
			}
		}
		f.wantFiles(before) // no refusal changed anything
	}
}

func withoutGitHeaders(diff string) string {
	lines := slices.DeleteFunc(strings.SplitAfter(diff, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "diff --git ") || strings.HasPrefix(line, "index ")
	})
	return strings.Join(lines, "")
}

// gitApplyGives reports whether git makes these files of the start of a diff. A cut
// in a hunk's last context or \ line loses nothing, so git also gets to try with those.
func (f *fixture) gitApplyGives(files tree, diff string, cut int, before tree, known map[string]tree) bool {
	end := strings.LastIndexByte(diff[:cut], '\n') + 1
	for line := range strings.Lines(diff[end:]) {
		if line[0] != ' ' && line[0] != '\\' {
			break
		}
		end += len(line)
	}
	for _, patch := range []string{diff[:max(cut, end)], diff[:cut]} {
		if known[patch] == nil {
			command := exec.Command("git", "apply", "--whitespace=nowarn")
			command.Dir, command.Stdin = f.dir, strings.NewReader(patch)
			if command.Run() != nil {
				continue
			}
			known[patch] = f.filesOnly()
			f.reset(before)
		}
		if maps.Equal(known[patch], files) {
			return true
		}
	}
	return false
}

func TestAFormatPatchSeriesApplies(t *testing.T) {
	repository := newRepository(t, nil)
	t.Setenv("GIT_DIR", repository.host(".git"))
	before := tree{"a": "1\n2\n", "b": "b\r\n", "c": "c\n"}
	f := newFixture(t, before)
	series := f.sh(`commit() { git add -A; git commit -qm "$1" -m '- a bullet' -m '+ another' -m '@@ and this' -m '--- so'; }
		commit first; echo 3 >> a; rm b; commit second; echo 4 >> a; echo b > b; mv c d; mkdir c; mv d c/d; commit third
		rm -r c; echo again > c; commit fourth; git format-patch --stdout -3`)
	want := f.snapshot()
	f.reset(before)
	report := call[edit.Report](f, protocol.FileEdit, object{"patch": series})
	f.wantFiles(want)
	f.contains(report.Diff, "+3\n", "+4\n")
}
