package sessions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExitInALongerCommandEndsOnlyThatCommand(t *testing.T) {
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		r.check(`mkdir proj; cd proj; v=kept; die() { echo "$1"; exit "$2"; }; printf 'die sourced 6\necho no\n' >script`, "", 0)
		for _, c := range []struct {
			command, output string
			code            int
		}{
			{"[ -f nope ] || { echo missing; exit 1; }; echo no", "missing\n", 1},
			{"echo a\nexit 0\necho no", "a\n", 0},
			{"sh -c 'exit 7' || exit; echo no", "", 7},
			{"exit 2; echo no", "", 2},
			{"exit -- 3; echo no", "", 3},
			{"die failed 3", "failed\n", 3},
			{"for i in 1 2; do if eval 'die looped 300'; then :; fi; done; echo no", "looped\n", 44},
			{". ./script || echo no\necho no", "sourced\n", 6},
			{"set -e; false || exit 7", "", 7},
			{"die hidden 5 >/dev/null 2>&1", "", 5},
			{"(exit 3); echo $?; x=$(exit 4); echo $?", "3\n4\n", 0},
			{"trap 'echo int' INT; die trapped 8; echo no", "trapped\n", 8},
			{"trap 'echo failed; exit 9' ERR; false; echo no", "failed\n", 9},
			{"trap - INT ERR; trap 'echo cleanup $?' EXIT; die bye 4", "bye\ncleanup 4\n", 4},
			{"f() { trap 'echo cleanup; exit 5' EXIT; exit 4; }; f; echo no", "cleanup\n", 5},
			{"set -e; trap 'echo cleanup $?' EXIT; false; echo no", "cleanup 1\n", 1},
			{"trap 'echo the shell ends' EXIT", "", 0},
			{"true && exit 1", "", 1},
		} {
			r.check(c.command, c.output, c.code)
			r.check(`echo $v ${PWD##*/}`, "kept proj\n", 0)
		}
		r.is(r.sendFor("never", "true && exit 5\n"), "", 5)
		r.has(r.run("sleep 5 & jobs; kill $!"), "sleep 5", 0)
	})
}

func TestExitInALongerPowerShellCommandEndsOnlyThatCommand(t *testing.T) {
	eachShell(t, powerShells(), func(_ *testing.T, r rig) {
		r.check(`$null = mkdir proj; cd proj; $v = 'kept'; function die($text, $code) { $text; exit $code }`, "", 0)
		for command, code := range map[string]int{
			"if (-not (Test-Path nope)) { 'bye'; exit 1 }; 'no'": 1,
			"'bye'\nexit\n'no'":                      0,
			"die bye 3":                              3,
			"1..2 | % { iex 'die bye 4' }; 'no'":     4,
			"try { exit 5 } finally { 'bye' }; 'no'": 5,
		} {
			r.check(command, "bye\n", code)
			r.check(`"$v $(Split-Path -Leaf $pwd)"`, "kept proj\n", 0)
		}
		r.is(r.sendFor("never", "die typed 6\n"), "typed\n", 6)
		// It would refuse for another reason in the nested prompt that keeps the shell.
		r.has(r.run("Enter-PSHostProcess -Id 999999"), "999999", 1)
		r.check("die again 7", "again\n", 7)
	})
}

func TestExitWorksInAPowerShellChain(t *testing.T) {
	eachShell(t, "pwsh", func(_ *testing.T, r rig) {
		r.check("$code = 5", "", 0)
		for command, code := range map[string]int{
			"cd nope || exit 1; ni ran":                      1,
			"cd . && exit 2 # why\nni ran":                   2,
			"cd . || exit 3; cd nope || EXIT $code; ni ran":  5,
			"if ($true) { cd nope || exit (3 + 4) }; ni ran": 7,
			"cd . && exit 2 3; ni ran":                       1,
			"cd . && exit; ni ran":                           0,
			"cd . || exit 1":                                 0,
		} {
			r.has(r.run(command), "", code)
			r.check("Test-Path ran", "False\n", 0)
		}
		r.check("'a || exit 1' || exit 2", "a || exit 1\n", 0)
	})
}

func TestATrapThatExitsIsNotSetOffByAPromptHook(t *testing.T) {
	rc := func(*testing.T, string) string {
		return "trap : DEBUG; failing() { false; }; PROMPT_COMMAND=failing; precmd_functions+=(failing)"
	}
	eachShellWith(t, "bash zsh", rc, func(_ *testing.T, r rig) {
		r.check("trap 'echo failed; exit 9' ERR; false; echo no", "failed\n", 9)
		r.check("echo ok", "ok\n", 0)
	})
}

func TestExitAloneEndsTheSession(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ shell, before, exit string }{
		{"bash", "sh -c 'kill -STOP $$'", "exit 7"}, {"bash", "(exit 7)", " exit; # done\n"}, {"bash", "trap 'echo bye; exit 7' EXIT", "exit"},
		{"zsh", "sleep 100 &", "exit 7"}, {"zsh", "(exit 7)", "exit $?"}, {"pwsh", "$code = 7", "exit $code"},
	} {
		for _, typed := range []bool{false, true} {
			t.Run(c.shell, func(t *testing.T) {
				t.Parallel()
				r := open(t, c.shell, nil)
				v := View{}
				if typed {
					r.sendFor("never", c.before+"\n")
					v = r.sendFor("never", strings.TrimSuffix(c.exit, "\n")+"\n")
				} else {
					r.run(c.before)
					v = r.run(c.exit)
				}
				if v.State != StateExited || *v.ExitCode != 7 {
					t.Fatalf("%q gave %+v", c.exit, v)
				}
				_, err := r.Run(t.Context(), "echo hi", longWait)
				refused(t, err, ErrSessionExited, "code 7")
				_, err = r.Input(t.Context(), Input{Data: "x"}, longWait)
				refused(t, err, ErrSessionExited, "code 7")
			})
		}
	}
}

func TestTheExitTrapOfAnRcFileWaitsForTheShellsEnd(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			r := open(t, shell, map[string]string{"." + shell + "rc": "trap 'echo ended >>~/log' EXIT\n"})
			r.check("false || exit 1", "", 1)
			r.check("trap 'echo mine' EXIT; exit 2", "mine\n", 2)
			r.check("test -e ~/log", "", 1)
			r.run("exit")
			if got, err := os.ReadFile(filepath.Join(r.home, "log")); string(got) != "ended\n" {
				t.Errorf("the trap wrote %q, %v", got, err)
			}
		})
	}
}
