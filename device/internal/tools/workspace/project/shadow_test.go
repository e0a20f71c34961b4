package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestGitIsNeverTakenFromTheWorkTree(t *testing.T) {
	top, system := t.TempDir(), t.TempDir()
	program := &fstest.MapFile{Mode: 0o755}
	for _, dir := range []string{top, filepath.Join(top, "bin"), system} {
		if err := os.CopyFS(dir, fstest.MapFS{"git": program, "git.exe": program}); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(top)
	t.Setenv("PATH", strings.Join([]string{"", ".", "bin", top, filepath.Join(top, "bin"), system}, string(os.PathListSeparator)))
	if found, err := findGit(top, top); err != nil || filepath.Dir(found.program) != system {
		t.Errorf("found %+v, %v", found, err)
	}
}
