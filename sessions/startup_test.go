package sessions

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

var startupFiles = flag.Bool("startup-files", false, "load direnv, fnm, fzf, starship and zoxide in every test's shell")

// rcFiles names each shell's start-up file, below the home folder.
var rcFiles = map[string]string{"bash": ".bashrc", "zsh": ".zshrc", "pwsh": ".config/powershell/profile.ps1"}

// realStartup returns the lines that each tool's manual gives for a shell. fzf
// has none for PowerShell.
func realStartup(t testing.TB, shell string) string {
	t.Helper()
	need.UnixProgram(t, "sh")
	tools := need.Path(t, "HOLDFAST_TEST_SHELL_TOOLS")
	if shell == "pwsh" {
		return `$env:PATH += ':` + tools + `'
fnm env --use-on-cd --shell powershell | Out-String | Invoke-Expression
Invoke-Expression (&starship init powershell)
Invoke-Expression (& { (zoxide init powershell | Out-String) })
Invoke-Expression "$(direnv hook pwsh)"
`
	}
	return strings.ReplaceAll(`export PATH="$PATH:`+tools+`"
eval "$(fnm env --use-on-cd --shell SHELL)"
eval "$(fzf --SHELL)"
eval "$(starship init SHELL)"
eval "$(zoxide init SHELL)"
eval "$(direnv hook SHELL)"
`, "SHELL", shell)
}

// withStartupFiles puts the real tools before a test's own start-up file, if the flag asks for that.
func withStartupFiles(t testing.TB, shell string, files map[string]string) map[string]string {
	t.Helper()
	rc := rcFiles[shell]
	if !*startupFiles || rc == "" || strings.Contains(files[rc], "direnv") {
		return files
	}
	all := map[string]string{}
	maps.Copy(all, files)
	all[rc] = realStartup(t, shell) + files[rc]
	return all
}

// eachShellWith is eachShell with a start-up file, which rc gives for a shell.
func eachShellWith(t *testing.T, shells string, rc func(t *testing.T, shell string) string, test func(t *testing.T, r rig)) {
	t.Helper()
	t.Parallel()
	for shell := range strings.FieldsSeq(shells) {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			need.UnixProgram(t, "sh")
			test(t, open(t, shell, map[string]string{rcFiles[shell]: rc(t, shell)}))
		})
	}
}

func (r rig) runIn(cwd, command string) View {
	r.t.Helper()
	return r.view(await(r.t.Context())(r.StartRunIn(cwd, command, longWait)))
}

func (r rig) write(name, content string) {
	r.t.Helper()
	file := filepath.Join(r.home, name)
	must(r.t, os.MkdirAll(filepath.Dir(file), 0o700))
	must(r.t, os.WriteFile(file, []byte(content), 0o700))
}

func TestRealDirectoryHooksSeeAMoveBeforeTheCommand(t *testing.T) {
	rc := func(t *testing.T, shell string) string { return realStartup(t, shell) }
	eachShellWith(t, "bash zsh pwsh", rc, func(_ *testing.T, r rig) {
		for project, version := range map[string]string{"one": "v1.0.0", "two": "v2.0.0"} {
			r.write(project+"/.envrc", "export PROJECT="+project)
			r.write(project+"/.node-version", version)
			r.write(".data/fnm/node-versions/"+version+"/installation/bin/node", "#!/bin/sh\necho "+version)
			r.has(r.run("direnv allow "+project), "", 0)
		}
		const show = `sh -c 'echo "$PROJECT $(node)"'`
		r.is(r.runIn(r.home+"/one", show), "one v1.0.0\n", 0)
		r.is(r.runIn(r.home+"/two", show), "two v2.0.0\n", 0)
		r.is(r.runIn(r.home+"/two", show), "two v2.0.0\n", 0)
		r.is(r.runIn(r.home, "printenv PROJECT"), "", 1)
		r.check("zoxide query two", r.home+"/two\n", 0)
		r.has(r.run("z one"), "", 0)
		r.check("printenv PROJECT", "one\n", 0)
	})
}

func TestCwdWinsOverAStartUpFile(t *testing.T) {
	t.Parallel()
	need.UnixProgram(t, "zsh")
	for _, c := range [][2]string{{"bash", "cd ~/usual"}, {"bash", "cd ~/usual; exec zsh"}, {"zsh", "cd ~/usual"}, {"pwsh", "cd ~/usual"}} {
		t.Run(c[0], func(t *testing.T) {
			t.Parallel()
			m, home := newManager(t, c[0], map[string]string{rcFiles[c[0]]: c[1], "usual/a": "", "asked/b": ""})
			for cwd, want := range map[string]string{home + "/asked": "b\n", "": "a\n"} {
				v, err := m.Run(t.Context(), "/bin/ls", RunOptions{OpenOptions: OpenOptions{Name: want[:1], Cwd: cwd}}, longWait)
				if must(t, err); v.Output != want {
					t.Errorf("with cwd %q, got %+v", cwd, v)
				}
			}
		})
	}
}

func TestTypingWaitsForACommandWhosePromptHooksAreSlow(t *testing.T) {
	rc := func(_ *testing.T, _ string) string {
		return `slow() { while [ -e hold ]; do sleep 0.05; done; }; PROMPT_COMMAND=slow; precmd_functions+=(slow)`
	}
	eachShellWith(t, "bash zsh", rc, func(t *testing.T, r rig) {
		r.write("sub/hold", "")
		op, err := r.StartRunIn("sub", "head -n 1 | wc -c", longWait)
		must(t, err)
		r.view(r.Input(t.Context(), Input{Data: "touch ran #" + strings.Repeat("x", 2000) + "\n"}, Wait{Timeout: takeTime + lookTime}))
		must(t, os.Remove(filepath.Join(r.home, "sub", "hold")))
		r.has(op.Wait(t.Context()), "2012\n", 0)
		r.check("ls", "", 0)
	})
}

func TestAStartUpFileCannotTurnThePagerOn(t *testing.T) {
	rc := func(_ *testing.T, shell string) string {
		if shell == "pwsh" {
			return "$env:GIT_PAGER = $env:PAGER = 'less'"
		}
		return "export GIT_PAGER=less PAGER=less"
	}
	eachShellWith(t, "bash zsh pwsh", rc, func(_ *testing.T, r rig) {
		r.check("printenv GIT_PAGER PAGER", "cat\ncat\n", 0)
		if r.profile != "pwsh" {
			r.has(r.run("source ~/"+rcFiles[r.profile]), "", 0)
			r.check("printenv GIT_PAGER PAGER", "cat\ncat\n", 0)
			r.check("export PAGER=more", "", 0)
			r.check("printenv PAGER", "more\n", 0)
		}
	})
}
