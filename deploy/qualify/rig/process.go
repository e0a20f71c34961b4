package rig

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// Patience is how long anything may take on a loaded machine.
const Patience = 90 * time.Second

// Process is a running program whose output is kept.
type Process struct {
	t        testing.TB
	cmd      *exec.Cmd
	keyboard io.Writer     // nil without a terminal
	exited   chan struct{} // closed once its output is complete

	mu     sync.Mutex
	output bytes.Buffer
	seen   int           // how much of output Expect has passed
	grew   chan struct{} // closed and replaced on each write
}

// Start runs a command with no terminal, keeping stdout and stderr together.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := newProcess(t, cmd)
	cmd.Stdout, cmd.Stderr = p, p
	Must(t, cmd.Start())
	p.reap(func() {})
	return p
}

// StartOnTerminal runs a command on a PTY, as a person would.
func StartOnTerminal(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := newProcess(t, cmd)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 200, Rows: 50})
	Must(t, err)
	p.keyboard = terminal
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(p, terminal) // ends with an error when the terminal hangs up
	}()
	p.reap(func() {
		select {
		case <-drained:
		case <-time.After(cmd.WaitDelay):
		}
		_ = terminal.Close()
	})
	return p
}

func newProcess(t testing.TB, cmd *exec.Cmd) *Process {
	cmd.WaitDelay = time.Second // a grandchild may keep the output open
	return &Process{t: t, cmd: cmd, exited: make(chan struct{}), grew: make(chan struct{})}
}

func (p *Process) reap(drain func()) {
	go func() {
		_ = p.cmd.Wait() // Wait reads the exit code from ProcessState
		drain()
		close(p.exited)
	}()
	p.t.Cleanup(func() {
		p.Stop()
		if output := p.Output(); p.t.Failed() {
			p.t.Logf("%q printed:\n%s", p.cmd.Args[1:], output[max(0, len(output)-4000):])
		}
	})
}

// Write adds to the output.
func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.grew)
	p.grew = make(chan struct{})
	return p.output.Write(data)
}

// Output is everything printed so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Expect waits for a pattern in the output after the last match, and returns
// the match and its groups.
func (p *Process) Expect(pattern string) []string {
	p.t.Helper()
	expression, timeout := regexp.MustCompile(pattern), time.After(Patience)
	for over := false; ; {
		p.mu.Lock()
		unseen, grew := p.output.String()[p.seen:], p.grew
		if at := expression.FindStringIndex(unseen); at != nil {
			p.seen += at[1]
			p.mu.Unlock()
			return expression.FindStringSubmatch(unseen)
		}
		p.mu.Unlock()
		if over {
			p.t.Fatalf("%q never printed %q", p.cmd.Args[1:], pattern)
		}
		select {
		case <-grew:
		case <-p.exited:
			over = true
		case <-timeout:
			over = true
		}
	}
}

// Type sends keystrokes to a process on a terminal.
func (p *Process) Type(keys string) {
	p.t.Helper()
	_, err := io.WriteString(p.keyboard, keys)
	Must(p.t, err)
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	Must(p.t, p.cmd.Process.Signal(signal))
}

// Wait returns the exit code once the process has ended.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%q did not end", p.cmd.Args[1:])
	}
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the process with no chance to tidy up.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

// Stop asks the process to end, and kills it if it cannot be asked or will not.
func (p *Process) Stop() {
	if p.cmd.Process.Signal(syscall.SIGTERM) == nil {
		select {
		case <-p.exited:
		case <-time.After(15 * time.Second):
		}
	}
	p.Kill()
}

// Output runs a command to its end, and returns what it printed and its exit code.
func Output(t testing.TB, cmd *exec.Cmd) (stdout, stderr string, code int) {
	t.Helper()
	return OutputWithin(t, cmd, Patience)
}

// OutputWithin is Output for a command that may take longer than Patience.
func OutputWithin(t testing.TB, cmd *exec.Cmd, limit time.Duration) (stdout, stderr string, code int) {
	t.Helper()
	var out, diagnostics bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &diagnostics, time.Second
	Must(t, cmd.Start())
	if cmd.Args[0] != "go" { // a build with an empty cache takes minutes, and does not hang
		defer time.AfterFunc(limit, func() { _ = cmd.Process.Kill() }).Stop()
	}
	_ = cmd.Wait() // the exit code says how it went
	return out.String(), diagnostics.String(), cmd.ProcessState.ExitCode()
}

// Succeed runs a command that must exit 0, and returns its stdout.
func Succeed(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	stdout, stderr, code := Output(t, cmd)
	if code != 0 {
		t.Fatalf("%q exited %d:\n%s%s", cmd.Args[1:], code, stdout, stderr)
	}
	return stdout
}
