//go:build linux || darwin

package pty

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/sessions/internal/proc"
	"github.com/holdfast/holdfast/sessions/internal/pty/ptytest"
)

func detach(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func script(text string) Spec {
	return Spec{Path: "/bin/sh", Args: []string{"-c", text}, Env: []string{"PATH=" + os.Getenv("PATH")}, Cols: 80, Rows: 24}
}

func TestCloseEndsEveryKindOfDescendant(t *testing.T) {
	t.Parallel()
	const child = `sh -c 'trap "" HUP TERM; echo "pid=$$."; exec sleep 300'`
	for name, text := range map[string]string{
		"foreground":           child + "; :",
		"job in its own group": "set -m; " + child + " & wait",
		"stopped job":          `set -m; sh -c 'echo "pid=$$."; kill -STOP $$' & sleep 300`,
		"orphan":               "(" + child + " &); sleep 300",
		"setsid daemon":        "(setsid " + child + " &); sleep 300",
		"setsid, bare env":     "read x; (env -i setsid " + child + " &); sleep 300",
		"setsid, no mark":      "read x; env -i prlimit --locks=9 setsid -w " + child + " & sleep 300",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if strings.Contains(text, "setsid") {
				if runtime.GOOS != "linux" {
					t.Skip("only Linux has setsid and prlimit commands")
				}
				need.Program(t, "setsid")
				need.Program(t, "prlimit")
			}
			terminal, d := drive(t, script(text))
			d.Type("\r") // for those that must wait until Start has marked the shell
			pid, _ := strconv.Atoi(d.Expect(`pid=(\d+)\.`))
			if !terminal.Owns(pid) {
				t.Error("the terminal does not own it")
			}
			if err := terminal.Close(); err != nil {
				t.Fatal(err)
			}
			if p, alive := proc.Inspect(pid); alive {
				t.Errorf("it survived (killing it: %v)", p.Signal(syscall.SIGKILL))
			}
		})
	}
}

func TestCloseLetsProgramsTidyUp(t *testing.T) {
	t.Parallel()
	spec := script(`trap ': >tidied; exit' HUP TERM; echo ready; read x`)
	spec.Dir = t.TempDir()
	// A program has only half a second, in which a busy machine may not run it.
	ptytest.Eventually(t, "a program has tidied up", func() bool {
		terminal, d := drive(t, spec)
		d.Expect("ready")
		if err := terminal.Close(); err != nil {
			t.Fatal(err)
		}
		_, err := os.Stat(filepath.Join(spec.Dir, "tidied"))
		return err == nil
	})
}

func TestReusedIDIsNotSignalled(t *testing.T) {
	t.Parallel()
	terminal, d := drive(t, script(`echo ready; read x; echo "alive=$x"`))
	d.Expect("ready")
	earlier, _ := proc.Inspect(terminal.Pid())
	earlier.Started--
	if err := earlier.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	d.Type("yes\r")
	d.Expect("alive=yes")
}

func TestBackgroundWriterDoesNotHideTheExit(t *testing.T) {
	t.Parallel()
	terminal, d := drive(t, script(`trap "" HUP TERM; yes & echo last; exit 3`))
	if output := d.Rest(); !strings.Contains(output, "last") || terminal.Wait() != 3 {
		t.Errorf("exit code %d after %d bytes; want 3 and the last line", terminal.Wait(), len(output))
	}
}

func TestOutputOutlastsItsDescriptors(t *testing.T) {
	t.Parallel()
	_, d := drive(t, script(`exec <&- >&- 2>&-; sleep 0.2; echo back >/dev/tty`))
	d.Expect("back")
}

func TestOutputCanBeReadAfterClose(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "darwin" {
		t.Skip("on macOS a program cannot exit until its output has been read")
	}
	terminal, err := Start(script(`printf unread; kill -KILL $$`))
	if err != nil {
		t.Fatal(err)
	}
	code, closeErr := terminal.Wait(), terminal.Close()
	if output, err := io.ReadAll(terminal); string(output) != "unread" || code != 137 || err != nil || closeErr != nil {
		t.Errorf("output %q, code %d, errors %v and %v; want unread and 137", output, code, err, closeErr)
	}
}

func TestResizeAndCtrlC(t *testing.T) {
	t.Parallel()
	terminal, d := drive(t, script(`read x; stty size; exec cat`))
	if err := terminal.Resize(101, 33); err != nil {
		t.Fatal(err)
	}
	d.Type("\r")
	d.Expect("33 101")
	d.Type("again\r")
	d.Expect(`again\s+again`)
	d.Type("\x03")
	d.Rest()
	if code := terminal.Wait(); code != 130 {
		t.Errorf("exit code %d, want 130", code)
	}
}

// A script's background jobs start with SIGINT ignored, which children inherit.
func TestCtrlCWorksWhenTheOwnerIgnoresIt(t *testing.T) {
	t.Parallel()
	_, d := drive(t, script(`trap "" INT; exec '`+actorSpec("").Path+`' act run /bin/sh -c 'kill -INT $$; exit 1'`))
	d.Expect("code=130")
}

func TestInterruptOvertakesUnreadInput(t *testing.T) {
	t.Parallel()
	terminal, d := drive(t, script(`trap 'exit 130' INT; stty -icanon -echo; echo ready; while :; do sleep 0.1; done`))
	d.Expect("ready")
	var chunks atomic.Int64
	go func() {
		for {
			if _, err := terminal.Write(make([]byte, 512)); err != nil {
				return
			}
			chunks.Add(1)
		}
	}()
	last := int64(-1)
	ptytest.Eventually(t, "the input is full", func() bool {
		now := chunks.Load()
		defer func() { last = now }()
		return now > 0 && now == last
	})
	if err := terminal.Interrupt(); err != nil {
		t.Fatal(err)
	}
	d.Rest()
	if code := terminal.Wait(); code != 130 {
		t.Errorf("exit code %d, want 130", code)
	}
}

func TestInterruptKeepsEarlierKeysOfARawProgram(t *testing.T) {
	t.Parallel()
	terminal, d := drive(t, script(`stty raw -echo; echo ready; sleep 0.2; dd bs=1 count=3 2>/dev/null | tr '\003' C`))
	d.Expect("ready")
	d.Type("ab")
	if err := terminal.Interrupt(); err != nil {
		t.Fatal(err)
	}
	d.Expect("abC")
}

func TestProbe(t *testing.T) {
	t.Parallel()
	python := func(code string) string {
		return `python3 -c 'import os, select; r, w = os.pipe(); print("ready"); ` + code + `'`
	}
	quiet := Probe{EchoOff: No, Canonical: Yes, RawOutput: No, ShellInFront: Yes, Reading: No, Polling: No, Unread: No, TypingWaits: No}
	for text, differ := range map[string]func(*Probe){
		`echo ready; sleep 300`:                                  func(*Probe) {},
		`echo ready; sleep 300 | cat`:                            func(*Probe) {},
		`stty -opost; echo ready; sleep 300`:                     func(p *Probe) { p.RawOutput = Yes },
		`echo ready; read x`:                                     func(p *Probe) { p.Reading = Yes },
		`stty -echo; echo ready; : | cat /dev/tty`:               func(p *Probe) { p.EchoOff, p.Reading = Yes, Yes },
		`stty -icanon; set -m; echo ready; cat; :`:               func(p *Probe) { p.Canonical, p.ShellInFront, p.Reading = No, No, Yes },
		python(`select.select([r, 0], [], [])`):                  func(p *Probe) { p.Polling = Yes },
		python(`select.select([r], [], [])`):                     func(*Probe) {},
		python(`p = select.poll(); p.register(0, 1); p.poll()`):  func(p *Probe) { p.Polling = Yes },
		python(`p = select.epoll(); p.register(0, 1); p.poll()`): func(p *Probe) { p.Polling = Yes },
		python(`p = select.epoll(); p.register(r, 1); p.poll()`): func(*Probe) {},
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			want := quiet
			differ(&want)
			if runtime.GOOS == "darwin" {
				want.Reading, want.Polling = Unknown, Unknown
			}
			if strings.HasPrefix(text, "python3") {
				if runtime.GOOS != "linux" {
					t.Skip("only Linux shows what a process waits for")
				}
				need.Program(t, "python3")
			}
			terminal, d := drive(t, script(text))
			d.Expect("ready")
			var got Probe
			defer func() { t.Logf("got %+v, want %+v", got, want) }()
			// Several times running, or a program that has yet to block would pass for a quiet one.
			streak := 0
			ptytest.Eventually(t, "the probe holds steady", func() bool {
				if got = terminal.Probe(); got != want {
					streak = 0
					return false
				}
				streak++
				return streak == 10
			})
		})
	}
}

// A prompt that has been printed but not dealt with must not pass for a question.
func TestProbeSeesOutputUntilTheReaderIsBack(t *testing.T) {
	t.Parallel()
	terminal, err := Start(script("printf x; read x"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = terminal.Close() })
	if runtime.GOOS == "linux" { // macOS cannot poll a terminal
		ptytest.Eventually(t, "output waits", func() bool { return terminal.Probe().Unread == Yes })
	}
	if n, err := terminal.Read(make([]byte, 16)); n != 1 || terminal.Probe().Unread != Yes {
		t.Fatalf("after a read of %d bytes (%v) the probe is %+v", n, err, terminal.Probe())
	}
	ptytest.Drive(t, terminal)
	ptytest.Eventually(t, "the reader waits", func() bool { return terminal.Probe().Unread == No })
}

// exitRacingClose returns the id of a shell that it has started and closed.
func exitRacingClose(t testing.TB, waitFirst bool) int {
	terminal, err := Start(script("exit"))
	if err != nil {
		t.Fatal(err)
	}
	if waitFirst {
		terminal.Wait()
	}
	if err := terminal.Close(); err != nil {
		t.Fatal(err)
	}
	return terminal.Pid()
}

// TestMain checks for goroutines.
func TestExitRacingCloseLeaksNothing(t *testing.T) {
	descriptors := func() int {
		dir, err := os.Open("/dev/fd")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = dir.Close() }()
		names, _ := dir.Readdirnames(0)
		return len(names)
	}
	exitRacingClose(t, false) // starts the runtime's poller
	before := descriptors()
	for i := range 1000 {
		exitRacingClose(t, i%4 == 0)
	}
	if after := descriptors(); after != before {
		t.Errorf("%d descriptors are open, and %d were before", after, before)
	}
	if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); err == nil {
		t.Errorf("a child is left, running or unreaped (%d)", pid)
	}
}

func BenchmarkStartAndClose(b *testing.B) {
	b.Run("terminal", func(b *testing.B) {
		for b.Loop() {
			exitRacingClose(b, true)
		}
	})
	b.Run("bare process", func(b *testing.B) {
		for b.Loop() {
			if err := exec.CommandContext(b.Context(), "/bin/sh", "-c", "exit").Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
