//go:build unix

package sessions

import "testing"

// Ctrl-C reaches a program and PowerShell together, but PowerShell acts on it in
// a thread of its own. On a busy machine that ran only after the program had
// died and the prompt was back, and it stopped the next command. Here the
// signal is late on purpose.
func TestPowerShellsLateCtrlCSparesTheNextCommand(t *testing.T) {
	t.Parallel()
	r := open(t, "pwsh", nil)
	r.check(`sh -c '(sleep 0.2; kill -INT $PPID) >/dev/null 2>&1 & exit 130'`, "", 130)
	r.check(`Start-Sleep -Milliseconds 500; 'ok'`, "ok\n", 0)
}
