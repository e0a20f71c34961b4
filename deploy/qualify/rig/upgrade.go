package rig

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/holdfast/holdfast/protocol/build"
)

// CopyProgram copies a program over whatever is at path, and appends suffix, which
// changes its digest and nothing else. A child process writes it, so that no fork
// of this one holds it open when it is run.
func CopyProgram(t testing.TB, program, path, suffix string) {
	t.Helper()
	const script = `{ cat "$1" && printf %s "$3"; } >"$2.copy" && chmod 755 "$2.copy" && mv "$2.copy" "$2"`
	Succeed(t, exec.Command("sh", "-c", script, "sh", program, path, suffix))
}

// Install gives the machine a copy of its program, which an upgrade may replace,
// and returns its path. The builds themselves are shared by all tests.
func (m *Machine) Install() string {
	m.t.Helper()
	last := len(m.Program) - 1
	path := filepath.Join(m.t.TempDir(), filepath.Base(m.Program[last]))
	CopyProgram(m.t, m.Program[last], path, "")
	m.Program[last] = path
	// Clean-ups run last first, and this one needs the copy.
	m.t.Cleanup(m.stopHolder)
	return path
}

// Offer has the relay serve a program under a binary's name, from its next Start.
// It returns the served copy.
func (r *Relay) Offer(program, name, version string) string {
	r.t.Helper()
	dir := r.t.TempDir()
	path := filepath.Join(dir, name)
	CopyProgram(r.t, program, path, "")
	digest, err := build.Digest(path)
	Must(r.t, err)
	manifest, err := json.Marshal(build.Manifest{Version: version, Commit: build.UnknownCommit, Binaries: map[string]string{name: digest}})
	Must(r.t, err)
	Must(r.t, os.WriteFile(filepath.Join(dir, build.ManifestFile), manifest, 0o600))
	r.Env = append(r.Env, "HOLDFAST_BINARIES="+dir)
	return path
}
