package pty

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/sessions/internal/guard"
)

// A program chooses its own name, and must not be able to pass for another's child by it.
func FuzzParseStat(f *testing.F) {
	f.Add("sleep")
	f.Add("x) Z 1 1 1 (y\n")
	f.Fuzz(func(t *testing.T, name string) {
		parseStat(42, []byte(name))
		got, ok := parseStat(42, []byte("42 ("+name+") S 7 8 9 34816 42 4194304 90 0 0 0 0 0 0 0 20 0 1 0 123456 5582848 226\n"))
		if want := (process{identity{42, 123456}, 7, 9}); !ok || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

// The search for a shell's leftovers begins as the shell exits, which is just
// when a daemon that it started is handing over from parent to child.
func TestADaemonThatIsStillForkingIsFound(t *testing.T) {
	t.Parallel()
	for round := range 60 {
		// The count slides the hand-over across the search.
		terminal, err := start(script(fmt.Sprintf(`trap '' HUP; (i=0; while [ $i -lt %d ]; do i=$((i+1)); done; exec sleep 300 &) &`, 10*round)))
		if err != nil {
			t.Fatal(err)
		}
		terminal.Wait()
		if err := terminal.Close(); err != nil {
			t.Fatal(err)
		}
		for _, p := range processes() {
			if marked(p.pid, terminal.tree.mark) {
				t.Errorf("round %d left process %d (killing it: %v)", round, p.pid, p.signal(syscall.SIGKILL))
			}
		}
	}
}

// What the shell forks before it is stamped has only the variable, and the
// kernel shows no environment, or a part, in the middle of an exec.
func TestTheVariableIsFoundDuringAnExec(t *testing.T) {
	t.Parallel()
	const again = `if [ ${#1} -lt 200 ]; then exec /bin/sh -c "$0" "$0" "x$1"; fi; echo done; read x`
	mark := guard.NewMark()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", again, again)
	cmd.Env = []string{"FILLER=" + strings.Repeat("x", 8192), mark.Variable()}
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	var done atomic.Bool
	go func() {
		_, _ = stdout.Read(make([]byte, 8))
		done.Store(true)
	}()
	looks, misses := 0, 0
	for last := false; !last; looks++ {
		last = done.Load()
		if !marked(cmd.Process.Pid, mark) {
			misses++
		}
	}
	if misses > 0 {
		t.Errorf("%d of %d looks missed the mark", misses, looks)
	}
	if marked(cmd.Process.Pid, guard.NewMark()) {
		t.Error("it has another mark too")
	}
	_, _ = stdin.Close(), cmd.Wait()
}
