package sessions

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/holdfast/holdfast/deploy/need"
)

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Not parallel, since it weighs the heap.
func TestFloodsLeaveMemoryFlat(t *testing.T) {
	m, home := newManager(t, "bash", nil)
	r, other := openIn(t, m, home), openIn(t, m, home)
	before := heapInUse()

	size := "100000000"
	if *suiteConsole != plainConsole {
		size = "12000000" // the stand-in is slow
	}
	v := r.run("echo first; head -c " + size + " /dev/zero | tr '\\0' x; echo; echo last")
	if r.has(v, "xxx\nlast\n", 0); !strings.HasPrefix(v.Output, "first\n") || len(v.Output) > DefaultMaxBytes || !strings.Contains(v.Hint, "still kept") {
		t.Errorf("a long line gave %d bytes, from %.20q, and the hint %q", len(v.Output), v.Output, v.Hint)
	}
	page := r.view(r.Read(t.Context(), ReadOptions{Cursor: &v.Omitted.From}, Wait{}))
	if page.Omitted == nil || page.Omitted.From != v.Omitted.From || !page.More || page.Output == "" {
		t.Errorf("a read of lost output gave %v, more: %v", page.Omitted, page.More)
	}
	noise := make([]byte, 3_000_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	r.write("noise", string(noise))
	r.start("stty -echo; cat noise; stty echo; echo; echo last")
	r.has(r.until(StateIdle), "", 0)
	r.check("echo ok", "ok\n", 0)

	r.view(r.Run(t.Context(), "yes", Wait{Timeout: patience, For: "y\ny"}))
	other.check("echo ok", "ok\n", 0)
	r.has(r.sendFor("never", "", "ctrl-c"), "", 130)
	if grown := heapInUse() - before; grown > KeptOutput+2<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
}

func TestInputToAProgramThatNeverReads(t *testing.T) {
	lines := strings.Repeat("touch ran\n", MaxCommand/10)
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.view(r.Run(t.Context(), sleeper, Wait{Timeout: patience, For: "started"}))
		var err error
		for range 3 {
			_, err = r.StartInput(Input{Data: lines}, longWait)
		}
		refused(t, err, ErrCapacity, "ctrl-c")
		v := r.sendFor("never", "", "ctrl-c")
		if r.has(v, "", 130); !strings.Contains(v.Hint, "discarded") {
			t.Errorf("the hint is %q", v.Hint)
		}

		r.view(r.Run(t.Context(), "echo started; until [ -e go ]; do sleep 0.05; done", Wait{Timeout: patience, For: "started"}))
		r.send(lines)
		r.touch("go")
		r.until(StateIdle)
		r.check("ls", "go\n", 0) // what was left over did not run

		r.start("sleep 100")
		r.send(lines)
		if v := r.Close(t.Context()); v.State != StateExited {
			t.Errorf("close gave %s", v.State)
		}
	})
}

func TestCloseEndsDescendants(t *testing.T) {
	need.UnixProgram(t, "python3")
	eachShell(t, "bash", func(t *testing.T, r rig) {
		const server = `import os, socket, time
s = socket.create_server(("127.0.0.1", 0))
print(s.getsockname()[1], os.getpid(), "up", flush=True)
time.sleep(100)`
		v := r.view(r.Run(t.Context(), "export S='"+server+`'; sh -c 'python3 -c "$S" & wait'`, Wait{Timeout: patience, For: "up"}))
		var port, pid int
		_, err := fmt.Sscan(v.Output, &port, &pid)
		if must(t, err); !r.manager.OwnsProcess(pid) || r.manager.OwnsProcess(1) {
			t.Error("OwnsProcess is wrong")
		}
		for range 2 {
			if v := r.Close(t.Context()); v.State != StateExited {
				t.Fatalf("got %+v", v)
			}
		}
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port))
		must(t, err)
		must(t, listener.Close())
		if got := r.until(StateExited).Output; !strings.HasPrefix(got, v.Output) {
			t.Errorf("the output is now %q", got)
		}
	})
}

// Not parallel, since it counts what the process holds.
func TestExitRacingCloseLeaksNothing(t *testing.T) {
	rounds := 1000
	if testing.Short() {
		rounds = 50
	}
	m, home := newManager(t, "bash", nil)
	t.Setenv("TMPDIR", t.TempDir())
	openIn(t, m, home).Close(t.Context()) // so that what is made once exists
	goroutines, files := goleak.IgnoreCurrent(), entries(t, "/dev/fd")

	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for i := range rounds / 4 {
				raceExitAndClose(t, m, i%3)
			}
		})
	}
	workers.Wait()
	if len(m.List()) > maxClosed+4 {
		t.Errorf("%d closed sessions are remembered", len(m.List()))
	}
	must(t, m.Shutdown(t.Context()))
	goleak.VerifyNone(t, goroutines)
	// A job that the shell forked as it exited is the one most easily missed.
	environments, err := filepath.Glob("/proc/[0-9]*/environ")
	must(t, err)
	for _, path := range environments {
		if environment, _ := os.ReadFile(path); strings.Contains(string(environment), "HOME="+home+"\x00") {
			t.Errorf("%s is of a process that was left running", path)
		}
	}
	if now, left := entries(t, "/dev/fd"), entries(t, os.TempDir()); now > files || left > 0 {
		t.Errorf("%d files are open, against %d before; %d folders are left", now, files, left)
	}
}

// raceExitAndClose closes a shell that is starting, about to exit, or exiting.
func raceExitAndClose(t *testing.T, m *Manager, lateness int) {
	op, err := m.StartOpen(t.Context(), "", OpenOptions{})
	if err != nil {
		t.Error(err)
		return
	}
	s := op.Session()
	if lateness > 0 {
		op.Wait(t.Context())
	}
	if op, err = s.StartRun("sleep 100 & echo go; exit", Wait{Timeout: patience, For: "go"}); err == nil && lateness > 1 {
		op.Wait(t.Context())
	}
	if v := s.Close(t.Context()); err != nil || v.State != StateExited {
		t.Errorf("got %+v, %v", v, err)
	}
	if p, err := os.FindProcess(s.term.Pid()); err == nil {
		if p.Signal(syscall.Signal(0)) == nil {
			t.Errorf("process %d is left", p.Pid)
		}
		_ = p.Release()
	}
}

func entries(t *testing.T, dir string) int {
	t.Helper()
	f, err := os.Open(dir)
	must(t, err)
	names, err := f.Readdirnames(0)
	must(t, errors.Join(err, f.Close()))
	return len(names)
}
