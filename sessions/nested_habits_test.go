//go:build unix

package sessions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

// enterLocal starts a shell inside a new session, whose home has the given files.
func enterLocal(t *testing.T, shell string, files map[string]string) rig {
	t.Helper()
	need.Program(t, strings.Fields(shell)[0])
	r := open(t, "bash", files)
	r.enter(shell)
	return r
}

func TestTheNestedHookWithstandsAUsersHabits(t *testing.T) {
	t.Parallel()
	// This cd, as zoxide's does, finds a folder for any name.
	const habits = "alias head=false tr=false od=false grep=false; cd() { OLDPWD=$PWD; seen=$1; }; IFS=,\n"
	for shell, files := range map[string]map[string]string{
		"bash --rcfile rc": {"rc": habits + `bind '"\C-e": ">wrong\r"'`},
		"ENV=rc dash":      {"rc": habits},
		"zsh":              {".zshrc": habits + "for letter in {A..Z}; do alias -g $letter='| false'; done; bindkey -s '^E' ':>wrong\\r'"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			r := enterLocal(t, "env "+shell, files)
			r.check("PATH=/nowhere", "", 0)
			r.send("\n") // after any typing, the next run clears the line
			r.until(StateIdle)
			r.check("test -e wrong", "", 1)
			long := strings.Repeat("x", 600)
			r.check("echo "+long, long+"\n", 0)
			folder := filepath.Join(r.home, "a folder whose name is sent in several parts")
			must(t, os.Mkdir(folder, 0o700))
			moved := r.view(await(t.Context())(r.StartRunIn(folder, `echo "$seen"`, longWait)))
			if r.is(moved, folder+"\n", 0); moved.Cwd != folder {
				t.Errorf("cwd is %q, want %q", moved.Cwd, folder)
			}
			if v := r.view(await(t.Context())(r.StartRunIn("missing", "echo ran", longWait))); *v.ExitCode == 0 || strings.Contains(v.Output, "ran\n") {
				t.Errorf("a missing folder gave %+v", v)
			}
			stopped := r.run("echo before; exit 3")
			r.is(stopped, "before\n", 3)
			r.isInside(stopped, whoami(t))
			r.run(`/bin/sh -c 'kill -STOP $$'`)
			r.isInside(r.run("exit"), "")
		})
	}
}

func TestAnUnsetVariableEndsAllOfANestedCommand(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "dash"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			r := enterLocal(t, shell, map[string]string{".zshrc": ""})
			for _, command := range []string{": ${UNSET:?}\ntouch ran", "set -u\n: $UNSET\ntouch ran"} {
				if v := r.run(command); v.ExitCode == nil || *v.ExitCode == 0 {
					t.Errorf("%q gave %+v, want a failure", command, v)
				}
				r.check("test -e ran", "", 1)
			}
		})
	}
}

func TestANestedShellTracesNoStepOfTheHookAtAFailure(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			r := enterLocal(t, shell, map[string]string{".zshrc": ""})
			if v := r.run("set +e; set -x; false; echo after; set +x"); strings.Contains(v.Output, "__hf") || !strings.Contains(v.Output, "echo after") {
				t.Errorf("the trace is %q", v.Output)
			}
		})
	}
}

func TestUnreadTypingInAPOSIXShell(t *testing.T) {
	t.Parallel()
	// It ends once a line has been typed, which it leaves unread.
	const waits = `bash -c 'echo wait""ing; until read -t 0; do sleep 0.02; done'`
	for _, shell := range []string{"dash", "busybox sh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			r := enterLocal(t, shell, nil)
			r.view(r.Run(t.Context(), waits, Wait{Timeout: patience, For: "^waiting"}))
			r.send("touch wrong\n")
			if v := r.until(StateIdle); *v.ExitCode != 0 || !strings.Contains(v.Hint, "discarded") {
				t.Errorf("a run that left a line unread gave %+v", v)
			}
			r.check("test -e wrong", "", 1)

			// After a typed command the line runs, and the session is busy with it.
			r.sendFor("^waiting", waits+"\n")
			const ahead = `sh -c 'echo sec""ond; read line; exit $line'`
			r.send(ahead + "\n")
			r.untilPrinted("second")
			_, err := r.Run(t.Context(), "echo typed", longWait)
			refused(t, err, ErrSessionBusy, "nothing was typed")
			r.send("6\n")
			r.has(r.until(StateIdle), "second\n", 6)

			r.sendFor("^waiting", waits+"\n")
			r.send("for word in one; do\n")
			r.until(StateInput)
			r.send("echo $word; done\n")
			r.has(r.until(StateIdle), "one\n", 0)
			r.check("echo back", "back\n", 0)
		})
	}
}
