//go:build unix

package sessions

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

func TestASessionNeverLandsInTheOwnersTmux(t *testing.T) {
	t.Parallel()
	program := need.Program(t, "tmux")
	sockets, err := os.MkdirTemp("", "tmux") // a socket's path must be short
	must(t, err)
	tmux := func(args ...string) string {
		cmd := exec.Command(program, append([]string{"-f", "/dev/null"}, args...)...)
		cmd.Env = []string{"TMUX_TMPDIR=" + sockets, "PATH=" + os.Getenv("PATH")}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("tmux %v: %v: %s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	tmux("new-session", "-d", "-s", "work", "cat")
	socket := tmux("display-message", "-p", "#{socket_path}")
	t.Cleanup(func() {
		if pane, all := tmux("capture-pane", "-p", "-t", "work"), tmux("list-sessions", "-F", "#S"); pane != "" || all != "work" {
			t.Errorf("the owner has the sessions %q, and their window shows %q", all, pane)
		}
		tmux("kill-server")
		must(t, os.RemoveAll(sockets))
	})
	const step, files = "without that step", "without them"
	for name, c := range map[string]struct{ shell, file, text, without string }{
		"attach":      {"bash", ".bashrc", "tmux attach || tmux new\nexport after=read", step},
		"exec":        {"bash", ".bashrc", `[ -z "$TMUX" ] && exec ` + program + " new -A -s work >/dev/null 2>&1\nexport after=read", step},
		"and exit":    {"zsh", ".zshrc", `if [[ -z $TMUX ]]; then command tmux attach; exit; fi; export after=read`, step},
		"fish":        {"fish", ".config/fish/config.fish", "set -q TMUX; or exec tmux attach\nset -x after read", step},
		"unguarded":   {"zsh", ".zshrc", "exec tmux attach\nexport after=read", files},
		"with socket": {"bash", ".bashrc", `[ -n "$TMUX" ] || tmux -S ` + socket + " attach\nexport after=read", step},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, _ := newManager(t, c.shell, map[string]string{c.file: c.text})
			m.config.Profiles[c.shell].Env["TMUX_TMPDIR"] = sockets
			v, err := m.Run(t.Context(), `echo "$after:$TMUX$STY$SCREENDIR"; tmux list-sessions -F '#S'`, RunOptions{}, longWait)
			want := map[string]string{step: "read:\nwork\n", files: ":\nwork\n"}[c.without]
			if must(t, err); v.State != StateIdle || v.Output != want || !strings.Contains(v.Hint, c.without) {
				t.Fatalf("got %+v; want %q and a hint with %q", v, want, c.without)
			}
		})
	}
}
