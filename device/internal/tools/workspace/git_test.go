//go:build unix

package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/project"
	"github.com/holdfast/holdfast/protocol"
)

// sh runs a script in the root, for a user whose git has no settings but a name.
func (f *fixture) sh(script string) string {
	f.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = f.dir
	out, err := command.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func newRepository(t *testing.T, files tree) *fixture {
	need.Program(t, "git")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	f := newFixture(t, files, withState)
	f.sh(`git config --global user.name A; git config --global user.email a@example.com; git init -qb main`)
	return f
}

func (f *fixture) git(path string) *project.Git {
	f.Helper()
	return call[project.Status](f, protocol.ProjectStatus, object{"path": path}).Git
}

func TestGitStatus(t *testing.T) {
	f := newRepository(t, tree{"a": "1\n2\n", "sub/b é": "1\n", "gone": "1\n"})
	if got := f.git("/w"); got.Branch != "main" || got.Commit != "" || !slices.Contains(got.Changes, "?? sub/") {
		t.Errorf("before the first commit: %+v", got)
	}
	f.sh(`git add .; git commit -qm first; git branch base; git branch -qu base; git commit -qm second --allow-empty
		git update-index --split-index; echo '*.tmp' > ~/ignore; git config --global core.excludesFile '~/ignore'
		echo 3 >> a; echo new > 'sub/b é'; git add sub; rm gone; touch new x.tmp; echo x >> 'apps/Holdfast State/credential'`)
	before := f.snapshot()
	got := f.git("/w")
	if want := []string{" M a +1 -0", " D gone +0 -1", "M  sub/b é +1 -1", "?? new"}; !slices.Equal(got.Changes, want) ||
		got.Upstream != "base, 1 ahead, 0 behind" || !strings.HasSuffix(got.Commit, " second") {
		t.Errorf("got %+v", got)
	}
	if got := f.git("/w/sub"); !slices.Equal(got.Changes, []string{"M  b é +1 -1"}) {
		t.Errorf("in a subfolder: %+v", got)
	}
	f.wantFiles(before)
	f.sh(`git worktree add -q --detach linked; echo 4 >> linked/a`)
	if got := f.git("/w/linked"); got.Branch != "(detached)" || !slices.Equal(got.Changes, []string{" M a +1 -0"}) {
		t.Errorf("in a linked work tree: %+v", got)
	}
}

func TestStatusRunsNothingThatTheRepositoryNames(t *testing.T) {
	// Each trap is set in a repository with a changed file, and then sprung by
	// plain git, to show that it was armed.
	for name, c := range map[string]struct{ set, spring string }{
		"fsmonitor":      {`git config core.fsmonitor "$TRAP"`, `git status`},
		"hook":           {`mkdir -p .git/hooks; cp "$TRAP" .git/hooks/post-index-change`, `git status`},
		"hooks path":     {`mkdir h; cp "$TRAP" h/post-index-change; git config core.hooksPath h`, `git status`},
		"clean filter":   {`git config filter.x.clean "$TRAP"`, `git status`},
		"process filter": {`git config filter.x.process "$TRAP"`, `git status`},
		"global filter":  {`git config --global filter.x.clean "$TRAP"`, `git status`},
		"included":       {`git config -f extra filter.x.clean "$TRAP"; git config include.path ../extra`, `git status`},
		"textconv":       {`git config diff.x.textconv "$TRAP"`, `git diff`},
		"external diff":  {`git config diff.external "$TRAP"`, `git diff`},
		"submodule":      {`git init -q m; git -C m commit -qm m --allow-empty; git add m; git -C m config core.fsmonitor "$TRAP"`, `git status`},
		"signature": {`git config log.showSignature true; git config gpg.program "$TRAP"
			git update-ref HEAD $(git cat-file commit HEAD | awk '{print} /^committer/{print "gpgsig -----BEGIN PGP SIGNATURE-----"}' | git hash-object -wt commit --stdin)`, `git log`},
		"lazy fetch": {`git config remote.o.url "ext::$TRAP"; git config remote.o.promisor true; git config protocol.ext.allow always
			rm -f .git/objects/$(git rev-parse HEAD:a | sed 's|..|&/|')`, `GIT_NO_LAZY_FETCH=0 git diff`},
		"git in the folder": {`mkdir bin; cp "$TRAP" git; cp "$TRAP" bin/git`, `hash -r; git status`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRepository(t, tree{"a": "1\n", "b": "1\n", ".gitattributes": "* filter=x diff=x\n"})
			trap := filepath.Join(t.TempDir(), "trap")
			f.must(os.WriteFile(trap, []byte("#!/bin/sh\ntouch \"$TRAP.ran\"\nexit 1\n"), 0o755))
			t.Setenv("TRAP", trap)
			f.sh("git add .; git commit -qm first; echo 2 > a\n" + c.set + "\n" + `rm -f "$TRAP.ran"`)
			f.must(os.Chtimes(f.host("b"), time.Time{}, time.Now().Add(-time.Hour)))
			t.Setenv("PATH", ".:"+f.host("bin")+":"+os.Getenv("PATH"))
			t.Chdir(f.dir)

			got := f.git("/w")
			if _, err := os.Stat(trap + ".ran"); err == nil {
				t.Fatal("project_status ran the program")
			}
			if len(got.Changes) == 0 || !strings.HasPrefix(got.Changes[0], " M a") {
				t.Errorf("got %+v", got)
			}
			f.sh("(" + c.spring + `) || true; test -e "$TRAP.ran"`)
		})
	}
}

func TestGitAgreesOnWhatIsIgnored(t *testing.T) {
	all, visible := ignoreCases()
	f := newRepository(t, all)
	if got := f.sh(`git -c core.quotePath=false ls-files -o --exclude-standard | grep -v ^apps/`); got != visible {
		t.Errorf("git lists\n%swant\n%s", got, visible)
	}
}

func TestPipesAreNeverWaitedFor(t *testing.T) {
	f := newFixture(t, tree{"a": "hit"})
	for _, name := range []string{"pipe", ".gitignore", "Makefile"} {
		f.must(syscall.Mkfifo(f.host(name), 0o600))
	}
	if _, err := f.try(protocol.FileRead, files("pipe")); err == nil || !strings.Contains(err.Error(), "special file") {
		t.Errorf("got %v", err)
	}
	f.contains(f.text(protocol.FileSearch, object{"pattern": "hit"})+f.text(protocol.ProjectStatus, object{}), "1:hit", "Makefile")
}

func TestACleanFolderDoesNotVouchForItsRepository(t *testing.T) {
	f := newRepository(t, tree{"a": "1\n", "sub/b": "1\n"})
	f.sh(`git add .; git commit -qm first; echo 2 >> a`)
	f.contains(f.text(protocol.ProjectStatus, object{"path": "/w/sub"}), "no changes in this folder")
}
