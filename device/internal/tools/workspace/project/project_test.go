package project

import (
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

func TestHugeFolderHidesNoNameAfterIt(t *testing.T) {
	root := roots.Root{Name: "w", Path: t.TempDir()}
	if err := os.CopyFS(root.Path, fstest.MapFS{"data/1": {}, "data/2": {}, "data/3/4": {}, "go.mod": {}, "src/a": {}}); err != nil {
		t.Fatal(err)
	}
	set, err := roots.NewSet(nil, "")
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	dir, err := set.Resolve(roots.Name{Root: root, Rel: "."})
	if err != nil {
		t.Fatal(err)
	}
	top, children, err := list(dir, 2)
	if err != nil || !slices.Equal(top, []string{"data/", "go.mod", "src/"}) || len(children["data/"]) != 3 || children["src/"] != nil {
		t.Errorf("got %v, %v, %v", top, children, err)
	}
}
