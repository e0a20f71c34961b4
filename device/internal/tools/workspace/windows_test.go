//go:build windows

package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/protocol"
)

func TestWindowsNames(t *testing.T) {
	f := newFixture(t, tree{"dir/a.txt": "secret"}, withDownloadURLs, withoutNetwork)
	for _, path := range []string{
		"/w/dir/a.txt:stream", "/w/dir/a.txt::$DATA", "/w/NUL", "/w/dir/con", "/w/COM1", "/w/CONIN$",
		"/w/dir/a.txt.", "/w/dir /a.txt", `/w\..\x`, "C:a.txt",
	} {
		f.unreachable(path, protocol.InvalidArgument, "the path")
	}
	f.contains(f.text(protocol.FileRead, files(`\w\DIR\A.TXT`)), "secret")
	f.text(protocol.FileEdit, edits(replace("DIR/A.TXT", "secret", "one"), replace("dir/a.txt", "one", "two")))
	f.wantFiles(tree{"dir/a.txt": "two"})
}

func TestShortNamesDoNotReachOwnState(t *testing.T) {
	f := newFixture(t, nil, withState, withDownloadURLs, withoutNetwork)
	short := make([]uint16, windows.MAX_LONG_PATH)
	_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(f.home), &short[0], uint32(len(short)))
	f.must(err)
	name := filepath.Base(windows.UTF16ToString(short))
	if !strings.Contains(name, "~") {
		t.Skip("this volume has no short names")
	}
	f.unreachable("apps/"+name+"/credential", protocol.Forbidden, "own state")
	f.unreachable("apps/"+name+"/new", protocol.Forbidden, "own state")
}

func TestJunctions(t *testing.T) {
	f := newFixture(t, nil, withDownloadURLs, withoutNetwork)
	outside := t.TempDir()
	f.must(os.WriteFile(filepath.Join(outside, "file"), []byte("secret"), 0o600))
	out, err := exec.Command("cmd", "/c", "mklink", "/J", f.host("junction"), outside).CombinedOutput()
	if _, missing := os.Stat(f.host("junction/file")); err != nil || missing != nil {
		t.Skipf("this system makes no junctions: %s", out)
	}
	f.unreachable("junction/file", protocol.Forbidden, "link")
	f.contains(f.text(protocol.FileSearch, object{"pattern": "secret"}), "No matches")
}

func TestHiddenFilesStayHidden(t *testing.T) {
	f := newFixture(t, tree{"a": "one"})
	name := windows.StringToUTF16Ptr(f.host("a"))
	f.must(windows.SetFileAttributes(name, windows.FILE_ATTRIBUTE_HIDDEN))
	f.text(protocol.FileEdit, edits(replace("a", "one", "two")))
	if attributes, err := windows.GetFileAttributes(name); err != nil || attributes&windows.FILE_ATTRIBUTE_HIDDEN == 0 {
		t.Errorf("attributes %#x, %v", attributes, err)
	}
}
