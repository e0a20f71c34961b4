package asking

import (
	"strings"
	"testing"

	"github.com/holdfast/holdfast/sessions/internal/pty"
)

func TestJudge(t *testing.T) {
	const yes, no = pty.Yes, pty.No
	var (
		unknown  = pty.Probe{}
		sleeping = pty.Probe{EchoOff: no, Canonical: yes, Reading: no, Polling: no}
		reading  = pty.Probe{EchoOff: no, Canonical: yes, Reading: yes, Polling: no}
		hidden   = pty.Probe{EchoOff: yes, Canonical: yes, Reading: yes, Polling: no}
		setuid   = pty.Probe{EchoOff: yes, Canonical: yes}
		silenced = pty.Probe{EchoOff: yes, Canonical: yes, Reading: no, Polling: no}
		remote   = pty.Probe{EchoOff: no, Canonical: yes, ShellInFront: no, Reading: no, Polling: yes} // ssh with a command
		editing  = pty.Probe{EchoOff: yes, Canonical: no, RawOutput: no, Reading: no, Polling: yes}
		relaying = pty.Probe{EchoOff: yes, Canonical: no, RawOutput: yes, Reading: no, Polling: yes}
	)
	for _, c := range []struct {
		probe pty.Probe
		want  Verdict
		lines []string
	}{
		{sleeping, Nothing, []string{"", "Unpacking... ", "Status: ", "Password policy: "}},
		{silenced, Nothing, []string{"", "Working", "Building: "}},
		{silenced, Secret, []string{"Password: "}},
		{reading, Input, []string{"", "Name", "Save the password? [y/N] ", "Password file: "}},
		{reading, Secret, []string{"Password: ", "Paste your API key"}},
		{hidden, Secret, []string{"", "Key: "}},
		{setuid, Secret, []string{"[sudo] Passwort für ann: ", "Key: "}},
		{remote, Nothing, []string{"", "Disk usage:\n", "== logs ==>\n", "Copying 40%", "Working"}},
		{remote, Input, []string{"Name: ", "Continue? [y/N] ", "Delete it?\n", "Please enter a name:\n", "Enter a name "}},
		{editing, Nothing, []string{"", "Unpacking... "}},
		{editing, Input, []string{"Project name (app) ", "Your name "}},
		{relaying, Nothing, []string{"", "Unpacking... ", "50% "}},
		{relaying, Input, []string{"ann@box:~/secret$ ", ">>> ", "... ", "(gdb) ", "box% ", "db=# "}},
		{relaying, Secret, []string{"ann@box's password: ", "Enter passphrase for key '/home/ann/.ssh/id': "}},
		{unknown, Nothing, []string{"", "Unpacking... ", "[=====>", "#####", "Building (3 of 9) ", "Checking the password"}},
		{unknown, Input, []string{`C:\>`, "Continue? [Y/n] ", "Press any key to continue . . . ", "? Pick one (use arrows)", "Name: ", "-- More  -- ", "version: (1.0.0) "}},
		{unknown, Secret, []string{"Password: ", "Enter PIN:", "密码："}},
	} {
		for _, line := range c.lines {
			evidence := Evidence{Probe: c.probe, Line: line}
			if previous, ended := strings.CutSuffix(line, "\n"); ended {
				evidence.Previous, evidence.Line = previous, ""
			}
			if got := Judge(evidence); got != c.want {
				t.Errorf("%q with %+v gave %d, want %d", line, c.probe, got, c.want)
			}
		}
	}
}
