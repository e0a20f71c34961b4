//go:build unix

package console

import (
	"io"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

func takeTerminal(in, _ *os.File) (restore func(), err error) {
	state, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	return func() { _ = term.Restore(int(in.Fd()), state) }, nil
}

// inForeground is false in a background job, which touching the terminal would suspend.
func inForeground(in *os.File) bool {
	group, err := unix.IoctlGetInt(int(in.Fd()), unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp()
}

func keyReader(in *os.File) io.Reader { return in }

func notifyResize(resized chan<- os.Signal) (stop func()) {
	signal.Notify(resized, unix.SIGWINCH)
	return func() { signal.Stop(resized) }
}
