package workspace_test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/tools/workspace"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
)

// object is a JSON object in a call's arguments.
type object = map[string]any

// tree maps slash-separated paths to contents.
type tree map[string]string

// fixture is a workspace whose one root, /w, is writable.
type fixture struct {
	testing.TB
	*workspace.Workspace
	dir, home string
	settings  workspace.Settings
}

func newFixture(t testing.TB, files tree, adjust ...func(*fixture, *workspace.Options)) *fixture {
	f := &fixture{TB: t, dir: t.TempDir(), home: t.TempDir()}
	f.settings = workspace.Settings{Roots: []roots.Root{{Name: "w", Path: f.dir, Write: true}}}
	options := workspace.Options{Settings: func() workspace.Settings { return f.settings }}
	for _, change := range adjust {
		change(f, &options)
	}
	options.Home = f.home
	f.Workspace = workspace.New(options)
	f.write(files)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) host(rel string) string { return filepath.Join(f.dir, rel) }

func (f *fixture) write(files tree) {
	f.Helper()
	for rel, content := range files {
		f.must(os.MkdirAll(filepath.Dir(f.host(rel)), 0o777))
		f.must(os.WriteFile(f.host(rel), []byte(content), 0o666))
	}
}

func (f *fixture) symlink(target, rel string) {
	f.Helper()
	err := os.Symlink(filepath.FromSlash(target), f.host(rel))
	if _, missing := os.Lstat(f.host(rel)); err != nil || missing != nil {
		f.Skipf("this system makes no symbolic links: %v", err)
	}
}

// snapshot returns the root's files, and its empty folders with a final slash.
func (f *fixture) snapshot() tree {
	files := tree{}
	root := os.DirFS(f.dir)
	f.must(fs.WalkDir(root, ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type().IsRegular() {
			raw, _ := fs.ReadFile(root, rel)
			files[rel] = string(raw)
		} else if inside, err := fs.ReadDir(root, rel); err == nil && len(inside) == 0 && rel != "." {
			files[rel+"/"] = ""
		}
		return err
	}))
	return files
}

func (f *fixture) wantFiles(want tree) {
	f.Helper()
	if got := f.snapshot(); !maps.Equal(got, want) {
		f.Fatalf("the root holds\n%q, want\n%q", got, want)
	}
}

// plan checks the arguments against the catalogue, as the executor does.
func (f *fixture) plan(tool string, args object) (action.Plan, error) {
	raw, err := json.Marshal(args)
	f.must(err)
	parsed, err := protocol.ParseArguments(raw)
	f.must(err)
	checked, err := parsed.Check(tool, protocol.Standard().Lookup(tool).Fields)
	if err != nil {
		return action.Plan{}, err
	}
	return f.Handlers()[tool](action.Call{Operation: protocol.Operation{Action: tool, Args: checked.JSON()}})
}

func (f *fixture) try(tool string, args object) (*protocol.Result, error) {
	plan, err := f.plan(tool, args)
	if err != nil {
		return nil, err
	}
	wait, err := plan.Start(f.Context())
	if err != nil {
		return nil, err
	}
	return wait(f.Context())
}

// call returns the structured result of a call that must succeed.
func call[T any](f *fixture, tool string, args object) (data T) {
	f.Helper()
	result, err := f.try(tool, args)
	f.must(err)
	f.must(json.Unmarshal(result.Data, &data))
	return data
}

// text returns the text of a call that must succeed.
func (f *fixture) text(tool string, args object) string {
	f.Helper()
	result, err := f.try(tool, args)
	f.must(err)
	return result.Content[0].Text
}

// refuses checks that a call fails, with a reason, and changes nothing.
func (f *fixture) refuses(tool string, args object, code protocol.Code, reason string) {
	f.Helper()
	before := f.snapshot()
	_, err := f.try(tool, args)
	if got := protocol.AsError(err); got == nil || got.Code != code || !strings.Contains(got.Message, reason) {
		f.Errorf("%s %v gave %v, want %s with %q", tool, args, got, code, reason)
	}
	f.wantFiles(before)
}

func (f *fixture) contains(got string, wants ...string) {
	f.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			f.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func files(paths ...string) object {
	var list []object
	for _, path := range paths {
		list = append(list, object{"path": path})
	}
	return object{"files": list}
}

func edits(list ...object) object { return object{"edits": list} }

func replace(path, old, replacement string) object {
	return object{"op": "replace", "path": path, "old": old, "new": replacement}
}

func create(path, content string) object {
	return object{"op": "create", "path": path, "content": content}
}
func move(path, to string) object { return object{"op": "move", "path": path, "to": to} }
func remove(path string) object   { return object{"op": "delete", "path": path} }

func with(o object, key string, value any) object {
	o[key] = value
	return o
}
