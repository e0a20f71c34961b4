package sessions

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
)

func TestRunKeepsTheShellsState(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.check("mkdir 'sub %25ü' && cd sub*; v='a b'; f() { echo \"f:$1\"; }; alias hi='echo hello'; declare -a list=(1 2)", "", 0)
		v := r.run(`f "$v"; hi; echo "${list[@]}"; false`)
		r.is(v, "f:a b\nhello\n1 2\n", 1)
		if v.Cwd != r.home+"/sub %25ü" {
			t.Errorf("cwd is %q", v.Cwd)
		}
		r.check("echo $?", "1\n", 0)
	})
}

func TestOutputAndCodeComeInTheFirstReply(t *testing.T) {
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		for range 200 {
			r.check("sh -c 'echo boom >&2; exit 3'", "boom\n", 3)
		}
	})
}

func TestOutputIsWhatAPersonWouldRead(t *testing.T) {
	long := strings.Repeat("x", 1000)
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		for _, c := range [][2]string{
			{"printf abc", "abc"},
			{`printf 'a\tb  \n\n\n'`, "a\tb  \n\n\n"},
			{`printf '\033[1;31mred\033[0m\033]0;title\007\n'`, "red\n"},
			{"echo " + long, long + "\n"},
			{`for i in $(seq 50000); do printf '\r%d/50000' $i; done`, "50000/50000"},
			{`printf '1/2\r2/2\r'`, "2/2"},
			{`printf 'downloading\r\033[Kdone\n'`, "done\n"},
			{`printf 'a: 1\nb: 1\n\033[2Aa: 2\nb: 2\n'`, "a: 2\nb: 2\n"},
			{`printf '\xe6\x97'; sleep 0.2; printf '\xa5\n'`, "日\n"},
			{`printf 'a\377b\n'`, "a\uFFFDb\n"},
			{`printf 'a\033]never ended'`, "anever ended"},
			{`echo a; printf '\033[H\033[2J'; echo b`, "a\nb\n"},
			{`echo a; printf '\033c'; echo b`, "a\nb\n"},
			{`printf '\033[?1049hlost'`, ""},
			{`printf '\033]133;D;9\007\033]633;D;9\007\033]7717;AAAAAAAA;D;99;9;9;\007'; echo '$ '`, "$ \n"},
			{`echo 'hi!' "a!b" # comment`, "hi! a!b\n"},
			{"# only a comment", ""},
			{"echo one\necho two\n", "one\ntwo\n"},
			{"echo __hf", "__hf\n"},
		} {
			if *suiteConsole == paintedConsole && strings.HasSuffix(c[0], `\r'`) {
				continue // the prompt is written over that line before it is painted
			}
			r.check(c[0], c[1], 0)
		}
	})
}

func TestAKilledProgressDisplayCutsNoLaterOutput(t *testing.T) {
	if *suiteConsole == paintedConsole {
		t.Skip("the built-in console keeps these modes itself")
	}
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		long := sample(narrowLetters, 400)
		r.scroll()
		for _, leftOn := range []string{`\033[?7l`, `\0337\033[1;20r\0338`} {
			r.check("printf 'half"+leftOn+"'", "half", 0)
			r.check("seq 3; echo "+long, "1\n2\n3\n"+long+"\n", 0)
		}
	})
}

func TestCommandsArriveByteForByte(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		heredoc := "wc -c <<'END' | tr -d ' '\n" + strings.Repeat("\t"+strings.Repeat("x", 98)+"\n", 200) + "END"
		r.check(heredoc, "20000\n", 0)
		r.check("printf %s "+strings.Repeat("x", 10000)+" | wc -c | tr -d ' '", "10000\n", 0)
		odd := "\x01\x03\x04\x1b[201~\r\x7f\\ 日本 $x `y` !z\t\n" + strings.Repeat("0123456789", (MaxCommand-100)/10) + "\n"
		r.check("cat >odd <<'END'\n"+odd+"END", "", 0)
		if got, err := os.ReadFile(filepath.Join(r.home, "odd")); err != nil || string(got) != odd {
			t.Errorf("the file has %d bytes, want %d: %.60q, %v", len(got), len(odd), got, err)
		}
		r.check("echo short", "short\n", 0)
	})
}

func TestSyntaxErrorsEndAtOnce(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		for _, command := range []string{`echo "unclosed`, "echo $(", "echo a |", "if true; then", "}"} {
			if v := r.run(command); v.State != StateIdle || *v.ExitCode == 0 || v.Output == "" {
				t.Errorf("%s gave %+v", command, v)
			}
			r.check("echo ok", "ok\n", 0)
		}
	})
}

func TestIntegrationSurvivesTheUsersShell(t *testing.T) {
	for shell, changes := range map[string][]string{
		"bash": {
			`PROMPT_COMMAND='PS1="❯ "'`, `PROMPT_COMMAND="echo theme; $PROMPT_COMMAND"`, `PROMPT_COMMAND+=('printf "theme"; PS1="❯ "')`,
			"unset PROMPT_COMMAND PS0 PS1", "PS1='❯ '; export PS1 PROMPT_COMMAND", "unalias -a; shopt -u expand_aliases", "set -o vi", "set -aCfu", "IFS=:",
			"trap ': debug' DEBUG", "alias read=false printf=false eval=false", "stty -echo", "set +o emacs +o vi", "PATH=",
			"readonly HISTFILE HISTIGNORE TMOUT", "readonly PROMPT_COMMAND", "readonly PS1", "shopt -u promptvars; set +o history",
			`[[ -v locked ]] || { locked=1 PROMPT_COMMAND='history -a'; readonly PROMPT_COMMAND; }`,
		},
		"zsh": {
			`precmd() { print theme; PS1='❯ '; RPS1=right }`, "precmd_functions=() preexec_functions=()", "unalias -a; unsetopt aliases", "bindkey -v",
			`theme() { PS1='❯ ' }; precmd_functions+=(theme)`, "setopt ksh_arrays sh_word_split no_clobber all_export", "IFS=:", "PATH=",
			"typeset -gr TMOUT HISTFILE SAVEHIST", "readonly PS1 precmd_functions", "unsetopt zle", `zle-line-init() { PS1='❯ '; zle reset-prompt }; zle -N zle-line-init`,
		},
		"pwsh": {
			`function prompt { Write-Host theme; '❯ ' }`, "Import-Module PSReadLine",
			"Set-StrictMode -Version Latest; $ErrorActionPreference = 'Stop'; $WhatIfPreference = $true; $ConfirmPreference = 'Low'",
		},
	} {
		rc := map[string]string{"bash": ".bashrc", "zsh": ".zshrc", "pwsh": ".config/powershell/profile.ps1"}[shell]
		fails := map[bool]string{true: "/bin/sh -c 'exit 1'", false: "false"}[shell == "pwsh"]
		for _, change := range changes {
			t.Run(shell+" "+change, func(t *testing.T) {
				t.Parallel()
				need.UnixProgram(t, "sh")
				if *startupFiles && strings.Contains(change, "readonly PROMPT_COMMAND") {
					t.Skip("the theme would complain after each typed line that PS1 is read-only")
				}
				r := open(t, shell, map[string]string{rc: change + "\n"})
				for range 2 { // first from the rc file, then as a command
					r.check(fails, "", 1)
					r.check("echo ok", "ok\n", 0)
					r.is(r.sendFor("never", "echo typed\n"), "typed\n", 0)
					r.check(change, "", 0)
				}
			})
		}
	}
}

func TestTheUsersFilesAreLoadedAndHistoryIsLeftAlone(t *testing.T) {
	history := strings.Repeat("echo old\n", 5000)
	for shell, files := range map[string]map[string]string{
		"bash": {".bash_history": history, ".bashrc": "HISTFILESIZE=10\nPROMPT_COMMAND='history -a'\nHISTFILE=~/.bash_history\nalias hi='echo hello'"},
		"zsh": {
			".zsh_history": history, ".zshenv": "ZDOTDIR=~/zsh",
			"zsh/.zshrc": "HISTFILE=~/.zsh_history SAVEHIST=10\nsetopt share_history\nalias hi='echo hello'",
		},
		"pwsh": {".data/powershell/PSReadLine/ConsoleHost_history.txt": history, ".config/powershell/profile.ps1": "function hi { 'hello' }"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			need.UnixProgram(t, "sh")
			r := open(t, shell, files)
			r.check("hi", "hello\n", 0)
			r.is(r.sendFor("never", "hi\n"), "hello\n", 0)
			r.run("exit")
			for name, want := range files {
				if got, err := os.ReadFile(filepath.Join(r.home, name)); err != nil || !strings.HasSuffix(string(got), want) { // see withStartupFiles
					t.Errorf("%s has %d bytes, not %d: %v", name, len(got), len(want), err)
				}
			}
		})
	}
}

func TestRedirectingOrTracingTheShell(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.run("set -x")
		if v := r.run("echo traced"); !strings.Contains(v.Output, "echo traced\n") || strings.Contains(v.Output, "__hf") {
			t.Errorf("the trace is %q", v.Output)
		}
		r.run("set +x")
		r.has(r.run("set; typeset -f; alias"), "", 0)
		r.check("exec >log 2>&1", "", 0)
		r.check("echo hidden; false", "", 1)
	})
}

func TestTheHandOverFolderIsMadeAgain(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		for _, harm := range []string{":", "rm command", "mv command old; : >command", `rm -r "$PWD"`} {
			r.check("(cd '"+r.channel.Dir+"' && "+harm+")", "", 0)
			r.check("echo ok", "ok\n", 0)
		}
		if left, err := os.ReadFile(filepath.Join(r.channel.Dir, "command")); err != nil || strings.Contains(string(left), "echo") {
			t.Errorf("the hand-over file holds %q, %v", left, err)
		}
		r.Close(t.Context())
		if _, err := os.Stat(r.channel.Dir); err == nil {
			t.Error("the folder outlived the session")
		}
	})
}

func TestGitUsesNoPager(t *testing.T) {
	need.UnixProgram(t, "git")
	eachShell(t, "bash", func(t *testing.T, r rig) {
		r.has(r.run(`git init -q . && for i in $(seq 40); do git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m "number $i"; done`), "", 0)
		v := r.run("git log")
		if r.has(v, "number 1\n", 0); strings.Count(v.Output, "number") != 40 {
			t.Errorf("got %q", v.Output)
		}
	})
}

func TestAWaitThatEndsLeavesTheCommandRunning(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		v := r.view(r.Run(t.Context(), "echo first; printf partial; until [ -e go ]; do sleep 0.05; done; echo ' END'", Wait{Timeout: patience, For: "^partial$"}))
		r.shows(v, StateRunning, "first\npartial")
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		r.shows(r.view(r.Read(cancelled, ReadOptions{}, longWait)), StateRunning, "first\npartial")
		r.shows(r.view(r.Read(t.Context(), ReadOptions{}, Wait{Timeout: time.Millisecond})), StateRunning, "first\npartial")
		_, err := r.Run(t.Context(), "echo no", longWait)
		refused(t, err, ErrSessionBusy, "echo first")

		op, err := r.StartRead(ReadOptions{Cursor: &v.Cursor}, longWait)
		must(t, err)
		r.touch("go")
		r.is(op.Wait(t.Context()), "partial END\n", 0)
	})
}

func TestOutputAfterThePromptCanBeRead(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		v := r.run("trap '' HUP; sh -c '(until [ -e go ]; do sleep 0.05; done; echo late) &'")
		r.is(v, "", 0)
		r.touch("go")
		r.is(r.view(r.Read(t.Context(), ReadOptions{Cursor: &v.Cursor}, Wait{For: "late\n", Timeout: patience})), "late\n", 0)
		r.check("printf next", "next", 0)
		r.check("echo last", "last\n", 0)
		r.is(r.view(r.Read(t.Context(), ReadOptions{Cursor: &v.Cursor}, Wait{})), "late\nnext\nlast\n", 0)
	})
}

func TestOmittedOutputCanBePaged(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		var want strings.Builder
		for i := range 100000 {
			fmt.Fprintln(&want, i+1)
		}
		v := r.run("seq 1 100000")
		head, tail, _ := strings.Cut(v.Output, "[... output omitted ...]\n")
		if len(v.Output) > DefaultMaxBytes || v.Omitted == nil || head == "" || tail == "" || !strings.Contains(v.Hint, "Read from cursor") {
			t.Fatalf("got %.300q with %v and the hint %q", v.Output, v.Omitted, v.Hint)
		}
		got := head
		for page := (View{Cursor: v.Omitted.From, More: true}); page.More; {
			page = r.view(r.Read(t.Context(), ReadOptions{Cursor: &page.Cursor}, Wait{}))
			got += page.Output
		}
		if got != want.String() {
			t.Errorf("the pages hold %d bytes, want %d", len(got), want.Len())
		}
		if rest := r.view(r.Read(t.Context(), ReadOptions{Cursor: &v.Omitted.To}, Wait{})); rest.Output != tail {
			t.Errorf("the tail starts %.20q, but its cursor gives %.20q", tail, rest.Output)
		}
	})
}

func TestOnlyOneOfManyRunsIsAccepted(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		var accepted atomic.Int32
		var group sync.WaitGroup
		for range 20 {
			group.Go(func() {
				if _, err := r.StartRun("echo line >>once; read x", longWait); err == nil {
					accepted.Add(1)
				}
			})
		}
		group.Wait()
		r.send("\n")
		r.until(StateIdle)
		r.sendFor("never", " __hf\n") // a spare trigger
		if r.check("cat once", "line\n", 0); accepted.Load() != 1 {
			t.Errorf("%d were accepted", accepted.Load())
		}
	})
}

func TestAViewIsOfItsOwnCommand(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		first := r.start("echo first; false")
		r.until(StateIdle)
		r.check("echo second", "second\n", 0)
		r.is(first.Wait(t.Context()), "first\n", 1)
	})
}
