//go:build linux || darwin

package pty

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/guard"
)

const (
	// grace lets programs remove lock files and save work before they are killed.
	grace = 500 * time.Millisecond
	// killTimeout bounds the wait for a process that is stuck in the kernel.
	killTimeout = 5 * time.Second
)

// removeScratch goes ahead of the guard's script. A dismissed guard is killed, and runs no trap.
const removeScratch = `trap 'rm -rf -- "$2"' EXIT` + "\n"

// identity names one process for good: an id alone can be used again.
type identity struct {
	pid     int
	started int64
}

// process is a live process that is not a zombie.
type process struct {
	identity
	parent, session int
}

// tree finds and ends a shell's descendants. A process belongs to it if it is
// in the shell's session, carries the mark, or has a parent that belongs.
type tree struct {
	shell   int
	started int64 // no member is older
	mark    guard.Mark
	guard   *guard.Guard // nil if it could not be started
	end     func() error

	mu     sync.Mutex
	known  map[identity]bool // the last members, which stay so if orphaned
	reused bool              // the shell's id is another's
	ended  bool
}

// newTree must be called before the shell is reaped.
func newTree(shell int, mark guard.Mark, scratch string) *tree {
	stamp(shell, mark)
	t := &tree{shell: shell, mark: mark}
	if p, ok := inspect(shell); ok {
		t.started = p.started
	}
	t.end = sync.OnceValue(t.sweep)
	// The guard matters only if this process is killed, so a system without
	// /bin/sh still gets its terminal.
	t.guard, _ = guard.Start(&exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", removeScratch + guard.Script, "holdfast-guard", mark.String(), scratch},
		Dir: "/", Env: []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	})
	return t
}

func (t *tree) members() []process {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return nil
	}
	var members []process
	others := map[int][]process{} // by parent
	all := processes()
	// An id is free again once its process and its session are both gone.
	t.reused = t.reused || slices.ContainsFunc(all, func(p process) bool { return p.pid == t.shell && p.started != t.started })
	for _, p := range all {
		switch {
		case p.started < t.started:
		case p.session == t.shell && !t.reused || t.known[p.identity] || marked(p.pid, t.mark):
			members = append(members, p)
		default:
			others[p.parent] = append(others[p.parent], p)
		}
	}
	t.known = map[identity]bool{}
	for i := 0; i < len(members); i++ {
		t.known[members[i].identity] = true
		members = append(members, others[members[i].pid]...)
	}
	return members
}

// survivors is members, for deciding that there are none. A scan misses a
// process whose parent forks it and exits while the scan is under way, and a
// daemon does that twice.
func (t *tree) survivors() []process {
	for range 3 {
		if members := t.members(); len(members) > 0 {
			return members
		}
	}
	return nil
}

func (t *tree) sweep() error {
	left := t.survivors()
	for _, p := range left {
		_ = p.signal(syscall.SIGHUP, syscall.SIGTERM, syscall.SIGCONT)
	}
	left = t.outlast(left, grace, func(process) bool { return true })
	left = t.outlast(left, killTimeout, func(p process) bool {
		return !errors.Is(p.signal(syscall.SIGKILL), syscall.EPERM)
	})
	t.mu.Lock()
	t.ended = true
	t.mu.Unlock()
	if t.guard != nil {
		t.guard.Dismiss()
	}
	if len(left) > 0 {
		return fmt.Errorf("process %d could not be ended: it belongs to another user or is stuck in the kernel", left[0].pid)
	}
	return nil
}

// outlast applies act to the members until none is left, act finds none worth
// waiting for, or time is up. It returns those that remain. It has to poll,
// since they are not this process's children.
func (t *tree) outlast(left []process, limit time.Duration, act func(process) bool) []process {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; len(left) > 0; pause = min(2*pause, 50*time.Millisecond) {
		hopeful := false
		for _, p := range left {
			hopeful = act(p) || hopeful
		}
		if !hopeful || time.Now().After(deadline) {
			break
		}
		time.Sleep(pause)
		left = t.survivors()
	}
	return left
}

// signal does nothing if the id has passed to another process. On Linux the
// handle is a pidfd, so the id cannot change hands after the check either.
func (id identity) signal(signals ...syscall.Signal) error {
	handle, err := os.FindProcess(id.pid)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if now, ok := inspect(id.pid); !ok || now.identity != id {
		return nil
	}
	for _, signal := range signals {
		if err := handle.Signal(signal); err != nil {
			return err
		}
	}
	return nil
}
