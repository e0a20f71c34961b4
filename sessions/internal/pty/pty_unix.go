//go:build linux || darwin

package pty

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/holdfast/holdfast/sessions/proctree"
)

// drainLimit is more than a kernel holds for one terminal. It stops a
// background child that keeps writing from postponing the end of output.
const drainLimit = 256 << 10

type terminal struct {
	master *os.File
	output *output  // reads the master
	slave  *os.File // held so that output ends when the shell exits, and no sooner
	device uint64   // the slave's
	pid    int
	tree   *proctree.Tree
	close  func() error

	exited chan struct{} // closed by watch, after it sets code
	code   int

	typing chan struct{} // holds a token while a Write is under way

	readMu sync.Mutex
	rest   *bytes.Buffer // the final output, once drained
}

func start(spec Spec) (*terminal, error) {
	master, slave, err := open()
	if err != nil {
		return nil, fmt.Errorf("open a terminal: %w", err)
	}
	t := &terminal{master: master, slave: slave, exited: make(chan struct{}), typing: make(chan struct{}, 1)}
	if t.output, err = newOutput(master); err == nil {
		err = t.spawn(spec)
	}
	if err != nil {
		return nil, errors.Join(err, master.Close(), slave.Close())
	}
	return t, nil
}

// open returns a master that the runtime polls, so that deadlines and Close
// interrupt it. The one from pty.Open blocks.
func open() (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = blocking.Close() }()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, errors.Join(err, slave.Close())
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, nil, errors.Join(err, unix.Close(fd), slave.Close())
	}
	return os.NewFile(uintptr(fd), "terminal"), slave, nil
}

// prepare sets the size, and makes erasing in a typed line remove whole
// UTF-8 characters.
func (t *terminal) prepare(spec Spec, slave int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(slave, &stat); err != nil {
		return err
	}
	t.device = uint64(stat.Rdev) //nolint:unconvert,nolintlint // Its type differs between systems.
	modes, err := unix.IoctlGetTermios(slave, getTermios)
	if err != nil {
		return err
	}
	modes.Iflag |= unix.IUTF8
	return errors.Join(unix.IoctlSetTermios(slave, setTermios, modes), t.Resize(spec.Cols, spec.Rows))
}

func (t *terminal) spawn(spec Spec) error {
	if err := t.prepare(spec, int(t.slave.Fd())); err != nil {
		return fmt.Errorf("set up the terminal: %w", err)
	}
	stopInheritedIgnores()
	cmd := &exec.Cmd{
		Path: spec.Path, Args: append([]string{spec.Path}, spec.Args...), Dir: spec.Dir, Env: spec.Env,
		Stdin: t.slave, Stdout: t.slave, Stderr: t.slave, SysProcAttr: &syscall.SysProcAttr{Setctty: true},
	}
	var err error
	if t.tree, err = proctree.Start(cmd, proctree.Options{SpareOwners: true, Scratch: spec.Scratch}); err != nil {
		return err
	}
	t.pid = cmd.Process.Pid
	t.close = sync.OnceValue(t.release)
	go t.watch(cmd)
	return nil
}

// stopInheritedIgnores keeps shells from inheriting "ignore" for Ctrl-C and
// hang-ups, which this process has if a script or nohup started it. Catching a
// signal and dropping it has the same effect here, but is not inherited.
func stopInheritedIgnores() {
	for _, ignored := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(ignored) {
			signal.Notify(make(chan os.Signal, 1), ignored)
		}
	}
}

func (t *terminal) watch(cmd *exec.Cmd) {
	_ = cmd.Wait() // The status below says all that the error would.
	t.code = exitCode(cmd.ProcessState)
	close(t.exited)
	_ = t.master.SetDeadline(time.Unix(1, 0))
	_, _ = t.tree.End() // Close reports the error.
}

func exitCode(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

func (t *terminal) Read(p []byte) (int, error) {
	t.readMu.Lock()
	defer t.readMu.Unlock()
	if t.rest == nil {
		if n, err := t.output.read(p); err == nil && n > 0 {
			return n, nil
		}
		t.drainLocked()
	}
	return t.rest.Read(p)
}

// drainLocked takes what the kernel still holds, without waiting for more.
func (t *terminal) drainLocked() {
	if t.rest != nil {
		return
	}
	t.rest = new(bytes.Buffer)
	_ = control(t.master, func(fd int) error {
		var chunk [4096]byte
		for t.rest.Len() < drainLimit {
			n, err := unix.Read(fd, chunk[:])
			if n <= 0 {
				return err
			}
			t.rest.Write(chunk[:n])
		}
		return nil
	})
}

func (t *terminal) Close() error { return t.close() }

func (t *terminal) release() error {
	_ = t.master.SetWriteDeadline(time.Unix(1, 0))
	_, err := t.tree.End()
	_ = t.master.SetDeadline(time.Unix(1, 0))
	t.readMu.Lock()
	t.drainLocked()
	t.readMu.Unlock()
	err = errors.Join(err, t.master.Close())
	_ = t.slave.Close() // macOS has revoked it by now.
	if err == nil {
		<-t.exited
	}
	return err
}

func (t *terminal) Resize(cols, rows int) error {
	if err := checkSize(cols, rows); err != nil {
		return err
	}
	return control(t.master, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(cols), Row: uint16(rows)})
	})
}

func (t *terminal) Wait() int {
	<-t.exited
	return t.code
}

func (t *terminal) Pid() int { return t.pid }

func (t *terminal) Processes() []int { return t.tree.Members() }

func (t *terminal) Owns(pid int) bool { return t.tree.Has(pid) }

func (t *terminal) Spared() []proctree.Spared {
	spared, _ := t.tree.End() // Close reports the error.
	return spared
}

// control lends out a file's descriptor, which stays open meanwhile.
func control(file *os.File, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = use(int(fd)) }); closed != nil {
		return os.ErrClosed
	}
	return err
}
