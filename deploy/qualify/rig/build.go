// Package rig runs the built binary as separate processes on loopback, for
// end-to-end tests and benchmarks. GitHub is the only fake.
//
//	relay := rig.StartRelay(t)
//	machine := rig.NewMachine(t)
//	machine.Pair(relay, "laptop")
//	machine.StartDevice()
//	view := relay.Client().Run("echo hi")
//
// Everything started ends with its test. A package that uses the rig calls
// [Main] from TestMain.
package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

var builds struct {
	sync.Mutex
	dir  string
	done map[string]string
}

// Main runs a package's tests and removes what they built.
func Main(m *testing.M) {
	code := m.Run()
	RemoveBuilds()
	os.Exit(code)
}

// RemoveBuilds deletes what Build made, once nothing more will be started.
func RemoveBuilds() { _ = os.RemoveAll(builds.dir) }

// Binary returns holdfast, built for this machine.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, runtime.GOOS, ".")
}

// Build compiles a main package, given relative to the module's root, once for
// all tests. flags go to go build.
func Build(t testing.TB, goos, pkg string, flags ...string) string {
	t.Helper()
	// Under Wine there is no go command, so .ci/run has built the binary beforehand.
	if built := os.Getenv("HOLDFAST_TEST_BINARY"); built != "" && goos == runtime.GOOS && pkg == "." && len(flags) == 0 {
		return built
	}
	builds.Lock()
	defer builds.Unlock()
	key := fmt.Sprint(goos, pkg, flags)
	if path, built := builds.done[key]; built {
		return path
	}
	root := Root(t)
	if builds.dir == "" {
		dir, err := os.MkdirTemp("", "holdfast-rig-")
		Must(t, err)
		builds.dir, builds.done = dir, map[string]string{}
		dependOnSources(t, root)
	}
	name := filepath.Base(pkg)
	if pkg == "." {
		name = "holdfast"
	}
	if goos == "windows" {
		name += ".exe"
	}
	path := filepath.Join(builds.dir, fmt.Sprint(len(builds.done)), name)
	cmd := exec.Command("go", append(append([]string{"build", "-o", path}, flags...), pkg)...)
	cmd.Dir, cmd.Env = root, append(os.Environ(), "GOOS="+goos, "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("build %s for %s: %v\n%s", pkg, goos, err, output)
	}
	builds.done[key] = path
	return path
}

// Root returns the module's folder.
func Root(t testing.TB) string {
	t.Helper()
	output, err := exec.Command(need.Program(t, "go"), "env", "GOMOD").Output()
	Must(t, err)
	return filepath.Dir(strings.TrimSpace(string(output)))
}

// dependOnSources lists every folder of the module. go test notes what a test
// reads, so a cached pass never outlives a change to the binary.
func dependOnSources(t testing.TB, root string) {
	Must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	}))
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
