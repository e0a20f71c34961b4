// Package need finds the outside programs that tests drive. Only tests and
// benchmarks import it.
//
// A test that lacks a program is skipped with the reason. With
// HOLDFAST_TEST_REQUIRE=1, as in CI, it fails instead.
package need

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"testing"
)

// Program returns the absolute path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	// GitHub's Windows machines have Git's bash and sh on PATH, which are not what these tests mean.
	if runtime.GOOS == "windows" && (name == "bash" || name == "sh") {
		t.Skipf("%s is tested on Unix", name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		NoWine(t, name+" is not installed under Wine")
		Missing(t, "%s is not on PATH", name)
	}
	return path
}

// UnixProgram is Program for a test that has no meaning on Windows.
func UnixProgram(t testing.TB, name string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skipf("%s is tested on Unix", name)
	}
	return Program(t, name)
}

// NoWine skips a test of the Windows build that Wine cannot host.
func NoWine(t testing.TB, reason string) {
	t.Helper()
	if _, err := os.Stat(`Z:\proc`); err == nil && runtime.GOOS == "windows" {
		t.Skip(reason)
	}
}

// Path returns the file or folder that an environment variable names.
func Path(t testing.TB, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		Missing(t, "%s is not set", variable)
	}
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return path
}

// Missing ends a test that cannot run on this machine.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	reason := fmt.Sprintf(format, args...) + " (.ci/install provides it)"
	if os.Getenv("HOLDFAST_TEST_REQUIRE") == "1" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Python returns the interpreter itself. A version manager's shim on PATH may
// not work under the empty home folder that tests give a shell.
func Python(t testing.TB) string {
	t.Helper()
	path, err := exec.Command(Program(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		Missing(t, "python3 does not run: %v", err)
	}
	return string(path)
}

// Overlap has at least four tests run at once, unless -parallel says otherwise.
// A TestMain calls it where tests mostly wait for the programs that they drive.
func Overlap() {
	_ = flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0)))) // the flag exists in every test
}
