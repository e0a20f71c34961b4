package pty

import "golang.org/x/sys/unix"

const (
	getTermios = unix.TIOCGETA
	setTermios = unix.TIOCSETA
)

// awaitsInput cannot tell: macOS shows a process's system call only to a debugger.
func awaitsInput(int, uint64) (reading, polling Answer) { return Unknown, Unknown }

// discardInput drops what was typed but not read.
func (t *terminal) discardInput() {
	_ = control(t.slave, func(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCIFLUSH) })
}
