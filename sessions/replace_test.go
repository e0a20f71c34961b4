package sessions

import (
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

func TestIntegrationFollowsExec(t *testing.T) {
	t.Parallel()
	need.UnixProgram(t, "zsh")
	r := open(t, "bash", map[string]string{
		".bashrc": "from=bashrc", ".profile": "from=profile",
		".zshenv": "unsetopt global_rcs", ".zprofile": "login=login-", ".zshrc": "from=${login}zshrc",
	})
	r.check("export KEPT=1; mkdir sub; cd sub", "", 0)
	for _, c := range [][2]string{
		{"exec bash", "bashrc"},
		{"true && exec $0 -l", "profile"},
		{"exec zsh", "zshrc"},
		{"SHELL=$(command -v zsh)\nexec -l \"$SHELL\"", "login-zshrc"},
		{"exec \"$(command -v bash)\"", "bashrc"},
	} {
		r.check("dropped=1", "", 0)
		r.has(r.run(c[0]), "", 0)
		r.check(`echo $from $KEPT$dropped$ZDOTDIR ${PWD##*/}; env | grep __hf`, c[1]+" 1 sub\n", 1)
	}
}

func TestOtherUsesOfExecAreLeftAlone(t *testing.T) {
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		r.check("(true; exec bash -c 'echo sub; exit 4')", "sub\n", 4)
		r.check("exec 7>seven; false && exec bash; echo a >&7", "", 0)
		r.check("cat <<END\nexec bash\nEND", "exec bash\n", 0)
		r.check("exec 8>>seven", "", 0)
		r.check("echo b >&8; cat seven", "a\nb\n", 0)
	})
}

func TestAnRcFileThatStartsZsh(t *testing.T) {
	t.Parallel()
	need.UnixProgram(t, "zsh")
	r := open(t, "bash", map[string]string{".bashrc": "if [ -t 1 ]; then\n  exec zsh\nfi\n", ".zshenv": "unsetopt rcs; from=zshenv", ".zshrc": "from=zshrc"})
	r.check("echo $from; false", "zshenv\n", 1)
}

func TestAnRcFileThatStartsAnotherShell(t *testing.T) {
	t.Parallel()
	m, _ := newManager(t, "bash", map[string]string{".bashrc": "exec sh"})
	v, err := m.Run(t.Context(), "echo $0", RunOptions{}, longWait)
	if must(t, err); v.State != StateIdle || v.Output != "sh\n" || v.Inside != "" {
		t.Errorf("got %+v", v)
	}
}

func TestViModeIsNoPartOfTheOutput(t *testing.T) {
	t.Parallel()
	r := open(t, "bash", map[string]string{".inputrc": "set editing-mode vi\nset show-mode-in-prompt on\n"})
	r.check("echo ok", "ok\n", 0)
}

func TestAnUnreadReplyIsNoPartOfTheNextLine(t *testing.T) {
	eachShell(t, "bash zsh", func(_ *testing.T, r rig) {
		r.has(r.run(`printf '\033[6n'`), "", 0)
		r.is(r.sendFor("never", "echo hi\n"), "hi\n", 0)
	})
}
