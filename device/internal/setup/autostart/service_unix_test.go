//go:build !windows

package autostart

import (
	"encoding/xml"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/holdfast/holdfast/deploy/need"
)

// isolate lets a script's own systemctl hide the real one.
func isolate(_ *testing.T, env *testscript.Env) {
	env.Setenv("PATH", filepath.Join(env.WorkDir, "bin")+":"+env.Getenv("PATH"))
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("systemd is for Linux")
	}
	analyze := need.Program(t, "systemd-analyze")
	dir := t.TempDir()
	e := entry{program: filepath.Join(dir, "Zoë 100%h", "holdfast"), home: `/a "b" \c %h $d`, path: "/bin:/a b"}
	text, err := unitText(e)
	unit := filepath.Join(dir, unitName)
	if err := errors.Join(err, writeEntry(unit, text), writeEntry(e.program, ""), os.Chmod(e.program, 0o700)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), analyze, "--user", "--man=no", "verify", unit)
	cmd.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "SYSTEMD_LOG_LEVEL=debug"} // which prints the unit as parsed
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Contains(string(out), unit+":") || !strings.Contains(string(out), "Environment: HOLDFAST_HOME="+e.home+"\n") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestLaunchd(t *testing.T) {
	var calls []string
	loaded := false
	l := newLaunchd(t.TempDir(), func(_ string, args ...string) (string, error) {
		if args[0] == "print" && !loaded {
			return "", errors.New("not found")
		}
		if args[0] != "print" {
			calls, loaded = append(calls, args[0]), args[0] == "bootstrap"
		}
		return "\tstate = running\n", nil
	})
	e := entry{program: "/A & B/holdfast", home: `/<it's "home">`, path: "/bin"}
	if err := errors.Join(l.register(e), l.start(e), l.register(e), l.start(e)); err != nil {
		t.Fatal(err)
	}
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	raw, _ := os.ReadFile(l.file)
	if err := xml.Unmarshal(raw, &plist); !slices.Equal(plist.Arguments, []string{e.program, "autostart", "supervise", e.home}) {
		t.Errorf("the agent runs %q: %v", plist.Arguments, err)
	}
	on, _ := l.status()
	if err := errors.Join(l.unregister(), l.stop(), l.unregister(), l.stop()); err != nil {
		t.Fatal(err)
	}
	if off, _ := l.status(); !on.on || !on.running || off.on || off.running {
		t.Errorf("status was %q, then %q", on, off)
	}
	if want := []string{"enable", "bootstrap", "bootout"}; !slices.Equal(calls, want) {
		t.Errorf("launchctl got %v, want %v", calls, want)
	}
}
