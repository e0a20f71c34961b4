// Package child runs a program that talks on its standard streams, and ends it
// together with everything it started.
package child

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/holdfast/holdfast/sessions/proctree"
)

const (
	// grace is how long a program gets to exit by itself.
	grace = time.Second
	// tailBytes is how much of stderr is kept to explain a failure.
	tailBytes = 2 << 10
	// stderrRate limits how fast stderr is read, so that a program that floods it
	// cannot keep a core of this process busy.
	stderrRate = 1 << 20
)

// Process is a running program.
type Process struct {
	// Stdin and Stdout are closed by End.
	Stdin, Stdout *os.File

	command *exec.Cmd
	tree    *proctree.Tree
	exited  chan struct{} // closed when the program itself has been reaped
	quiet   chan struct{} // closed when no process holds stderr any more
	end     sync.Once

	mu     sync.Mutex
	stderr []byte
	cut    bool
}

// Start runs a command whose streams are unset.
func Start(command *exec.Cmd) (*Process, error) {
	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	defer closeAll(childIn, childOut, childErr)
	p := &Process{Stdin: stdin, Stdout: stdout, command: command, exited: make(chan struct{}), quiet: make(chan struct{})}
	command.Stdin, command.Stdout, command.Stderr = childIn, childOut, childErr
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		p.tree, err = proctree.Start(command, proctree.Options{ExitsByItself: true})
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, err
	}
	go p.drain(stderr)
	go func() {
		_ = command.Wait() // Status reports it
		close(p.exited)
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (p *Process) drain(stderr *os.File) {
	defer close(p.quiet)
	defer stderr.Close()
	pace := rate.NewLimiter(stderrRate, stderrRate)
	buffer := make([]byte, 16<<10)
	for {
		n, err := stderr.Read(buffer)
		p.mu.Lock()
		if p.stderr = append(p.stderr, buffer[:n]...); len(p.stderr) > tailBytes {
			p.stderr, p.cut = append(p.stderr[:0], p.stderr[len(p.stderr)-tailBytes:]...), true
		}
		p.mu.Unlock()
		if err != nil || pace.WaitN(context.Background(), n) != nil {
			return
		}
	}
}

// Exited is closed once the program itself is gone. Its children may not be.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Status describes the exit. Call it after Exited.
func (p *Process) Status() string { return p.command.ProcessState.String() }

// Stderr returns the last whole lines written there. Half a line could hold
// half a credential, which nobody could recognize and remove.
func (p *Process) Stderr() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	tail := p.stderr
	if p.cut {
		_, tail, _ = bytes.Cut(tail, []byte("\n"))
	}
	return string(bytes.TrimSpace(tail))
}

// End closes stdin, which asks an MCP server to leave, and then ends whatever
// is left of the tree. The pause also lets the helpers of a crashed program
// clean up after it, as the desktop's watchdog does.
func (p *Process) End() {
	p.end.Do(func() {
		// On Windows, Close waits for a blocked write.
		go p.Stdin.Close()
		p.await()
		_, _ = p.tree.End() // nothing more can be done about what is left
		p.await()
		go p.Stdout.Close()
	})
}

func (p *Process) await() {
	timeout := time.After(grace)
	for _, event := range []chan struct{}{p.exited, p.quiet} {
		select {
		case <-event:
		case <-timeout:
			return
		}
	}
}
