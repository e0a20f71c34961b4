package proctree

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/sessions/internal/guard"
	"github.com/holdfast/holdfast/sessions/internal/proc"
	"github.com/holdfast/holdfast/sessions/internal/pty/ptytest"
)

// The search for a shell's leftovers begins as the shell exits, which is just
// when a daemon that it started is handing over from parent to child.
func TestADaemonThatIsStillForkingIsFound(t *testing.T) {
	t.Parallel()
	for round := range 60 {
		// The count slides the hand-over across the search.
		cmd := exec.Command("/bin/sh", "-c", fmt.Sprintf(`trap '' HUP; (i=0; while [ $i -lt %d ]; do i=$((i+1)); done; exec sleep 300 &) &`, 10*round))
		tree := start(t, cmd, Options{})
		waitErr := cmd.Wait()
		if _, err := tree.End(); err != nil || waitErr != nil {
			t.Fatal(err, waitErr)
		}
		for _, p := range proc.All() {
			if marked(p.PID, tree.mark) {
				t.Errorf("round %d left process %d (killing it: %v)", round, p.PID, p.Signal(syscall.SIGKILL))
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

func start(t *testing.T, cmd *exec.Cmd, options Options) *Tree {
	t.Helper()
	cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH"))
	tree, err := Start(cmd, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = tree.End() })
	return tree
}

// Once a program is gone, its id can come to name a stranger's session.
func TestAReusedSessionIDIsNotOwned(t *testing.T) {
	t.Parallel()
	stranger := start(t, exec.Command("sleep", "300"), Options{})
	earlier := &Tree{root: stranger.root, started: stranger.started - 1, mark: guard.NewMark()}
	if members := earlier.Members(); len(members) > 0 || earlier.Has(stranger.root) || len(stranger.Members()) != 1 {
		t.Errorf("it claims %v, and the stranger %v", members, stranger.Members())
	}
}

func TestAMultiplexerAndWhatItStartedAreSpared(t *testing.T) {
	t.Parallel()
	for name, startServer := range map[string]string{"tmux": `tmux -S "$PWD/socket" -f /dev/null new -d`, "screen": `SCREENDIR=$PWD screen -c /dev/null -dm`} {
		for _, how := range []string{"End", "the guard"} {
			t.Run(name+" by "+how, func(t *testing.T) {
				t.Parallel()
				need.Program(t, name)
				tree, pids := startInMultiplexer(t, startServer)
				if how == "End" {
					if spared, err := tree.End(); err != nil || len(spared) != 1 || spared[0].Name != name+" server" {
						t.Errorf("it spared %v: %v", spared, err)
					}
				} else if err := tree.guard.Trigger(time.Minute, func() {}); err != nil {
					t.Error(err)
				}
				for what, pid := range pids {
					if _, alive := proc.Inspect(pid); alive != (what != "background job") {
						t.Errorf("the %s is alive: %v", what, alive)
					}
				}
			})
		}
	}
}

// startInMultiplexer starts a tree with a background job and a server, in whose
// window run a program and a daemon.
func startInMultiplexer(t *testing.T, startServer string) (*Tree, map[string]int) {
	const window = `daemon=$(setsid sleep 300 >/dev/null & echo $!); echo $daemon $$ >pids; exec env -i sleep 300`
	cmd := exec.Command("/bin/sh", "-c", `mkfifo pids; sleep 300 >/dev/null & `+startServer+` sh -c "$0" >/dev/null; echo $! $(cat pids)`, window)
	cmd.Dir = t.TempDir()
	output, err := cmd.StdoutPipe()
	if err := errors.Join(err, os.Chmod(cmd.Dir, 0o700)); err != nil {
		t.Fatal(err)
	}
	tree := start(t, cmd, Options{SpareOwners: true})
	t.Cleanup(func() {
		all := &Tree{root: tree.root, started: tree.started, mark: tree.mark}
		_, _ = all.endMembers()
	})
	var job, daemon, program int
	if _, err := fmt.Fscan(output, &job, &daemon, &program); err != nil || cmd.Wait() != nil {
		t.Fatal(err)
	}
	// The guard's script cannot read the variables of a process that is in an exec.
	ptytest.Eventually(t, "the daemon sleeps", func() bool {
		p, _ := proc.Inspect(daemon)
		return p.Name == "sleep" && len(environment(daemon)) > 0
	})
	return tree, map[string]int{"background job": job, "daemon": daemon, "window's program": program}
}
