//go:build linux || darwin

package pty

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// stuckAfter is how long a Write may take before Interrupt takes it for blocked.
const stuckAfter = 100 * time.Millisecond

func (t *terminal) Write(p []byte) (int, error) {
	t.typing <- struct{}{}
	defer func() { <-t.typing }()
	n, err := t.master.Write(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = os.ErrClosed
	}
	return n, err
}

func (t *terminal) Interrupt() error {
	// Let a Write finish first, so that none of it lands after the Ctrl-C.
	if t.takeTurn() {
		defer func() { <-t.typing }()
	}
	return control(t.master, func(fd int) error {
		// Where Ctrl-C raises a signal, the kernel would discard earlier input
		// anyway, but only once it got as far as the Ctrl-C, so do that now. In raw
		// mode Ctrl-C is an ordinary key, and the keys before it must be kept.
		if modes, err := unix.IoctlGetTermios(fd, getTermios); err == nil && modes.Lflag&unix.ISIG != 0 {
			t.discardInput()
		}
		_, err := unix.Write(fd, []byte{ctrlC})
		if errors.Is(err, unix.EAGAIN) {
			t.discardInput()
			_, err = unix.Write(fd, []byte{ctrlC})
		}
		return err
	})
}

// takeTurn frees a blocked Write by discarding input. It stays in line meanwhile,
// or the next Write could fill the terminal again.
func (t *terminal) takeTurn() bool {
	discarded := make(chan struct{})
	discard := time.AfterFunc(stuckAfter, func() {
		t.discardInput()
		close(discarded)
	})
	defer func() {
		if !discard.Stop() {
			<-discarded
		}
	}()
	select {
	case t.typing <- struct{}{}:
		return true
	case <-time.After(5 * stuckAfter):
		return false
	}
}
