// Package guard ends Unix processes that this process cannot: those left when
// it is killed, and those inside WSL.
//
// A terminal's processes inherit a Mark. A guard is a /bin/sh that blocks on a
// pipe from this process, and ends whatever carries the mark once the pipe
// closes, for whatever reason.
package guard

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"time"
)

// Script is the guard, for sh -c. Its one argument is the mark.
//
//go:embed guard.sh
var Script string

// SpareOwners, put ahead of Script, has it leave tmux and screen servers running.
const SpareOwners = "spare=1\n"

// Reported is the line that Script prints after naming the servers that it spares.
const Reported = "reported"

// Mark is a random number that tells one terminal's processes from all others.
//
// It is carried in a variable and, on Linux, as the soft limit on file locks.
// The kernel ignores that limit, and it survives what the variable does not:
// env -i, and daemons that write their title over their environment.
type Mark uint64

// NewMark returns a mark of 18 digits, so that none is a prefix of another.
func NewMark() Mark { return Mark(1e17 + rand.Uint64N(9e17)) }

func (m Mark) String() string { return strconv.FormatUint(uint64(m), 10) }

// Variable is the mark as an environment entry.
func (m Mark) Variable() string { return "PTY_TREE_ID=" + m.String() }

// Guard is a running Script. Call either Trigger or Dismiss, once.
type Guard struct {
	cmd  *exec.Cmd
	pipe io.WriteCloser
}

// Start starts a command that runs Script.
func Start(cmd *exec.Cmd) (*Guard, error) {
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Guard{cmd: cmd, pipe: pipe}, nil
}

// Ask sends a line to a script that was put ahead of Script to read it.
func (g *Guard) Ask(line string) error {
	_, err := io.WriteString(g.pipe, line+"\n")
	return err
}

// Trigger has the guard end the marked processes, and waits until it has.
// Meanwhile it calls read, which may read the guard's output up to Reported.
func (g *Guard) Trigger(limit time.Duration, read func()) error {
	timeout := time.AfterFunc(limit, func() { _ = g.cmd.Process.Kill() })
	defer timeout.Stop()
	closeErr := g.pipe.Close()
	read()
	if err := errors.Join(closeErr, g.cmd.Wait()); err != nil {
		return fmt.Errorf("some processes may be left: %w", err)
	}
	return nil
}

// Dismiss ends a guard that has nothing left to do.
func (g *Guard) Dismiss() {
	_ = g.cmd.Process.Kill()
	_ = g.cmd.Wait()
}
