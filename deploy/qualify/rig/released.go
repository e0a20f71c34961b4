package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// FirstRelease is the commit whose device must work with every later relay.
const FirstRelease = "539b72b"

// BuildCommit builds holdfast as it was at a commit. It skips the test where that
// history is missing, as in a source archive or a shallow clone.
func BuildCommit(t testing.TB, commit string) string {
	t.Helper()
	dir := t.TempDir()
	git := func(args ...string) *exec.Cmd {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = Root(t), append(os.Environ(), "GIT_INDEX_FILE="+filepath.Join(dir, "index"))
		return cmd
	}
	if output, err := git("read-tree", commit).CombinedOutput(); err != nil {
		t.Skipf("needs git, and commit %s in this checkout (git fetch --unshallow): %v %s", commit, err, output)
	}
	source, binary := filepath.Join(dir, "source"), filepath.Join(dir, "holdfast")
	Succeed(t, git("checkout-index", "--all", "--prefix="+source+"/"))
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, ".")
	build.Dir, build.Env = source, append(os.Environ(), "CGO_ENABLED=0")
	Succeed(t, build)
	return binary
}
