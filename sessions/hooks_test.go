package sessions

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

func TestTheFirstBackgroundJobIsNumberOne(t *testing.T) {
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		r.has(r.run("sleep 100 &"), "[1] ", 0)
		r.has(r.run("kill %1; wait $!"), "", 143)
		r.has(r.runIn(os.TempDir(), "sleep 100 & kill %1; wait $!"), "[1] ", 143)
	})
}

func TestAnErrTrapRunsOnceForAFailure(t *testing.T) {
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		r.check("trap 'echo caught $?' ERR; false", "caught 1\n", 1)
		r.check("sh -c 'exit 3'", "caught 3\n", 3)
		r.check("true", "", 0)
		r.check("set -e; false; echo no", "caught 1\n", 1)
		if r.profile == "bash" {
			r.check("f() { false; }; f", "caught 1\n", 1)
			r.check("set +E; trap 'echo caught $?' ERR; trap : USR1; f", "caught 1\n", 1)
			r.check("set -E; f", "caught 1\ncaught 1\n", 1)
		}
	})
}

func TestRunLeavesViCommandMode(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.check("set -o vi", "", 0)
		r.sendFor("never", "echo x >>once\n")
		for _, typed := range []string{"\x1b", "echo wrong\x1b", "\x1bk", "\x1bd"} {
			r.send(typed)
			if r.check("cat once", "x\n", 0); r.command.retries > 0 {
				t.Errorf("after %q, the first trigger was lost", typed)
			}
		}
	})
}

func TestClearingTheLineRunsNoKeyBindingOfTheUsers(t *testing.T) {
	rc := func(_ *testing.T, shell string) string {
		if shell == "zsh" {
			return `for map in emacs viins; bindkey -M $map -s '^E' 'touch e\n' '^U' 'touch u\n'`
		}
		return `for map in emacs vi-insert; do bind -m $map -x '"\C-e": touch e'; bind -m $map '"\C-u": "touch u\n"'; done`
	}
	eachShellWith(t, "bash zsh", rc, func(_ *testing.T, r rig) {
		for _, change := range []string{":", "set -o vi", "source ~/" + rcFiles[r.profile]} {
			r.has(r.run(change), "", 0)
			r.is(r.sendFor("never", "echo typed\n"), "typed\n", 0)
			r.check("/bin/ls", "", 0)
		}
	})
}

func TestBashInPOSIXModeIsGivenNoTrap(t *testing.T) {
	t.Parallel()
	r := open(t, "bash", map[string]string{".bashrc": "set -o posix"})
	r.check("false", "", 1)
}

// Without the prompt's marks, a command ends only after a timeout.
func TestThePromptIsMarkedWhereverStderrGoes(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		for _, redirect := range []string{"exec 2>file", "exec 2> >(cat >>file)", "exec 2>&1; readonly PS1"} {
			r.has(r.run(redirect), "", 0)
			r.check("echo hi; false", "hi\n", 1)
			r.has(r.sendFor("never", "echo typed\n"), "typed\n", 0)
			r.mu.Lock()
			if r.prompt.guessed {
				t.Errorf("after %q, the prompt had no marks", redirect)
			}
			r.mu.Unlock()
		}
		r.check("grep -c "+r.channel.Nonce+" file", "0\n", 1)
	})
}

func TestAReadOnlyPromptCommandStillRuns(t *testing.T) {
	t.Parallel()
	r := open(t, "bash", map[string]string{".bashrc": `readonly PROMPT_COMMAND='((++prompts)); PS1="theme> "'`})
	r.check("mkdir sub; cd sub; prompts=0; false || exit 3", "", 3)
	if v := r.run("set -e; echo $prompts; false; echo no"); v.Cwd != r.home+"/sub" {
		t.Errorf("got %+v", v)
	} else {
		r.is(v, "1\n", 1)
	}
	if v := r.run(`echo "unclosed`); !strings.Contains(v.Output, "unexpected EOF") || v.ExitCode == nil || *v.ExitCode == 0 {
		t.Errorf("got %+v", v) // the code is 2, or 1 in bash 4
	}
	r.has(r.run(`echo last \`), "last", 0)
	r.has(r.sendFor("never", "(exit 4)\n"), "", 4)
	r.is(r.runIn(r.home, "echo ${PWD##*/}"), filepath.Base(r.home)+"\n", 0)
}

func TestZshOutlivesAnUnsetVariableUnderErrExit(t *testing.T) {
	eachShell(t, "zsh", func(_ *testing.T, r rig) {
		r.check(`v=kept; print 'set -eu' >strict; strictly() { setopt err_exit no_unset }`, "", 0)
		for _, strict := range []string{"setopt errexit nounset", "setopt ERR_EXIT; unsetopt unset", "source ./strict", "strictly"} {
			r.has(r.run(strict+"; echo $nope; echo no"), "nope: parameter not set\n", 1)
			r.check("echo $v$nope; false; echo on", "kept\non\n", 0)
		}
		r.check("setopt errexit; unsetopt errexit; false; echo on", "on\n", 0)
	})
}

func TestTheHookOutlivesACleanerOfTemporaryFiles(t *testing.T) {
	eachShell(t, "bash", func(_ *testing.T, r rig) {
		clean := "find '" + r.channel.Dir + "' -type f -delete"
		r.check("v=kept", "", 0)
		r.has(r.run(clean+"; set -eu; echo $nope"), "nope", 1)
		r.check("echo $v; "+clean, "kept\n", 0)
		r.has(r.run("exec bash"), "", 0)
		r.check("echo ok", "ok\n", 0)
	})
}

func TestGitSaysThatItsEditorWasSkipped(t *testing.T) {
	need.UnixProgram(t, "git")
	eachShell(t, "bash", func(_ *testing.T, r rig) {
		r.has(r.run(`git init -q . && git config user.name a && git config user.email a@example.com && for i in 1 2 3; do git commit -q --allow-empty -m $i; done`), "", 0)
		r.has(r.run("git rebase -i HEAD~2"), "git-rebase-todo was not edited. To get one, set GIT_EDITOR", 0)
		r.has(r.run("git commit --allow-empty"), "skipped the editor", 1)
		r.has(r.run(`GIT_EDITOR="sed -i.old s/3/three/" git commit --amend --allow-empty`), "three", 0)
	})
}

func TestATmuxServerGetsNoneOfTheSessionsSettings(t *testing.T) {
	tmux := need.UnixProgram(t, "tmux")
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		dir, err := os.MkdirTemp("", "tmux") //nolint:usetesting // A socket's path must be short.
		must(t, err)
		socket := filepath.Join(dir, "s")
		t.Cleanup(func() { must(t, errors.Join(exec.Command(tmux, "-S", socket, "kill-server").Run(), os.RemoveAll(dir))) }) //nolint:noctx // The test's has ended.
		r.check("tmux -S "+socket+" -f /dev/null new -d 'sleep 600'", "", 0)
		env, err := exec.CommandContext(t.Context(), tmux, "-S", socket, "show-environment", "-g").Output()
		must(t, err)
		for _, name := range []string{"GIT_EDITOR", "GIT_PAGER", "PAGER", "AWS_PAGER", "HISTFILE", "LESSHISTFILE", sessionVariable} {
			if strings.Contains("\n"+string(env), "\n"+name+"=") {
				t.Errorf("the server has %s", name)
			}
		}
		r.check("printenv GIT_PAGER "+sessionVariable, "cat\n"+r.id+"\n", 0)
	})
}

func TestDiscardedInputIsAlwaysReported(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		need.UnixProgram(t, "sh")
		leaveUnread := func() *Operation {
			_ = os.Remove(filepath.Join(r.home, "go")) // it is not there the first time
			op, err := r.StartRun("sh -c 'echo started; until [ -e go ]; do sleep 0.05; done'", Wait{Timeout: patience, For: "started"})
			must(t, err)
			op.Wait(t.Context())
			r.send(strings.Repeat("touch ran\n", 110))
			op, err = r.StartRead(ReadOptions{}, longWait)
			must(t, err)
			r.touch("go")
			return op
		}
		if v := leaveUnread().Wait(t.Context()); !strings.Contains(v.Hint, "never read were discarded") {
			t.Errorf("a read gave the hint %q", v.Hint)
		}
		leaveUnread()
		r.mu.Lock()
		for r.state != StateIdle {
			r.sleepLocked(t.Context(), r.changed.next(), patience)
		}
		r.mu.Unlock()
		if v := r.run("/bin/ls"); v.Output != "go\n" || !strings.Contains(v.Hint, "previous command never read") {
			t.Errorf("the next run gave %+v", v)
		}
		if v := r.run("/bin/ls"); v.Hint != "" {
			t.Errorf("it was said again: %q", v.Hint)
		}
	})
}

func TestBulkInputBeforeTheFirstPromptReachesTheCommand(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			m, home := newManager(t, shell, map[string]string{rcFiles[shell]: "until [ -e ~/go ]; do sleep 0.05; done"})
			op, err := m.StartRun(t.Context(), "head -n 300 | wc -c", RunOptions{}, longWait)
			must(t, err)
			r := rig{op.Session(), t, home}
			_, err = r.StartInput(Input{Data: strings.Repeat("123456789\n", 300)}, longWait)
			must(t, err)
			r.touch("go")
			r.has(r.until(StateIdle), "3000\n", 0)
		})
	}
}

func TestABlockedStartPointsToProtectionHistory(t *testing.T) {
	denied := fmt.Errorf("start pwsh.exe: %w", syscall.Errno(5))
	if err := explainBlockedStart("windows", denied); !errors.Is(err, denied) || !strings.Contains(err.Error(), "Protection history") {
		t.Errorf("got %v", err)
	}
	for system, err := range map[string]error{"linux": denied, "windows": syscall.Errno(2)} {
		if got := explainBlockedStart(system, err); got.Error() != err.Error() {
			t.Errorf("on %s, got %v", system, got)
		}
	}
}
