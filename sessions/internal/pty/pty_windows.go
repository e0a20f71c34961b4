package pty

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/sessions/proctree"
)

const (
	// grace lets programs handle the console's close event, and the console
	// paint its last frame, before they are terminated.
	grace = 500 * time.Millisecond
	// drainTimeout bounds the wait for a reader to take the final output.
	drainTimeout = 2 * time.Second
)

// terminal is a pseudo-console whose programs are all in one job object.
type terminal struct {
	input, output *os.File
	pid           int
	tree          *proctree.Tree
	hangUp        func()
	end, close    func() error

	exited chan struct{} // closed by watch, after it sets code
	code   int

	hungUp  chan struct{} // closed once ClosePseudoConsole has returned
	drained chan struct{} // closed by sawEnd, when Read reaches the end
	sawEnd  func()

	mu      sync.Mutex
	console windows.Handle // zero once closing
}

func start(spec Spec) (*terminal, error) {
	t := &terminal{exited: make(chan struct{}), hungUp: make(chan struct{}), drained: make(chan struct{})}
	t.hangUp = sync.OnceFunc(func() { go t.closeConsole() })
	t.sawEnd = sync.OnceFunc(func() { close(t.drained) })
	t.end, t.close = sync.OnceValue(t.endTree), sync.OnceValue(t.release)
	if err := t.openConsole(spec.Cols, spec.Rows); err != nil {
		return nil, err
	}
	shell, err := t.spawn(spec)
	if err != nil {
		_, _ = t.input.Close(), t.output.Close()
		t.hangUp()
		return nil, err
	}
	go t.watch(shell)
	return t, nil
}

func (t *terminal) openConsole(cols, rows int) error {
	if kernel32("CreatePseudoConsole").Find() != nil {
		return errors.New("this Windows has no ConPTY: version 10 (1809) or Server 2019 is the oldest that works")
	}
	// Not os.Pipe, whose handles any other child could inherit and hold open.
	var inRead, inWrite, outRead, outWrite windows.Handle
	if err := windows.CreatePipe(&inRead, &inWrite, nil, 0); err != nil {
		return fmt.Errorf("create the input pipe: %w", err)
	}
	// The console copies its ends. Ours must go, or output would never end.
	defer closeHandle(inRead)
	if err := windows.CreatePipe(&outRead, &outWrite, nil, 64<<10); err != nil {
		closeHandle(inWrite)
		return fmt.Errorf("create the output pipe: %w", err)
	}
	defer closeHandle(outWrite)
	if err := windows.CreatePseudoConsole(coord(cols, rows), inRead, outWrite, 0, &t.console); err != nil {
		closeHandle(inWrite)
		closeHandle(outRead)
		return fmt.Errorf("create a pseudo-console: %w", err)
	}
	t.input, t.output = os.NewFile(uintptr(inWrite), "terminal"), os.NewFile(uintptr(outRead), "terminal")
	return nil
}

// spawn starts the shell suspended, so that it is in the job object before it can
// start anything.
func (t *terminal) spawn(spec Spec) (windows.Handle, error) {
	shell, err := createSuspended(spec, t.console)
	if err != nil {
		return 0, err
	}
	closeHandle(shell.Thread)
	t.pid = int(shell.ProcessId)
	if t.tree, err = proctree.Resume(t.pid, proctree.Options{SpareOwners: true}); err != nil {
		defer closeHandle(shell.Process)
		return 0, errors.Join(err, windows.TerminateProcess(shell.Process, 1))
	}
	return shell.Process, nil
}

// watch owns the shell's handle.
func (t *terminal) watch(shell windows.Handle) {
	_, _ = windows.WaitForSingleObject(shell, windows.INFINITE)
	var code uint32
	_ = windows.GetExitCodeProcess(shell, &code)
	closeHandle(shell)
	t.code = int(int32(code)) // signed, as shells show it
	close(t.exited)
	_ = t.end() // Close reports the error.
}

// closeConsole has its own goroutine: before build 26100, ClosePseudoConsole
// waits until the programs have gone and the output has been read.
func (t *terminal) closeConsole() {
	t.mu.Lock()
	console := t.console
	t.console = 0
	t.mu.Unlock()
	windows.ClosePseudoConsole(console)
	close(t.hungUp)
}

func (t *terminal) endTree() error {
	t.hangUp()
	await(t.drained, grace)
	_, err := t.tree.End()
	return err
}

func (t *terminal) Close() error { return t.close() }

func (t *terminal) release() error {
	err := t.end()
	await(t.drained, drainTimeout)
	// Closing a pipe cancels the calls that are blocked on it.
	err = errors.Join(err, t.output.Close(), t.input.Close())
	await(t.hungUp, drainTimeout)
	if err == nil {
		<-t.exited
	}
	return err
}

func (t *terminal) Read(p []byte) (int, error) {
	n, err := t.output.Read(p)
	if err != nil {
		t.sawEnd()
		return n, io.EOF
	}
	return n, nil
}

func (t *terminal) Write(p []byte) (int, error) { return t.input.Write(p) }

// Interrupt does not wait long behind a Write: the console queues any amount
// of input, whether or not a program reads it.
func (t *terminal) Interrupt() error {
	_, err := t.input.Write([]byte{ctrlC})
	return err
}

func (t *terminal) Resize(cols, rows int) error {
	if err := checkSize(cols, rows); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.console == 0 {
		return os.ErrClosed
	}
	if err := windows.ResizePseudoConsole(t.console, coord(cols, rows)); err != nil {
		return fmt.Errorf("resize the pseudo-console: %w", err)
	}
	return nil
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

// Probe returns Unknown for everything. Only a process attached to a console can
// read its mode, and this one would have to give up its own console to attach.
func (t *terminal) Probe() Probe { return Probe{} }

func await(event <-chan struct{}, limit time.Duration) {
	select {
	case <-event:
	case <-time.After(limit):
	}
}

func coord(cols, rows int) windows.Coord { return windows.Coord{X: int16(cols), Y: int16(rows)} }

func closeHandle(handle windows.Handle) { _ = windows.CloseHandle(handle) }

func kernel32(name string) *windows.LazyProc {
	return windows.NewLazySystemDLL("kernel32.dll").NewProc(name)
}
