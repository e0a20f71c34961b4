package integrate

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestPathsFromHereKeepTheirMeaningWhereTheServerStarts(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	if os.Mkdir("build", 0o700) != nil || os.WriteFile("build/server.js", nil, 0o600) != nil || os.WriteFile("run", nil, 0o600) != nil {
		t.Fatal("cannot write in", here)
	}
	settings, err := Command{Command: []string{"node", "build/server.js", ".", "./build", "run", "build", "./absent", "@scope/package"}}.settings()
	want := []string{filepath.Join(here, "build", "server.js"), here, filepath.Join(here, "build"), "run", "build", "./absent", "@scope/package"}
	if err != nil || !slices.Equal(settings.Args, want) {
		t.Errorf("got %q, %v", settings.Args, err)
	}
}
