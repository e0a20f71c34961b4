package launcher

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/protocol/build"
)

const standinCommit = "c0ffee"

var standins struct {
	sync.Mutex
	dir string
}

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer func() { os.RemoveAll(standins.dir) }()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// standin returns testdata/standin, built once for each system.
func standin(t *testing.T, goos string) []byte {
	t.Helper()
	need.Program(t, "go")
	standins.Lock()
	defer standins.Unlock()
	var err error
	if standins.dir == "" {
		standins.dir, err = os.MkdirTemp("", "standin")
		must(t, err)
	}
	path := filepath.Join(standins.dir, goos+".exe")
	if _, err := os.Stat(path); err != nil {
		cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./testdata/standin")
		cmd.Env = append(os.Environ(), "GOOS="+goos, "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("build the stand-in: %v\n%s", err, out)
		}
	}
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// A fixture is a relay that serves the stand-in, and a machine to launch it on.
type fixture struct {
	t        *testing.T
	goos     string
	url      string
	mux      *http.ServeMux
	binaries string
	manifest build.Manifest
	home     string
	temp     string
	log      string
	env      []string
}

// newFixture lets change spoil the binaries or their manifest before the relay starts.
func newFixture(t *testing.T, goos string, change func(*fixture)) *fixture {
	t.Helper()
	root := t.TempDir()
	f := &fixture{
		t: t, goos: goos, mux: http.NewServeMux(), binaries: t.TempDir(),
		manifest: build.Manifest{Commit: standinCommit, Binaries: map[string]string{}},
		home:     filepath.Join(root, "O'Brien [é] $x"),
		temp:     filepath.Join(root, "O'Brien [é] $x temp"),
		log:      filepath.Join(root, "calls"),
	}
	must(t, os.Mkdir(f.home, 0o700))
	must(t, os.Mkdir(f.temp, 0o700))
	f.offer("holdfast", standin(t, goos))
	if change != nil {
		change(f)
	}
	text, err := json.Marshal(f.manifest)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(f.binaries, build.ManifestFile), text, 0o600))

	relay := httptest.NewServer(f.mux)
	t.Cleanup(relay.Close)
	f.url = relay.URL
	server, err := New(Config{URL: f.url + "/", Dir: f.binaries})
	must(t, err)
	server.Register(f.mux)
	return f
}

func (f *fixture) binary(program string) string {
	return filepath.Join(f.binaries, build.BinaryName(program, f.goos, runtime.GOARCH))
}

func (f *fixture) offer(program string, data []byte) {
	path := f.binary(program)
	must(f.t, os.WriteFile(path, data, 0o600))
	digest, err := build.Digest(path)
	must(f.t, err)
	f.manifest.Binaries[filepath.Base(path)] = digest
}

// publish serves a launcher as a release has it, with no relay, and returns its URL.
func (f *fixture) publish(script Script) string {
	text := script.Render(Settings{Downloads: f.url + "/download/", Manifest: f.manifest})
	f.mux.HandleFunc("/release/"+string(script), func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Write([]byte(text))
	})
	return f.url + "/release/" + string(script)
}

func (f *fixture) command(argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(f.t.Context(), 3*time.Minute)
	f.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.WaitDelay = time.Second
	cmd.Env = slices.Concat(os.Environ(), []string{
		"STANDIN_LOG=" + f.log,
		"HOLDFAST_URL=", "HOLDFAST_INSTALL_DIR=", "ZDOTDIR=" + f.home, "NO_COLOR=1",
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DOTNET_EnableDiagnostics=0",
	}, f.env)
	if f.goos != "windows" { // Debian's Wine aborts when TMPDIR is set
		cmd.Env = append(cmd.Env, "HOME="+f.home, "TMPDIR="+f.temp)
	}
	detach(cmd)
	return cmd
}

// wantCalls checks what the stand-in was asked to do since the last check, and
// that nothing temporary is left.
func (f *fixture) wantCalls(want ...string) {
	f.t.Helper()
	text, _ := os.ReadFile(f.log) // missing if it never ran
	os.Remove(f.log)
	got := strings.ReplaceAll(strings.TrimSpace(string(text)), f.url, "URL")
	if got != strings.Join(want, "\n") {
		f.t.Errorf("the program was called with\n%s\nwant\n%s", got, strings.Join(want, "\n"))
	}
	if left := names(f.t, f.temp); slices.ContainsFunc(left, func(name string) bool { return strings.Contains(name, "holdfast") }) {
		f.t.Errorf("left in the temporary folder: %v", left)
	}
}

func names(t *testing.T, dir string) []string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}

// tamper changes the binary after its digest was taken. It would still run.
func tamper(f *fixture) {
	must(f.t, os.WriteFile(f.binary("holdfast"), append(standin(f.t, f.goos), 0), 0o600))
}

// startCases hold for start.sh and start.ps1 alike.
var startCases = []struct {
	name    string
	change  func(*fixture)
	calls   []string
	failure string
}{
	{"pairs and runs", nil, []string{"version", "pair URL (temporary)", "device (temporary)"}, ""},
	{"wrong digest", tamper, nil, "Nothing was run"},
	{"wrong commit", func(f *fixture) { f.manifest.Commit = "c0ffe" }, []string{"version"}, "xpected commit c0ffe,"},
	{
		"pairing fails", func(f *fixture) { f.env = append(f.env, "STANDIN_FAIL=pair") },
		[]string{"version", "pair URL (temporary)"}, " 3",
	},
	{"another platform", func(f *fixture) {
		clear(f.manifest.Binaries)
		f.offer("holdfast-desktop", nil)
	}, nil, "HOLDFAST_BINARIES"},
}

func wantFile(t *testing.T, path string, want []byte) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("%s is not the binary it should be", path)
	}
}
