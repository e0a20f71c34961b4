// Package pty runs a program in a pseudo-terminal and answers for everything
// that it starts: a PTY on Linux and macOS, ConPTY in a job object on Windows.
//
// A terminal lives as long as its first program, called the shell here. When
// the shell exits, the terminal is closed or this process dies, the shell's
// descendants are ended too, except those that package proctree spares.
package pty

import (
	"fmt"
	"io"
	"math"

	"github.com/holdfast/holdfast/sessions/proctree"
)

const ctrlC = 0x03

// Spec says what to start.
type Spec struct {
	Path       string   // absolute
	Args       []string // without the program's own name
	Dir        string
	Env        []string // the whole environment; the last of a repeated name wins
	Cols, Rows int
	// Scratch, if set, is a folder that is removed on Unix if this process is
	// killed while the terminal is open.
	Scratch string
}

// Terminal is a running pseudo-terminal. It is safe for concurrent use.
type Terminal interface {
	// Read returns io.EOF once the shell has exited and all of its output has
	// been read, even if a background child still holds the terminal.
	io.Reader
	// Write types. It blocks while nothing reads, until the terminal ends.
	io.Writer
	// Close ends the process tree and returns when it is gone. It must be
	// called even after the shell has exited, and may be called again.
	io.Closer
	// Interrupt types Ctrl-C. On Unix it discards earlier typing that nothing
	// has read if that would hold Ctrl-C back, which releases a blocked Write.
	Interrupt() error
	// Resize changes the size and tells the programs.
	Resize(cols, rows int) error
	// Wait blocks until the shell exits and returns its exit code, which is
	// 128 plus the signal's number if a signal ended it.
	Wait() int
	// Pid is the shell's process id.
	Pid() int
	// Owns reports whether a process is the shell or descends from it.
	Owns(pid int) bool
	// Processes returns the ids of the shell and its descendants, on this system.
	Processes() []int
	// Spared returns the programs that Close left running for their owner. Call
	// it after Close.
	Spared() []proctree.Spared
	// Probe looks at what the foreground is doing. It inspects processes, so
	// it is for moments of quiet, not for every read.
	Probe() Probe
}

// Answer is a fact that not every system can tell.
type Answer uint8

// The zero Answer is Unknown.
const (
	Unknown Answer = iota
	No
	Yes
)

// Probe is the evidence on whether a program waits for typing.
type Probe struct {
	// EchoOff with Canonical is the mode of a password prompt. Line editors
	// and full-screen programs turn off echo and canonical mode together.
	EchoOff, Canonical Answer
	// RawOutput says that line ends are not translated, as suits a program that
	// passes on what another terminal prints. Line editors leave that on.
	RawOutput Answer
	// ShellInFront says that the shell's process group has the terminal.
	ShellInFront Answer
	// Reading says that the foreground is blocked in a read of the terminal.
	Reading Answer
	// Polling says that it is blocked in a select, poll or epoll that typing
	// would end. Line editors wait so, but so does a quiet ssh.
	Polling Answer
	// Unread says that output is on its way: it waits to be read, or the reader
	// has not come back for more since it took it. If not, all that the
	// foreground printed before it blocked has been dealt with.
	Unread Answer
	// TypingWaits says that a read of the terminal would return at once.
	TypingWaits Answer
}

// Start runs a program in a new terminal.
func Start(spec Spec) (Terminal, error) {
	if err := checkSize(spec.Cols, spec.Rows); err != nil {
		return nil, err
	}
	t, err := start(spec)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Path, err)
	}
	return t, nil
}

func checkSize(cols, rows int) error {
	if min(cols, rows) < 1 || max(cols, rows) > math.MaxInt16 {
		return fmt.Errorf("a terminal cannot be %d by %d: both must be from 1 to %d", cols, rows, math.MaxInt16)
	}
	return nil
}
