//go:build linux || darwin

package proctree

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/guard"
	"github.com/holdfast/holdfast/sessions/internal/proc"
)

// grace lets programs remove lock files and save work before they are killed.
const grace = 500 * time.Millisecond

// These go ahead of the guard's script, as the options ask. A dismissed guard
// is killed, and runs no trap.
const (
	removeScratch = `trap 'rm -rf -- "$2"' EXIT` + "\n"
	awaitOwnExit  = "read -r _; sleep 1\n"
)

// Tree is a program and its descendants. A process belongs to it if it is in the
// program's session, carries the mark, or has a parent that belongs.
type Tree struct {
	root    int
	started int64 // no member is older
	mark    guard.Mark
	options Options
	guard   *guard.Guard // nil if it could not be started
	end     func() ([]Spared, error)

	mu     sync.Mutex
	known  map[proc.Identity]bool // the last members, which stay so if orphaned
	reused bool                   // the root's id is another's
	ended  bool
}

// Start starts a command in a session of its own, as the root of a new tree.
// The caller waits for the command, and calls End even if it has exited.
func Start(cmd *exec.Cmd, options Options) (*Tree, error) {
	t := &Tree{mark: guard.NewMark(), options: options}
	cmd.Env = append(slices.Clone(cmd.Env), t.mark.Variable())
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Setsid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t.root = cmd.Process.Pid
	stamp(t.root, t.mark)
	if p, ok := proc.Inspect(t.root); ok {
		t.started = p.Started
	}
	t.end = sync.OnceValues(t.endMembers)
	script := removeScratch
	if options.SpareOwners {
		script += guard.SpareOwners
	}
	if options.ExitsByItself {
		script += awaitOwnExit
	}
	// The guard matters only if this process is killed, so a system without
	// /bin/sh still gets its program.
	t.guard, _ = guard.Start(&exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", script + guard.Script, "holdfast-guard", t.mark.String(), options.Scratch},
		Dir: "/", Env: []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	})
	return t, nil
}

// Members returns the ids of the tree's processes.
func (t *Tree) Members() (pids []int) {
	for _, p := range t.members() {
		pids = append(pids, p.PID)
	}
	return pids
}

// Has reports whether a process is one of the tree's. Unlike Members, it looks
// only at that process and its ancestors, so it is quick on a busy machine.
func (t *Tree) Has(pid int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for p, alive := proc.Inspect(pid); alive && !t.ended && p.Started >= t.started; p, alive = proc.Inspect(p.Parent) {
		if t.claimsLocked(p) {
			return true
		}
	}
	return false
}

// claimsLocked reports whether a process belongs, whoever its parent is.
func (t *Tree) claimsLocked(p proc.Process) bool {
	return p.Session == t.root && !t.reusedLocked() || t.known[p.Identity] || marked(p.PID, t.mark)
}

// reusedLocked reports whether the root's id has gone to another process, as it
// can once the root and its session are both gone.
func (t *Tree) reusedLocked() bool {
	if p, alive := proc.Inspect(t.root); alive && p.Started != t.started {
		t.reused = true
	}
	return t.reused
}

// End asks the processes to exit, kills those that do not, and returns when they
// are gone. It may be called again, and gives the same result.
func (t *Tree) End() ([]Spared, error) { return t.end() }

func (t *Tree) members() []proc.Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return nil
	}
	var members []proc.Process
	others := map[int][]proc.Process{} // by parent
	for _, p := range proc.All() {
		switch {
		case p.Started < t.started:
		case t.claimsLocked(p):
			members = append(members, p)
		default:
			others[p.Parent] = append(others[p.Parent], p)
		}
	}
	t.known = map[proc.Identity]bool{}
	for i := 0; i < len(members); i++ {
		t.known[members[i].Identity] = true
		members = append(members, others[members[i].PID]...)
	}
	return members
}

// remaining returns the members that are to be ended, and the servers that are
// not. A scan misses a process whose parent forks it and exits while the scan is
// under way, and a daemon does that twice, so only three scans show that none is left.
func (t *Tree) remaining() (left []proc.Process, spared []Spared) {
	for range 3 {
		if left = t.members(); t.options.SpareOwners {
			left, spared = withoutMultiplexers(left)
		}
		if len(left) > 0 {
			break
		}
	}
	return left, spared
}

func (t *Tree) endMembers() ([]Spared, error) {
	left, spared := t.remaining()
	// signalUntilGone applies send to the members until none is left, send finds
	// none worth waiting for, or time is up. It polls, since they are not this
	// process's children.
	signalUntilGone := func(limit time.Duration, send func(proc.Process) bool) {
		deadline := time.Now().Add(limit)
		for pause := time.Millisecond; len(left) > 0; pause = min(2*pause, 50*time.Millisecond) {
			worthWaiting := false
			for _, p := range left {
				worthWaiting = send(p) || worthWaiting
			}
			if !worthWaiting || time.Now().After(deadline) {
				return
			}
			time.Sleep(pause)
			left, spared = t.remaining()
		}
	}
	for _, p := range left {
		_ = p.Signal(syscall.SIGHUP, syscall.SIGTERM, syscall.SIGCONT)
	}
	signalUntilGone(grace, func(proc.Process) bool { return true })
	signalUntilGone(killTimeout, func(p proc.Process) bool { return !errors.Is(p.Signal(syscall.SIGKILL), syscall.EPERM) })
	t.mu.Lock()
	t.ended = true
	t.mu.Unlock()
	if t.guard != nil {
		t.guard.Dismiss()
	}
	if len(left) > 0 {
		return spared, fmt.Errorf("process %d could not be ended: it belongs to another user or is stuck in the kernel", left[0].PID)
	}
	return spared, nil
}
