package trash

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

func TestPutCopiesAcrossDrivesAndPrunes(t *testing.T) {
	dir, folder := t.TempDir(), t.TempDir()
	expired, recent := time.Now().Add(-Lifetime-time.Hour).UTC().Format(stampLayout)+"_1", time.Now().UTC().Format(stampLayout)+"_1"
	set, err := roots.NewSet(nil, "")
	if err = errors.Join(err,
		os.CopyFS(dir, fstest.MapFS{"old/deep/file": {Data: []byte("kept")}}),
		os.CopyFS(folder, fstest.MapFS{expired + "/f": {}, recent + "/f": {}, "other/f": {}}),
	); err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	item, err := set.Resolve(roots.Name{Root: roots.Root{Name: "w", Path: dir}, Rel: "old"})
	if err != nil {
		t.Fatal(err)
	}
	bin := Bin{folder: folder, rename: func(string, string) error { return errors.New("another drive") }}
	place, err := bin.Put(item, item.Name)
	if kept, _ := os.ReadFile(filepath.Join(place, "deep", "file")); err != nil || string(kept) != "kept" {
		t.Errorf("%s holds %q, %v", place, kept, err)
	}
	for name, gone := range map[string]bool{item.Host(): true, filepath.Join(folder, expired): true, filepath.Join(folder, recent): false, filepath.Join(folder, "other"): false} {
		if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) != gone {
			t.Errorf("%s: %v", name, err)
		}
	}
}
