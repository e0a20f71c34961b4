//go:build unix

package console

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/sessions"
)

// window is an operator's terminal: a PTY, and an emulator that shows it and
// answers its queries.
type window struct {
	t        *testing.T
	home     string
	command  *exec.Cmd
	pty, tty *os.File
	printed  chan struct{}

	mu     sync.Mutex
	screen *vt.Emulator
	raw    strings.Builder
}

func process(t *testing.T, role, home string) *exec.Cmd {
	t.Helper()
	need.Program(t, "bash")
	ctx, cancel := context.WithCancel(context.Background())
	command := exec.CommandContext(ctx, must(os.Executable()))
	command.Env = append(os.Environ(), "CONSOLE_TEST_ROLE="+role, "CONSOLE_TEST_HOME="+home, "HOLDFAST_HOME="+home,
		"TERM=xterm", "NO_COLOR=", "TMPDIR="+home)
	t.Cleanup(func() {
		cancel()
		_ = command.Wait()
	})
	return command
}

// windowless starts a process that has no console of its own.
func windowless(t *testing.T, role, home string) *exec.Cmd {
	t.Helper()
	command := process(t, role, home)
	out := must(command.StdoutPipe())
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	must(bufio.NewReader(out).ReadString('\n'))
	return command
}

func openWindow(t *testing.T, role, home string, env ...string) *window {
	t.Helper()
	w := &window{t: t, home: home, command: process(t, role, home), screen: vt.NewEmulator(100, 30), printed: make(chan struct{}, 1)}
	w.command.Env = append(w.command.Env, env...)
	var err error
	if w.pty, w.tty, err = pty.Open(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		w.pty.Close()
		w.tty.Close()
	})
	w.resize(100, 30)
	w.command.Stdin, w.command.Stdout, w.command.Stderr, w.command.SysProcAttr = w.tty, w.tty, w.tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := w.command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(w, w.pty) }()
	go func() { _, _ = io.Copy(w.pty, w.screen) }()
	w.see(`holdfast>$`)
	return w
}

func deviceWindow(t *testing.T, env ...string) *window {
	t.Helper()
	t.Parallel()
	return openWindow(t, "device", t.TempDir(), env...)
}

func (w *window) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.raw.Write(data)
	select {
	case w.printed <- struct{}{}:
	default:
	}
	return w.screen.Write(data)
}

func (w *window) resize(cols, rows int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.screen.Resize(cols, rows)
	if err := pty.Setsize(w.pty, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)}); err != nil {
		w.t.Error(err)
	}
}

func (w *window) press(keys string) { must(w.pty.WriteString(keys)) }

func (w *window) do(name, args string) sessions.View {
	w.t.Helper()
	return submit(w.t, w.home, name, args)
}

// see waits until the screen, less trailing blanks, matches a pattern.
func (w *window) see(pattern string) {
	w.t.Helper()
	wanted, blanks := regexp.MustCompile(pattern), regexp.MustCompile(`(?m) +$`)
	for deadline := time.After(patience); ; {
		w.mu.Lock()
		text := strings.TrimRight(blanks.ReplaceAllString(w.screen.String(), ""), "\n")
		w.mu.Unlock()
		if wanted.MatchString(text) {
			return
		}
		select {
		case <-w.printed:
		case <-deadline:
			w.t.Fatalf("no %s in:\n%s", pattern, text)
		}
	}
}

// neverSent checks every byte that has reached the terminal.
func (w *window) neverSent(texts ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, text := range texts {
		if strings.Contains(w.raw.String(), text) {
			w.t.Errorf("the terminal was sent %q in %q", text, w.raw.String())
		}
	}
}

// exits checks that the process succeeds and leaves the terminal as a new one is.
func (w *window) exits() {
	w.t.Helper()
	if err := w.command.Wait(); err != nil {
		w.t.Error(err)
	}
	fresh, tty, err := pty.Open()
	if err != nil {
		w.t.Fatal(err)
	}
	defer fresh.Close()
	defer tty.Close()
	if *must(term.GetState(int(w.pty.Fd()))) != *must(term.GetState(int(fresh.Fd()))) {
		w.t.Error("the terminal's modes were not restored")
	}
}
