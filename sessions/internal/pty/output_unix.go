//go:build linux || darwin

package pty

import (
	"cmp"
	"errors"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// output reads the PTY's master for one goroutine. Other goroutines can see
// whether that reader is waiting for more, or may still hold output that it has
// not processed.
type output struct {
	taken atomic.Bool // false only while the reader waits

	master  syscall.RawConn
	attempt func(fd uintptr) bool // try, bound once so that a read allocates nothing
	buf     []byte
	n       int
	err     error
}

func newOutput(master *os.File) (*output, error) {
	raw, err := master.SyscallConn()
	o := &output{master: raw}
	o.attempt = o.try
	return o, err
}

func (o *output) read(p []byte) (int, error) {
	o.buf = p
	stopped := o.master.Read(o.attempt)
	o.buf = nil
	return o.n, cmp.Or(stopped, o.err)
}

func (o *output) try(fd uintptr) (done bool) {
	o.taken.Store(true)
	for o.err = unix.EINTR; errors.Is(o.err, unix.EINTR); {
		o.n, o.err = unix.Read(int(fd), o.buf)
	}
	done = !errors.Is(o.err, unix.EAGAIN)
	o.taken.Store(done)
	return done
}
