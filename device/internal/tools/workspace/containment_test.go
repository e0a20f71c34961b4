package workspace_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/device/internal/tools/workspace"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/tools"
)

// unreachable tries a file's path with every tool.
func (f *fixture) unreachable(path string, code protocol.Code, reason string) {
	f.Helper()
	f.refuses(protocol.FileRead, files(path), code, reason)
	f.refuses(protocol.FileSearch, object{"path": path, "pattern": "."}, code, reason)
	f.refuses(protocol.ProjectStatus, object{"path": path}, code, reason)
	f.refuses(protocol.FileEdit, edits(replace(path, "secret", "x")), code, reason)
	f.refuses(protocol.FileEdit, edits(create(path, "x")), code, reason)
	f.refuses(protocol.FileTransfer, object{"path": path}, code, reason)
	f.refuses(protocol.FileTransfer, object{"path": path, "file": object{"download_url": "https://files.example.com/x"}}, code, reason)
}

func withState(f *fixture, _ *workspace.Options) {
	f.home = f.host("apps/Holdfast State")
	f.write(tree{"apps/Holdfast State/credential": "secret", "apps/Holdfast State/relay/relay.db": "secret", "apps/notes": "plain"})
}

func TestPathsStayInTheirRoot(t *testing.T) {
	f := newFixture(t, tree{"a": "x"}, withDownloadURLs, withoutNetwork)
	outside := filepath.Join(t.TempDir(), "file")
	f.must(os.WriteFile(outside, []byte("secret"), 0o600))
	for _, path := range []string{"/w/../x", "../x", "/w/a/../../x", "/w/a\x00b"} {
		f.unreachable(path, protocol.InvalidArgument, "contains")
	}
	f.unreachable(outside, protocol.NotFound, "in no root")
	f.unreachable(f.dir+"x", protocol.NotFound, "in no root")
	f.contains(f.text(protocol.FileRead, files(f.host("a"), "a", "/w//./a")), "x\n==> /w/a (text")
	f.refuses(protocol.FileEdit, edits(remove("/w")), protocol.Forbidden, "is a root")
	f.refuses(protocol.FileEdit, edits(create("/w/p/.GIT/hooks/pre-commit", "x")), protocol.Forbidden, ".git")
}

func TestAWindowsPathMakesNoStrayFileElsewhere(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("these are ordinary paths here")
	}
	f := newFixture(t, tree{})
	for _, path := range []string{`C:\work\a.txt`, "c:/work/a.txt"} {
		f.refuses(protocol.FileEdit, edits(create(path, "x")), protocol.NotFound, "in no root")
	}
	f.refuses(protocol.FileEdit, with(edits(create(`src\a.txt`, "x")), "dir", "/w"), protocol.InvalidArgument, "backslash")
	f.text(protocol.FileEdit, edits(create(`/w/a\x2db.mount`, "x"), create("1:2", "y")))
	f.wantFiles(tree{`a\x2db.mount`: "x", "1:2": "y"})
}

func TestSeveralRootsNeedAPath(t *testing.T) {
	f := newFixture(t, tree{})
	f.settings.Roots = append(f.settings.Roots, roots.Root{Name: "other", Path: t.TempDir()})
	for _, tool := range []string{protocol.FileSearch, protocol.ProjectStatus} {
		f.refuses(tool, object{}, protocol.InvalidArgument, "give a path in one of: /w, /other")
	}
}

func TestLinks(t *testing.T) {
	f := newFixture(t, tree{"real/a": "one\n", ".git/config": "secret"}, withDownloadURLs, withoutNetwork)
	outside := t.TempDir()
	f.must(os.WriteFile(filepath.Join(outside, "file"), []byte("secret"), 0o600))
	f.symlink(outside, "absolute")
	f.symlink("../"+filepath.Base(outside), "relative")
	f.symlink("real/a", "alias")
	f.symlink(".git", "disguise")
	for _, path := range []string{"/w/absolute/file", "/w/relative/file", "/w/relative/new"} {
		f.unreachable(path, protocol.Forbidden, "link")
	}
	f.refuses(protocol.FileEdit, edits(replace("disguise/config", "secret", "x")), protocol.Forbidden, ".git")
	f.contains(f.text(protocol.FileSearch, object{"pattern": "secret"}), "No matches")

	f.text(protocol.FileEdit, edits(replace("alias", "one", "two"), replace("real/a", "two", "three")))
	f.text(protocol.FileEdit, edits(remove("alias"), remove("absolute")))
	f.wantFiles(tree{"real/a": "three\n", ".git/config": "secret"})
	if _, err := os.Stat(filepath.Join(outside, "file")); err != nil {
		t.Error("deleting a link took its target:", err)
	}
}

func TestOwnStateIsUnreachable(t *testing.T) {
	f := newFixture(t, tree{"a": "x", "data/relay.db": "secret"}, withState, withDownloadURLs, withoutNetwork,
		func(f *fixture, o *workspace.Options) { o.Private = []string{f.host("data")} })
	f.must(os.Link(filepath.Join(f.home, "credential"), f.host("hard")))
	paths := []string{"apps/Holdfast State", "apps/Holdfast State/credential", "apps/Holdfast State/relay/relay.db", "apps/Holdfast State/new/file", "hard", "data/relay.db"}
	if _, err := os.Stat(f.host("APPS")); err == nil {
		paths = append(paths, "APPS/holdfast state/CREDENTIAL")
	}
	for _, path := range paths {
		f.unreachable(path, protocol.Forbidden, "own state")
		f.refuses(protocol.FileEdit, edits(remove(path)), protocol.Forbidden, "own state")
		f.refuses(protocol.FileEdit, edits(move("a", path)), protocol.Forbidden, "own state")
	}
	f.refuses(protocol.FileEdit, edits(move("apps", "elsewhere")), protocol.Forbidden, "own state")
	f.refuses(protocol.FileEdit, edits(remove("apps")), protocol.Forbidden, "own state")
	shown := f.text(protocol.FileSearch, object{"pattern": ".", "ignored": true}) + f.text(protocol.FileSearch, object{}) +
		f.text(protocol.FileRead, files("apps", "/w")) + f.text(protocol.ProjectStatus, object{})
	f.contains(shown, "/w/apps/notes\n1:plain")
	for _, hidden := range []string{"secret", "Holdfast State", "relay.db"} {
		if strings.Contains(shown, hidden) {
			t.Errorf("%q is shown in:\n%s", hidden, shown)
		}
	}
	f.settings.Roots[0].Path = filepath.Join(f.home, "relay")
	f.unreachable("/w/relay.db", protocol.Forbidden, "own state")
}

func TestOwnStateIsUnreachableThroughLinks(t *testing.T) {
	f := newFixture(t, tree{"dotfiles/holdfast.json": "secret"}, withState, withDownloadURLs, withoutNetwork)
	f.symlink("apps/Holdfast State/relay", "shortcut")
	f.symlink("apps/Holdfast State/absent", "dangling")
	f.symlink("../../dotfiles/holdfast.json", "apps/Holdfast State/config.json")
	for _, path := range []string{"shortcut/relay.db", "shortcut/new", "dotfiles/holdfast.json"} {
		f.unreachable(path, protocol.Forbidden, "own state")
	}
	f.refuses(protocol.FileEdit, edits(move("dotfiles", "x")), protocol.Forbidden, "own state")
	f.refuses(protocol.FileEdit, edits(create("dangling/file", "x")), protocol.NotFound, "does not exist")
}

func TestPermissionsAreReadOnEveryCall(t *testing.T) {
	f := newFixture(t, tree{"a": "one"})
	held, err := f.plan(protocol.FileEdit, edits(replace("a", "one", "two")))
	f.must(err)
	f.settings.Roots = []roots.Root{{Name: "w", Path: f.dir}}
	if _, err := held.Start(t.Context()); err == nil {
		t.Error("a held edit outlived its permission")
	}
	f.refuses(protocol.FileEdit, edits(replace("a", "one", "two")), protocol.Forbidden, "read-only")
	f.refuses(protocol.FileTransfer, object{"path": "b", "file": object{"download_url": "https://files.example.com/x"}}, protocol.Forbidden, "read-only")
	f.settings.Roots = nil
	f.refuses(protocol.FileRead, files("/w/a"), protocol.Forbidden, "add-root")
	f.wantFiles(tree{"a": "one"})
}

func TestCapabilitiesFollowTheSettings(t *testing.T) {
	local, remote := newFixture(t, nil), newFixture(t, nil, withDownloadURLs)
	check := func(f *fixture, want ...protocol.Capability) {
		t.Helper()
		if got := f.Capabilities(); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	check(local, protocol.Files, protocol.FileEdits, protocol.FileTransfers)
	local.settings.Roots[0].Write, local.settings.DownloadURLs, remote.settings.Roots[0].Write = false, true, false
	check(local, protocol.Files)
	check(remote, protocol.Files, protocol.FileTransfers)
	remote.settings.Roots = nil
	check(remote)
}

func TestToolListStaysSmall(t *testing.T) {
	size := 0
	all := []protocol.Capability{protocol.Files, protocol.FileEdits, protocol.FileTransfers, protocol.System}
	for _, entry := range protocol.Standard().Only(all).Entries {
		raw, err := protocol.Marshal(tools.Tool(tools.RemoteEntry(&entry)))
		if err != nil {
			t.Fatal(err)
		}
		size += len(raw)
	}
	if t.Log(size, "bytes"); size == 0 || size > 7000 {
		t.Errorf("the workspace's tools take %d bytes", size)
	}
}

func TestJobLogsAreUnreachable(t *testing.T) {
	const log = "apps/Holdfast State/jobs/build/log"
	f := newFixture(t, tree{log: "secret"}, withState)
	f.must(os.Link(f.host(log), f.host("hard")))
	for _, path := range []string{log, "hard"} {
		f.refuses(protocol.FileRead, files(path), protocol.Forbidden, "own state")
		f.refuses(protocol.FileEdit, edits(replace(path, "secret", "x")), protocol.Forbidden, "own state")
	}
	f.contains(f.text(protocol.FileSearch, object{"pattern": "secret"}), "No matches")
}
