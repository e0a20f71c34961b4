package sessions

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
)

func TestMain(m *testing.M) {
	need.Overlap()
	m.Run()
}

// patience is how long a test waits for what should happen at once.
const patience = 60 * time.Second

// sleeper prints "started" once Ctrl-C is sure to reach it. A shell can lose one
// that comes while it starts a program.
const sleeper = "sh -c 'echo started; exec sleep 100'"

var longWait = Wait{Timeout: patience}

// rig is a session under test, with a home folder of its own.
type rig struct {
	*Session
	t    testing.TB
	home string
}

// newManager returns a manager whose only profile is the shell, and its home,
// which holds the given files.
func newManager(t testing.TB, shell string, files map[string]string) (*Manager, string) {
	t.Helper()
	if runtime.GOOS == "windows" && shell != "pwsh" && shell != "powershell" {
		t.Skipf("%s is tested on Unix", shell)
	}
	need.NoWine(t, "Wine's console cannot render; see the tests for Windows")
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, content := range withStartupFiles(t, shell, files) {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
	}
	if shell == "fish" { // or it starts a scan of the manual
		must(t, os.MkdirAll(filepath.Join(home, ".data/fish/generated_completions"), 0o700))
	}
	env := map[string]string{"HOME": home, "POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
	for _, name := range []string{"CONFIG", "DATA", "CACHE"} {
		env["XDG_"+name+"_HOME"] = filepath.Join(home, "."+strings.ToLower(name))
	}
	m, err := NewManager(Config{Machine: "testbox", Profiles: map[string]Profile{
		shell: {Command: need.Program(t, shell), Cwd: home, Env: env},
	}})
	must(t, err)
	behindConsole(t, m, *suiteConsole, true)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		must(t, m.Shutdown(ctx))
	})
	return m, home
}

func open(t testing.TB, shell string, files map[string]string) rig {
	t.Helper()
	m, home := newManager(t, shell, files)
	return openIn(t, m, home)
}

func openIn(t testing.TB, m *Manager, home string) rig {
	t.Helper()
	s, err := m.Open(t.Context(), "", OpenOptions{})
	must(t, err)
	r := rig{s, t, home}
	r.until(StateIdle)
	return r
}

// eachShell runs a test in parallel in each of the shells.
func eachShell(t *testing.T, shells string, test func(t *testing.T, r rig)) {
	t.Helper()
	t.Parallel()
	for shell := range strings.FieldsSeq(shells) {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			test(t, open(t, shell, nil))
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t testing.TB, err, kind error, says string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), says) {
		t.Fatalf("got the error %v, want %v saying %q", err, kind, says)
	}
}

func (r rig) view(v View, err error) View {
	r.t.Helper()
	must(r.t, err)
	return v
}

func (r rig) run(command string) View {
	r.t.Helper()
	return r.view(r.Run(r.t.Context(), command, longWait))
}

func (r rig) start(command string) *Operation {
	r.t.Helper()
	op, err := r.StartRun(command, longWait)
	must(r.t, err)
	return op
}

// send types, and returns at a pause, which on a busy machine can come before any
// effect of the typing. To check that effect, use sendFor or until.
func (r rig) send(data string, keys ...string) View {
	r.t.Helper()
	return r.view(r.Input(r.t.Context(), Input{Data: data, Keys: keys}, longWait))
}

// sendFor types, and waits for a pattern, the command's end or a question.
func (r rig) sendFor(pattern, data string, keys ...string) View {
	r.t.Helper()
	v := r.view(r.Input(r.t.Context(), Input{Data: data, Keys: keys}, Wait{Timeout: patience, For: pattern}))
	if strings.Contains(v.Hint, "before the pattern matched") {
		r.t.Fatalf("%q never came: %+v\n%s", pattern, v, r.dump())
	}
	return v
}

// until waits for a state, and returns the latest command's output.
func (r rig) until(state State) View {
	r.t.Helper()
	deadline := time.Now().Add(patience)
	r.mu.Lock()
	for r.state != state && r.state != StateExited && time.Now().Before(deadline) {
		r.sleepLocked(r.t.Context(), r.changed.next(), time.Until(deadline))
	}
	r.mu.Unlock()
	v := r.view(r.Read(r.t.Context(), ReadOptions{}, Wait{}))
	if v.State != state {
		r.t.Fatalf("the state is %s, want %s\n%s", v.State, state, r.dump())
	}
	return v
}

func (r rig) dump() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.ReplaceAll(string(r.log.Bytes(max(0, r.log.End()-1500), r.log.End())), "\x1b", "␛")
}

// is checks a finished command's output and code.
func (r rig) is(v View, output string, code int) {
	r.t.Helper()
	if asPainted(v.Output) != asPainted(output) {
		r.t.Fatalf("the output is %.600q, want %.600q (%s)\n%s", v.Output, output, v.State, r.dump())
	}
	r.has(v, "", code)
}

// has checks part of a finished command's output, and its code.
func (r rig) has(v View, part string, code int) {
	r.t.Helper()
	if v.State != StateIdle || v.ExitCode == nil || *v.ExitCode != code || !strings.Contains(v.Output, part) {
		got := -1
		if v.ExitCode != nil {
			got = *v.ExitCode
		}
		r.t.Fatalf("got %s, code %d and %.600q; want idle, code %d and %q\n%s", v.State, got, v.Output, code, part, r.dump())
	}
}

// shows checks an unfinished command's state, and part of its output or screen.
func (r rig) shows(v View, state State, part string) {
	r.t.Helper()
	if v.State != state || v.ExitCode != nil || v.Hint == "" || !strings.Contains(v.Output+v.Screen, part) {
		r.t.Fatalf("got %+v; want %s with %q, a hint and no code\n%s", v, state, part, r.dump())
	}
}

// goesOn is shows, for a command that may or may not have been seen to ask yet.
func (r rig) goesOn(v View, part string) {
	r.t.Helper()
	if v.State != StateInput {
		r.shows(v, StateRunning, part)
		return
	}
	r.shows(v, StateInput, part)
}

// check runs a command, and checks its output and code.
func (r rig) check(command, output string, code int) {
	r.t.Helper()
	r.is(r.run(command), output, code)
}

// settle waits until the session has been quiet for a moment.
func (r rig) settle() {
	r.mu.Lock()
	op := r.operationLocked(terms{timeout: patience})
	op.settle = quietTime
	r.mu.Unlock()
	op.Wait(r.t.Context())
}

// touch makes a file in the home folder, which a command may be waiting for.
func (r rig) touch(name string) {
	r.t.Helper()
	must(r.t, os.WriteFile(filepath.Join(r.home, name), nil, 0o600))
}

func (r rig) secret(value string) {
	r.t.Helper()
	q, err := r.Question()
	must(r.t, err)
	must(r.t, r.WriteSecret(q, []byte(value)))
}
