package sessions

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

func TestCloseLeavesATmuxServerAndSaysSo(t *testing.T) {
	t.Parallel()
	program, socket := need.Program(t, "tmux"), filepath.Join(t.TempDir(), "s")
	tmux := func(args ...string) (string, error) {
		output, err := exec.Command(program, append([]string{"-S", socket}, args...)...).CombinedOutput()
		return string(output), err
	}
	r := open(t, "bash", nil)
	r.check("tmux -S '"+socket+"' -f /dev/null new -d -s model 'sleep 300'", "", 0)
	t.Cleanup(func() { _, _ = tmux("kill-server") })
	_, err := tmux("new", "-d", "-s", "owner", "sleep 300")
	must(t, err)
	if view := r.Close(t.Context()); !strings.Contains(view.Hint, "Left running") || !strings.Contains(view.Hint, "tmux server") {
		t.Errorf("the hint is %q", view.Hint)
	}
	if left, err := tmux("list-sessions", "-F", "#S"); left != "model\nowner\n" {
		t.Errorf("tmux has %q, %v", left, err)
	}
}
