package atomicfile

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

func TestRacingWritersLeaveOneWholeFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	var writers sync.WaitGroup
	for i := range byte(8) {
		writers.Go(func() {
			if err := Write(path, bytes.Repeat([]byte{i}, 1<<16), 0o600); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	got, err := os.ReadFile(path)
	if err != nil || bytes.Count(got, got[:1]) != 1<<16 {
		t.Errorf("the file is a mixture of %d bytes: %v", len(got), err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestFailureLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	folder := filepath.Join(dir, "folder")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	if Write(folder, []byte("x"), 0o600) == nil {
		t.Error("replaced a folder")
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestWritesThroughLink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("making a link needs a privilege")
	}
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	for _, err := range []error{Write(target, []byte("old"), 0o600), os.Symlink(target, link), Write(link, []byte("new"), 0o640)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	got, _ := os.ReadFile(target)
	info, _ := os.Stat(target)
	if string(got) != "new" || info.Mode() != 0o640 {
		t.Errorf("the target holds %q with mode %v", got, info.Mode())
	}
}
