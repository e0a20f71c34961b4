package qualify

import (
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

func TestMain(m *testing.M) {
	defer rig.RemoveBuilds()
	defer browser.Close()
	need.Overlap()
	// Under nohup, Holdfast would inherit an ignored hang-up, and rightly outlive one.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	m.Run()
}

// wantError checks an error in both of the forms that clients show a model.
func wantError(t *testing.T, reply rig.Reply, code protocol.Code) {
	t.Helper()
	if !reply.MCP.IsError || reply.Code() != code || !strings.HasPrefix(reply.Text, string(code)+": ") {
		t.Fatalf("want %s, got: %s", code, reply.Text)
	}
}

// wantOutput checks that a command has ended, with this output and exit code.
func wantOutput(t *testing.T, view rig.View, output string, code int) {
	t.Helper()
	if view.State != "idle" || strings.TrimRight(view.Output, "\n") != output || !view.Exited(code) {
		t.Fatalf("want %q and exit %d, got %+v", output, code, view)
	}
}

func wantFile(t *testing.T, path, content string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != content {
		t.Fatalf("%s holds %q (%v), want %q", path, got, err, content)
	}
}
