//go:build unix

package launcher

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/holdfast/holdfast/deploy/need"
)

// detach keeps a launcher away from the terminal that the tests run in.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// pipe runs "curl URL | shell", and returns its output and how it ended.
func (f *fixture) pipe(url, shell string) (string, error) {
	need.Program(f.t, "curl")
	out, err := f.command("sh", "-c", `curl -fsS "$0" | "$1"`, url, need.Program(f.t, shell)).CombinedOutput()
	return string(out), err
}

func (f *fixture) mustPipe(url, shell string) string {
	f.t.Helper()
	out, err := f.pipe(url, shell)
	if err != nil {
		f.t.Fatalf("%v\n%s", err, out)
	}
	return out
}

func TestStartInShell(t *testing.T) {
	for _, shell := range []string{"sh", "bash", "zsh"} {
		for _, c := range startCases {
			t.Run(shell+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, runtime.GOOS, c.change)
				out, err := f.pipe(f.url+"/start.sh", shell)
				if (err != nil) != (c.failure != "") {
					t.Errorf("ended with %v\n%s", err, out)
				}
				wantText(t, fmt.Sprint(out, err), c.failure)
				f.wantCalls(c.calls...)
			})
		}
	}
}

func TestStartWithOnlyWget(t *testing.T) {
	t.Parallel()
	f := newFixture(t, runtime.GOOS, nil)
	bin := t.TempDir()
	for _, name := range []string{"wget", "shasum", "uname", "sed", "mktemp", "chmod", "rm"} {
		must(t, os.Symlink(need.Program(t, name), filepath.Join(bin, name)))
	}
	f.env = []string{"PATH=" + bin}
	if out, err := f.command("sh", "-c", `wget -qO- "$0" | /bin/sh`, f.url+"/start.sh").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	f.wantCalls(startCases[0].calls...)
}

func TestAShellScriptCutShortDoesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, runtime.GOOS, nil)
	script := strings.TrimSpace(get(f.mux, "/start.sh").Body.String())
	cmd := f.command(need.Program(t, "sh"))
	cmd.Stdin = strings.NewReader(script[:len(script)-1])
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(strings.ToLower(string(out)), "syntax error") {
		t.Errorf("ended with %v\n%s", err, out)
	}
	f.wantCalls()
}

func TestAReleasesShellLauncherAsksForTheRelay(t *testing.T) {
	t.Parallel()
	f := newFixture(t, runtime.GOOS, nil)
	url := f.publish(StartShell)
	out, _ := f.pipe(url, "sh")
	wantText(t, out, "HOLDFAST_URL=")
	f.wantCalls()

	f.env = []string{"HOLDFAST_URL=https://relay.example"}
	f.mustPipe(url, "sh")
	f.wantCalls("version", "pair https://relay.example (temporary)", "device (temporary)")
}

func TestSettingsStayTextInShell(t *testing.T) {
	t.Parallel()
	f := newFixture(t, runtime.GOOS, nil)
	const relay = `https://it's.example/$(false)'@MODE@'\"`
	need.Program(t, "curl")
	cmd := f.command("sh")
	cmd.Stdin = strings.NewReader(StartShell.Render(Settings{Relay: relay, Downloads: f.url + "/download", Manifest: f.manifest}))
	must(t, cmd.Run())
	f.wantCalls("version", "pair "+relay+" (temporary)", "device (temporary)")
}

func TestInstallInShell(t *testing.T) {
	for _, login := range []string{"sh", "bash", "zsh"} {
		t.Run(login, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, runtime.GOOS, nil)
			f.env = []string{"SHELL=" + need.Program(t, login)}
			f.mustPipe(f.url+"/install.sh", "sh")
			f.wantCalls("version", "pair URL")
			f.mustPipe(f.publish(InstallShell), "sh")
			f.wantCalls("version")

			flags := "-lic"
			if login == "bash" && runtime.GOOS == "linux" {
				flags = "-ic" // as its terminals start it
			}
			out, err := f.command(login, flags, `command -v holdfast; echo "$PATH"`).Output()
			must(t, err)
			bin := filepath.Join(f.home, ".local/bin")
			wantText(t, string(out), "holdfast")
			if n := strings.Count(string(out), bin+":"); n != 1 {
				t.Errorf("after two installs the folder is on PATH %d times:\n%s", n, out)
			}
			if got := names(t, bin); !slices.Equal(got, []string{"holdfast"}) {
				t.Errorf("the folder holds %v", got)
			}
		})
	}
}

func TestInstallInShellUpgradesARunningCopy(t *testing.T) {
	t.Parallel()
	target := t.TempDir()
	installed := filepath.Join(target, "holdfast")
	old := newFixture(t, runtime.GOOS, nil)
	old.env = []string{"HOLDFAST_INSTALL_DIR=" + target}
	old.mustPipe(old.url+"/install.sh", "sh")

	holding := make(chan struct{})
	old.mux.HandleFunc("/hold", func(_ http.ResponseWriter, r *http.Request) {
		close(holding)
		<-r.Context().Done()
	})
	running := old.command(installed, "hold", old.url+"/hold")
	must(t, running.Start())
	t.Cleanup(func() { _ = running.Wait() }) // killed as the test ends
	<-holding

	spoilt := newFixture(t, runtime.GOOS, tamper)
	spoilt.env = old.env
	out, _ := spoilt.pipe(spoilt.url+"/install.sh", "sh")
	wantText(t, out, "Nothing was run")
	wantFile(t, installed, standin(t, runtime.GOOS))

	newer := append(standin(t, runtime.GOOS), "newer"...)
	next := newFixture(t, runtime.GOOS, func(f *fixture) { f.offer("holdfast", newer) })
	next.env = old.env
	next.mustPipe(next.url+"/install.sh", "sh")
	wantFile(t, installed, newer)
}

// TestConsoleAndCtrlC types the one-line commands into interactive shells.
func TestConsoleAndCtrlC(t *testing.T) {
	for name, c := range map[string]struct {
		shell []string
		line  string
	}{
		"sh":   {[]string{"sh", "-i"}, "curl -fsS %s/start.sh | sh"},
		"bash": {[]string{"bash", "--norc", "-i"}, "curl -fsS %s/start.sh | bash"},
		"pwsh": {[]string{"pwsh", "-NoProfile", "-NoExit", "-Command", "function prompt { 'READY> ' }"}, "irm %s/start.ps1 | iex"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			need.Program(t, "curl")
			need.Program(t, c.shell[0])
			f := newFixture(t, runtime.GOOS, nil)
			f.env = []string{"STANDIN_CONSOLE=1", "PS1=READY> ", "TERM=xterm"}
			cmd := f.command(c.shell...)
			terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 200})
			must(t, err)
			defer terminal.Close()

			for _, step := range [][2]string{
				{"", "READY>"},
				{fmt.Sprintf(c.line, f.url) + "\r", "console ready"},
				{"sessions\r", "console read <sessions>"},
				{"\x03", "READY>"},
			} {
				fmt.Fprint(terminal, step[0])
				expect(t, terminal, step[1])
			}
			f.wantCalls(append(slices.Clone(startCases[0].calls), "shut down")...)
			must(t, cmd.Process.Kill())
			terminal.Close()
			_ = cmd.Wait() // reports the kill
		})
	}
}

// expect reads until text appears, answering PowerShell's cursor queries.
func expect(t *testing.T, terminal *os.File, text string) {
	t.Helper()
	var seen []byte
	for next := make([]byte, 1); !bytes.HasSuffix(seen, []byte(text)); {
		if _, err := terminal.Read(next); err != nil {
			t.Fatalf("waiting for %q: %v\n%q", text, err, seen)
		}
		seen = append(seen, next...)
		if bytes.HasSuffix(seen, []byte("\x1b[6n")) {
			fmt.Fprint(terminal, "\x1b[1;1R")
		}
	}
}
