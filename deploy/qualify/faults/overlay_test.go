//go:build linux

package faults

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// The shipped binary has no switch for any of this. These variables work in a
// second build, in which go build -overlay replaces a few files with patched copies.
const (
	// crashAt is "POINT N": the process kills itself on passing POINT the Nth time.
	crashAt = "FAULT_CRASH_AT="
	// forgetful makes a process treat every id as new.
	forgetful = "FAULT_FORGETFUL=1"
)

const switches = `package journal

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
)

var Forgetful = os.Getenv("FAULT_FORGETFUL") != ""

var passes atomic.Int64

func CrashPoint(name string, reached bool) {
	var point string
	var count int64
	fmt.Sscan(os.Getenv("FAULT_CRASH_AT"), &point, &count)
	if reached && name == point && passes.Add(1) == count {
		fmt.Fprintln(os.Stderr, "crashing at", name)
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}
`

// Each patch puts text in front of an anchor, which must occur exactly once.
var patches = []struct{ file, text, anchor string }{
	{"relay/internal/broker/submit.go", `journal.CrashPoint("admitted", true);`, "b.dispatch(decided.device"},
	{"relay/internal/broker/reconcile.go", `journal.CrashPoint("reported", report.Outcome.Status.Final());`, "var changed bool"},
	{"relay/internal/broker/reconcile.go", `journal.CrashPoint("committed", changed);`, "if changed {\n"},
	{"relay/internal/broker/submit.go", "found = found && !journal.Forgetful;", "if found {\n\t\treturn b.repeat("},
	{"journal/journal.go", "found = found && !Forgetful;", "if found {\n\t\treturn known, known.Judge("},
}

var patched struct {
	sync.Mutex
	binary string
}

func patchedBinary(t *testing.T) string {
	t.Helper()
	patched.Lock()
	defer patched.Unlock()
	if patched.binary == "" {
		patched.binary = rig.Build(t, "linux", ".", "-overlay", writeOverlay(t))
	}
	return patched.binary
}

func writeOverlay(t *testing.T) string {
	root, dir := rig.Root(t), t.TempDir()
	sources := map[string]string{"journal/switches.go": switches}
	for _, patch := range patches {
		if sources[patch.file] == "" {
			source, err := os.ReadFile(filepath.Join(root, patch.file))
			rig.Must(t, err)
			sources[patch.file] = string(source)
		}
		if count := strings.Count(sources[patch.file], patch.anchor); count != 1 {
			t.Fatalf("%s has %q %d times, not once. Move the patch to where that step now is", patch.file, patch.anchor, count)
		}
		sources[patch.file] = strings.Replace(sources[patch.file], patch.anchor, patch.text+patch.anchor, 1)
	}
	replace := map[string]string{}
	for file, source := range sources {
		copied := filepath.Join(dir, strings.ReplaceAll(file, "/", "-"))
		rig.Must(t, os.WriteFile(copied, []byte(source), 0o600))
		replace[filepath.Join(root, file)] = copied
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	rig.Must(t, err)
	path := filepath.Join(dir, "overlay.json")
	rig.Must(t, os.WriteFile(path, overlay, 0o600))
	return path
}
