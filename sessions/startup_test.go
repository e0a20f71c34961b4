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
	for _, c := range []struct {
		shell, file, text string
		args              []string
	}{
		{"bash", ".bashrc", "cd ~/usual", nil},
		{"bash", ".bashrc", "cd ~/usual; exec zsh", nil},
		{"bash", ".bashrc", "cd ~/usual; exec sh", nil},
		{"bash", ".bashrc", `PROMPT_COMMAND='[ "$once" ] || { once=1; cd ~/usual; }'`, nil},
		{"zsh", ".zshrc", "cd ~/usual", nil},
		{"zsh", ".zlogin", "cd ~/usual", []string{"-l"}},
		{"sh", ".profile", "cd ~/usual", []string{"-l"}},
		{"pwsh", rcFiles["pwsh"], "cd ~/usual", nil},
	} {
		t.Run(c.shell, func(t *testing.T) {
			t.Parallel()
			m, home := newManager(t, c.shell, map[string]string{c.file: c.text, "usual/a": "", "caller's/b": "", "profile's/c": ""})
			profile := m.config.Profiles[c.shell]
			profile.Args = c.args
			for i, folders := range []struct{ profile, caller, holds string }{
				{"", "", "a\n"}, {"", home + "/caller's", "b\n"}, {home + "/profile's", "", "c\n"},
			} {
				if i == 0 && c.shell == "pwsh" {
					continue // it is slow to start
				}
				profile.Cwd = folders.profile
				must(t, m.Reconfigure(Config{Profiles: map[string]Profile{c.shell: profile}}))
				v, err := m.Run(t.Context(), "/bin/ls", RunOptions{Unnamed: true, OpenOptions: OpenOptions{Cwd: folders.caller}}, longWait)
				if must(t, err); v.Output != folders.holds {
					t.Errorf("with %q in %s and the folders %q, got %+v", c.text, c.file, folders, v)
				}
			}
		})
	}
}

func TestATypedCdWinsOverTheStartingFolder(t *testing.T) {
	eachShell(t, "bash", func(_ *testing.T, r rig) {
		r.write("sub/a", "")
		r.has(r.sendFor("never", "cd sub\n"), "", 0)
		r.check("/bin/ls", "a\n", 0)
	})
}

func TestZloginIsReadBeforeTheHook(t *testing.T) {
	t.Parallel()
	m, home := newManager(t, "zsh", map[string]string{".zshrc": "order=rc", ".zlogin": "order+=-login; export GIT_PAGER=less; cd /"})
	profile := m.config.Profiles["zsh"]
	profile.Args = []string{"-l"}
	must(t, m.Reconfigure(Config{Profiles: map[string]Profile{"zsh": profile}}))
	r := openIn(t, m, home)
	if cwd := r.Info().Cwd; cwd != home {
		t.Errorf("it starts in %q", cwd)
	}
	r.check("echo $order $GIT_PAGER $ZDOTDIR", "rc-login cat\n", 0)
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
