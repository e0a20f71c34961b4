//go:build unix

package sessions

import (
	"syscall"
	"testing"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/pty/ptytest"
)

// Ctrl-C reaches a program and PowerShell together, but PowerShell acts on it in
// a thread of its own. On a busy machine that ran only after the program had
// died and the prompt was back, and it stopped the next command. Here the
// signal is late on purpose.
func TestPowerShellsLateCtrlCSparesTheNextCommand(t *testing.T) {
	t.Parallel()
	r := open(t, "pwsh", nil)
	// The hook waits a second for the signal. A round in which the test misses that is repeated.
	ptytest.Eventually(t, "the signal comes while the hook waits for it", func() bool {
		op, lastRunning := r.start("sh -c 'exit 130'"), time.Now()
		ptytest.Eventually(t, "the program has ended", func() bool {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.prompt.hiding || r.state == StateIdle {
				return true
			}
			lastRunning = time.Now()
			return false
		})
		inTime := r.Info().State != StateIdle && time.Since(lastRunning) < 200*time.Millisecond
		if inTime {
			must(t, syscall.Kill(r.term.Pid(), syscall.SIGINT))
		}
		r.has(op.Wait(t.Context()), "", 130)
		return inTime
	})
	r.check(`Start-Sleep -Milliseconds 500; 'ok'`, "ok\n", 0)
}
