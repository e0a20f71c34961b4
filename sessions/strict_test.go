package sessions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStrictModeEndsTheCommandButNotTheShell(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.check("mkdir sub; cd sub; export A=1; b=2; g() { echo g; }; printf 'set -e\\nfalse\\ntouch ran\\n' >strict", "", 0)
		for command, code := range map[string]int{
			"set -euo pipefail; false; touch ran":                                      1,
			"set -e\nsh -c 'exit 4'\ntouch ran":                                        4,
			"set -eo pipefail; false | true; touch ran":                                1,
			"set -e; f() { sh -c 'exit 5'; touch ran; }; f; touch ran":                 5,
			"set -e; for i in 1 2; do false; touch ran; done":                          1,
			"set -e; (false; touch ran); touch ran":                                    1,
			"set -e; x=$(exit 6); touch ran":                                           6,
			"set -e; false && true":                                                    1,
			"#!/bin/sh\ncd .\nset -euxo pipefail\n: $UNSET\ntouch ran":                 1,
			"set -e; trap 'echo caught' INT; false; touch ran":                         1,
			"set -e; f() { h() { false; touch ran; }; h; touch ran; }; (f); touch ran": 1,
			"set -e; echo a | while read x; do false; touch ran; done; touch ran":      1,
			"set -o errexit; echo $((1/0)); touch ran":                                 1,
			"set -u -e; : ${UNSET:?}; touch ran":                                       1,
			": ${UNSET:?}\ntouch ran":                                                  1,
			"# check\n: \"${UNSET?is needed}\"\ntouch ran # then":                      1,
			"set -u\necho $UNSET\ntouch ran":                                           1,
			"set -o nounset\nf() { : $UNSET; }\nf\ntouch ran":                          1,
			"set -u\nread x <<END\n$b\nEND\n((x == 2))":                                0,
			"a=()\n: ${a[0]:?}\ntouch ran":                                             1,
			"set --\n: ${*:?}\ntouch ran":                                              1,
			"set -u\n# not extglob\ncat <<'END'\nextglob\nEND\n: $UNSET\ntouch ran":    1,
			"cat <<END\nfine\nEND\n: $((1 << b)) ${UNSET:?}\ntouch ran":                1,
			"set -e; cat *.none; touch ran":                                            1,
			". ./strict; touch ran":                                                    1,
			"set -eu; echo $UNSET; touch ran":                                          1,
			"set -e; trap 'echo caught' ERR; trap : EXIT; false; touch ran":            1,
			"set -euo pipefail; false || true; if false; then :; fi; : done":           0,
		} {
			v := r.run(command)
			if _, err := os.Stat(filepath.Join(r.home, "sub", "ran")); err == nil {
				t.Fatalf("%q went on after its failure", command)
			}
			if v.State != StateIdle || *v.ExitCode != code {
				t.Fatalf("%q gave %+v, want code %d\n%s", command, v, code, r.dump())
			}
			r.is(r.run(`trap - ERR; false; false | true && echo "${PWD##*/} $b$UNSET $(g) $(printenv A)"`), "sub 2 g 1\n", 0)
		}
	})
}

func TestACheckForUnsetVariablesLeavesTheRestOfACommandAlone(t *testing.T) {
	eachShell(t, "bash", func(_ *testing.T, r rig) {
		r.check("cat >script <<'END'\nset -eu\n: ${1:?}\nEND\nalias one='echo 1'\none", "1\n", 0)
		r.check("set -u\nalias two='echo 2'\ntwo", "2\n", 0)
		r.check("# set -u\n# nothing", "", 0)
		r.check("set -u\n# nothing", "", 0)
		r.check("set -u # strict\nalias three='echo 3'\nthree", "3\n", 0)
		for _, text := range []string{"echo 'cout << x;'", "bash -c 'cat <<EOF\nx\nEOF'", "cat <<END-OF-FILE\nx\nEND-OF-FILE", "echo extglob"} {
			r.has(r.run("set -u\n: $UNSET\n"+text+"\ntouch ran"), "UNSET", 1)
		}
		r.has(r.run("shopt -s extglob; set -u\ncase x in @(x|y)) echo matched;; esac\n: $UNSET\ntouch ran"), "matched", 1)
		r.check("test -e ran", "", 1)
	})
}

func TestARestartIsReported(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		if v := r.run("set -e; false"); v.Hint != "" || v.Output != "" {
			t.Errorf("a plain failure gave %+v", v)
		}
		if v := r.run("set -eu; echo $UNSET"); !strings.Contains(v.Hint, "restarted") || !strings.Contains(v.Output, "UNSET") {
			t.Errorf("an unset variable gave %+v", v)
		}
	})
}

func TestStrictModeLeavesTheRestOfSetAlone(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.check(`set -e -- a 'b c' ''; f() { set -- x; echo $1; }; f; echo $# "$2"`, "x\n3 b c\n", 0)
		r.check("set -e; set +e; false; echo on", "on\n", 0)
		r.check("set -e; (set +e; false; echo on); false; echo no", "on\n", 1)
		r.check("set -e; f() { false; echo on; }; f || echo no", "on\n", 0)
		if v := r.run("set -e; set -o nosuch; echo on"); *v.ExitCode == 0 || strings.HasSuffix(v.Output, "on\n") {
			t.Errorf("an unknown option gave %+v", v)
		}
		r.check("set -euxo pipefail", "", 0)
		r.check("echo untraced", "untraced\n", 0)
	})
}

func TestBashGetsItsSettingsBackAfterEachCommand(t *testing.T) {
	t.Parallel()
	for _, rc := range []string{"set +o pipefail", "set -o pipefail"} {
		r := open(t, "bash", map[string]string{".bashrc": rc})
		const show = `echo "$- $SHELLOPTS $HISTFILE"`
		want := r.run(show).Output
		for _, change := range []string{"set -o pipefail", "set +o pipefail", "set -e", "set -u", "set -v", "set +E", "HISTFILE=~/mine", "unset HISTFILE"} {
			r.check(change, "", 0)
			r.check(show, want, 0)
		}
	}
}

func TestCtrlCUnderStrictModeKeepsTheShell(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.view(r.Run(t.Context(), "v=kept; set -eux; sh -c 'echo started; exec sleep 100'; touch ran", Wait{Timeout: patience, For: "^started$"}))
		r.has(r.sendFor("never", "", "ctrl-c"), "", 130)
		r.check("echo $v; ls", "kept\n", 0)
	})
}

func TestARestartKeepsTheShellAsItWas(t *testing.T) {
	t.Parallel()
	const rc = "export TARGET=prod SHOWN=1; alias old=ls; gone() { :; }; umask 022; pushd / >/dev/null"
	for name, c := range map[string]struct{ before, show, want string }{
		"unset":    {"unset TARGET; export -n SHOWN", `echo "[$TARGET] $SHOWN [$(printenv SHOWN)]"`, "[] 1 []\n"},
		"removed":  {"unalias old; unset -f gone\nold() { echo new; }", "type -t gone; old", "new\n"},
		"no path":  {"v=kept; PATH=/nowhere", "echo $v", "kept\n"},
		"umask":    {"umask 077", "umask", "0077\n"},
		"previous": {"cd /usr; cd /bin", "cd -", "/usr\n"},
		"stack":    {"dirs -c; mkdir 'a b'; cd 'a b'; pushd /usr; pushd /bin", "popd; popd", "/usr ~/a b\n~/a b\n"},
		"extglob":  {"shopt -s extglob\na() { case x in @(x|y)) echo a;; esac; }; z() { echo z; }", "a; z", "a\nz\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := open(t, "bash", map[string]string{".bashrc": rc})
			r.run("cd; " + c.before)
			r.has(r.run("set -eu; echo $UNSET"), "UNSET", 1)
			r.check(c.show, c.want, 0)
		})
	}
}

func TestARestartInsideAFunctionDropsItsVariables(t *testing.T) {
	eachShell(t, "bash", func(_ *testing.T, r rig) {
		r.check(`dir=outer; list=(a b); export TARGET=dev; readonly fixed=1; declare -n link=dir`, "", 0)
		r.check(`inner() { local dir=inner list=1 only=1; : $UNSET; }; deploy() { local dir=middle; inner; }`, "", 0)
		r.has(r.run("set -eu; TARGET=prod EXTRA=1 deploy"), "UNSET", 1)
		r.check(`echo "$dir $link ${list[1]} $fixed [$only$EXTRA]"; declare -p TARGET`, "outer outer b 1 []\ndeclare -x TARGET=\"dev\"\n", 0)
	})
}

func TestExportingEverythingLeavesScriptsTheirBuiltins(t *testing.T) {
	eachShell(t, "bash", func(_ *testing.T, r rig) {
		r.check("set -a", "", 0)
		r.check(`bash -c 'set -e; trap "echo bye" EXIT; echo work'`, "work\nbye\n", 0)
		r.check(`v=1; trap - USR1; printenv v`, "1\n", 0)
	})
}

func TestAFailedPipelineKeepsItsCodes(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		show := map[string]string{"bash": `; echo "${PIPESTATUS[@]}"`, "zsh": `; echo "${pipestatus[@]}"`}[r.profile]
		r.check("true | (exit 3)"+show, "0 3\n", 0)
		r.check("set -o pipefail; (exit 2) | true"+show, "2 0\n", 0)
		r.check("f() { local options=mine; (exit 4) | false"+show+"; echo $options; }; f", "4 1\nmine\n", 0)
		v := r.run("set -x; true | (exit 3)" + show + "; set +x")
		if r.has(v, "echo 0 3\n0 3\n", 0); strings.Contains(v.Output, "__hf") || strings.Contains(v.Output, "pipestatus") {
			t.Errorf("the trace shows the hook: %q", v.Output)
		}
	})
}

func TestAFailureInZshShowsNothingOfTheHook(t *testing.T) {
	eachShell(t, "zsh", func(_ *testing.T, r rig) {
		r.check("f() { setopt local_options warn_nested_var; false; }; f", "", 1)
		if v := r.run("set -x; true | false; echo $pipestatus; set +x"); !strings.Contains(v.Output, "\n0 1\n") || strings.Contains(v.Output, "__hf") {
			t.Errorf("the trace is %q", v.Output)
		}
	})
}
