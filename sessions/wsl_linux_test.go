package sessions

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/sessions/internal/pty/ptytest"
)

// Here the stand-in runs real shells, so the Linux side of WSL really executes.
func newWSLManager(t *testing.T, shell string) (m *Manager, home string) {
	t.Helper()
	need.Program(t, shell)
	home = filepath.Join(installWSL(t), "home", "kali")
	must(t, os.MkdirAll(filepath.Join(home, "my work"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, "."+shell+"rc"), []byte("alias greet='echo hello'\n"), 0o600))
	m, err := NewManager(Config{Profiles: map[string]Profile{
		"wsl":     {WSL: &WSL{Distribution: "kali-linux"}, Command: shell},
		"missing": {WSL: &WSL{}, Command: "no-such-shell"},
	}, DefaultProfile: "wsl"})
	must(t, err)
	m.painted = true // as behind ConPTY
	t.Cleanup(func() { must(t, m.Shutdown(context.WithoutCancel(t.Context()))) })
	return m, home
}

func TestWSLShellIsIntegrated(t *testing.T) {
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			m, home := newWSLManager(t, shell)
			r := openIn(t, m, home)
			r.check("greet", "hello\n", 0)
			r.check("kept=日; cd 'my work'; sh -c 'exit 3'", "", 3)
			v := r.run(`echo "$kept ${#kept} $WSL_DISTRO_NAME"; env | grep HOLDFAST_`)
			r.is(v, "日 1 kali-linux\nHOLDFAST_SESSION="+r.ID()+"\n", 0)
			if want := filepath.Join(home, "my work"); v.Cwd != want {
				t.Errorf("the folder is %q, want %q", v.Cwd, want)
			}
			r.start(`printf 'Well? '; read -rs p; echo ${#p}`) // only the terminal's modes tell
			r.shows(r.until(StateSecret), StateSecret, "Well?")
			r.send("abcd\r")
			r.has(r.until(StateIdle), "4\n", 0)
		})
	}
}

func TestWSLStartsTheUsersLoginShell(t *testing.T) {
	zsh := need.Program(t, "zsh")
	for usersShell, want := range map[string]string{zsh: "zprofile", "/bin/bash": "profile", "/bin/sh": "profile", "/gone/zsh": "profile"} {
		m, home := newWSLManager(t, "bash")
		must(t, os.Symlink(usersShell, filepath.Join(home, ".shell")))
		for _, file := range []string{"profile", "zprofile"} {
			must(t, os.WriteFile(filepath.Join(home, "."+file), []byte("PATH=/"+file+":$PATH\n"), 0o600))
		}
		must(t, os.WriteFile(filepath.Join(home, ".zshrc"), nil, 0o600))
		must(t, m.Reconfigure(Config{Profiles: wslProfiles([]string{"kali-linux"})}))
		openIn(t, m, home).check(`echo "${PATH%%:*}"`, "/"+want+"\n", 0)
	}
}

// macOS takes the same branch.
func TestShellsDiscoveredInsideWSLAreLoginShells(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("WSL_DISTRO_NAME", "Ubuntu")
	for _, file := range []string{".profile", ".zprofile", ".zshrc"} {
		must(t, os.WriteFile(filepath.Join(home, file), []byte("export FROM=${FROM-"+file+"}\n"), 0o600))
	}
	for shell, want := range map[string]string{"bash": ".profile\n", "zsh": ".zprofile\n", "pwsh": ".profile\n"} {
		need.Program(t, shell)
		m, err := NewManager(Config{Profiles: Discover(), DefaultProfile: shell})
		must(t, err)
		t.Cleanup(func() { must(t, m.Shutdown(context.WithoutCancel(t.Context()))) })
		openIn(t, m, home).check("/usr/bin/printenv FROM", want, 0)
	}
}

// The daemon has left wsl.exe's own process tree, so only the guard can find it.
func TestWSLCloseEndsTheLinuxSide(t *testing.T) {
	need.Program(t, "setsid")
	m, home := newWSLManager(t, "bash")
	r := openIn(t, m, home)
	pid := strings.TrimSpace(r.run(`(env -i setsid sh -c 'trap "" HUP TERM; echo $$; exec sleep 300 >&-' &) | cat`).Output)
	isRunning := func() bool {
		line, _ := os.ReadFile("/proc/" + pid + "/cmdline") // empty for a zombie
		return strings.Contains(string(line), "sleep")
	}
	ptytest.Eventually(t, "daemon "+pid+" sleeps", isRunning)
	must(t, m.Shutdown(t.Context()))
	if isRunning() {
		t.Errorf("daemon %s survived", pid)
	}
}

func TestWSLThatHangsCanBeGivenUp(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	must(t, os.WriteFile(filepath.Join(dir, "wsl.exe"), []byte("#!/bin/sh\nexec sleep 300\n"), 0o700))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := launch(ctx, launchRequest{profile: Profile{WSL: &WSL{}}}, nil)
	refused(t, err, context.DeadlineExceeded, "WSL to start")
}

func TestWSLChecksFolderAndShellFirst(t *testing.T) {
	m, home := newWSLManager(t, "bash")
	_, err := m.Open(t.Context(), "", OpenOptions{Cwd: "~/$(touch run)"})
	refused(t, err, ErrInvalidArgument, "does not exist")
	if _, err := os.Stat(filepath.Join(home, "run")); !errors.Is(err, os.ErrNotExist) {
		t.Error("a folder's name ran as a command")
	}
	if _, err := m.Open(t.Context(), "missing", OpenOptions{}); err == nil || !strings.Contains(err.Error(), "not found in the distribution") {
		t.Errorf("got %v", err)
	}
	v, err := m.Run(t.Context(), "pwd", RunOptions{OpenOptions: OpenOptions{Cwd: "my work"}}, longWait)
	if want := filepath.Join(home, "my work") + "\n"; err != nil || v.Output != want {
		t.Errorf("got %+v and %v, want %q", v, err, want)
	}
}

func TestWSLShellIsIdleOnlyWithoutLinuxProcesses(t *testing.T) {
	m, home := newWSLManager(t, "bash")
	r := openIn(t, m, home)
	if r.run("sleep 1000 &"); r.CloseIfIdle() {
		t.Fatal("it was closed with a background job")
	}
	if r.run("kill %1; wait"); !r.CloseIfIdle() {
		t.Fatal("it was not closed")
	}
}
