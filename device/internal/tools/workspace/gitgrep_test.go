//go:build unix

package workspace_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/protocol"
)

// covered returns the files in which file_search finds "hit".
func (f *fixture) covered(args object) (names []string) {
	for line := range strings.Lines(f.text(protocol.FileSearch, with(args, "pattern", "hit"))) {
		if name, isName := strings.CutPrefix(line, "/w/"); isName {
			names = append(names, strings.TrimSpace(name))
		}
	}
	slices.Sort(names)
	return names
}

// Search covers what git grep does, with and without --untracked: the first leaves
// out tracked files that are ignored, and the second, new files.
func TestSearchCoversWhatGitGrepDoes(t *testing.T) {
	rules := []string{"*.log", "!k.log", "build/", "/gen", "src/**/x", "!build/", "x", "src/gen/*", "!src/gen/y", "**/Y", "[kx].*", "gen/**", "*\n!*/"}
	setups := []string{
		"", "git update-index --index-version 4", "git update-index --split-index; git add -f src/x", "git add -Nf src/gen/y",
		"git config core.ignorecase true", "echo y > ~/mine; git config --global core.excludesFile '~/mine'",
		"mkdir -p ~/.config/git; echo k.log > ~/.config/git/ignore; echo x > .git/info/exclude",
		"rm -rf .git; git init -q --object-format=sha256; git add -f build src/gen",
		"git init -q --separate-git-dir ~/elsewhere",
	}
	for seed, setup := range setups {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		all, tracked := tree{"src/late": strings.Repeat("miss\n", 3000) + "\x00hit", "src/early": "hit\x00"}, ""
		for _, folder := range []string{"", "build/", "gen/", "src/", "src/gen/", "src/build/", "src/build/deep/"} {
			for _, name := range []string{"a.log", "k.log", "x", "y"} {
				if all[folder+name] = "hit\n"; random.IntN(4) == 0 {
					tracked += " " + folder + name
				}
			}
		}
		for _, file := range []string{".gitignore", ".gitignore", ".gitignore", ".gitignore", "src/.gitignore", "src/.gitignore"} {
			all[file] += rules[random.IntN(len(rules))] + "\n"
		}
		f := newRepository(t, all)
		f.sh("git add -f" + tracked + "\n" + setup)
		for _, folder := range []string{".", "src"} {
			want := strings.Fields(f.sh("cd " + folder + "; (git grep -Il hit || true; git grep -Il --untracked hit || true) | LC_ALL=C sort -u"))
			f.settings.Roots[0].Path = f.host(folder)
			if got := f.covered(object{}); !slices.Equal(got, want) || len(want) == 0 {
				t.Errorf("after %q, with the rules %q and %q, in %s:\n got %v\nwant %v", setup, all[".gitignore"], all["src/.gitignore"], folder, got, want)
			}
		}
	}
}

func TestAnEmptySearchMentionsIgnoredFiles(t *testing.T) {
	f := newRepository(t, tree{".gitignore": "build/\n*.o\n", "build/deep/a.o": "hit", "b": "miss"})
	f.contains(f.text(protocol.FileSearch, object{"pattern": "hit"}), "No matches.", "set ignored")
	for _, args := range []object{{"ignored": true}, {"path": "build"}, {"path": "build/deep"}} {
		if got := f.covered(args); !slices.Equal(got, []string{"build/deep/a.o"}) {
			t.Errorf("%v covers %v", args, got)
		}
	}
}
