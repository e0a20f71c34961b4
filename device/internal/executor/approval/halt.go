package approval

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
)

// A pause is a file, so that it covers every process of the home, including
// those that start later.
func pausePath(home string) string { return filepath.Join(home, "paused") }

// SavePause makes or removes a home's pause without telling its processes. Each
// finds it at its next effect.
func SavePause(home string, paused bool) error {
	if paused {
		return os.WriteFile(pausePath(home), nil, 0o600)
	}
	if err := os.Remove(pausePath(home)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Paused reports whether a home has a saved pause.
func Paused(home string) bool { return exists(pausePath(home)) }

func (g *Gate) pausedLocked() bool { return g.unsavedPause || exists(g.pauseFile) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// enforceHaltLocked says why no effect may run, if that is so, and then also ends
// every request and period.
func (g *Gate) enforceHaltLocked() error {
	const stillWorks = " Nothing was done. Reading, Ctrl-C and close still work."
	var err error
	cause := "Stop was pressed"
	switch paused := g.pausedLocked(); {
	case paused && g.stopped:
		err = protocol.Errorf(protocol.Forbidden, "the user has both pressed Stop and paused %s. To go on, they resume on the relay's dashboard "+
			"and also type `resume` in `holdfast console` there."+stillWorks, g.config.Device)
	case paused:
		cause = "the machine was paused"
		err = protocol.Errorf(protocol.Forbidden, "the user has paused %s. To go on, they type `resume` in `holdfast console` there."+stillWorks, g.config.Device)
	case g.stopped:
		err = protocol.Errorf(protocol.Forbidden, "the user has pressed Stop. To go on, they resume on the relay's dashboard."+stillWorks)
	default:
		return nil
	}
	g.haltedAt = now()
	why := cancellation(cause)
	why.Err = err
	g.endPeriodsLocked(anyPeriod, "")
	g.cancelLocked(func(*Ticket) bool { return true }, why)
	return err
}

func (g *Gate) pausedForOwner() error {
	return protocol.Errorf(protocol.Forbidden, "%s is paused. Type resume in its console first.", g.config.Device)
}

// setStoppedLocked follows the relay's Stop button.
func (g *Gate) setStoppedLocked(stopped bool) {
	if g.stopped == stopped {
		return
	}
	g.stopped = stopped
	switch {
	case stopped:
		g.config.Events.Warn("Stop was pressed on the relay's dashboard. Its clients' effects are refused until it is resumed there.")
	case g.pausedLocked():
		g.config.Events.Warn("Stop was lifted on the relay's dashboard, but this machine is still paused. Type resume.")
	default:
		g.config.Events.Notice("Stop was lifted on the relay's dashboard.")
	}
	g.switchedLocked("stop", stopped, ViaRelay)
}

// setPaused pauses or resumes the machine.
func (g *Gate) setPaused(paused bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := SavePause(g.config.Home, paused)
	if err != nil && !paused {
		return fmt.Errorf("still paused: %w", err)
	}
	g.unsavedPause = err != nil
	g.switchedLocked("pause", paused, ViaConsole)
	if err != nil {
		return fmt.Errorf("paused, but a process that starts later will not be: %w", err)
	}
	return nil
}

func (g *Gate) switchedLocked(action string, on bool, via Via) {
	if !on {
		action = "resume"
	}
	g.record(audit.Entry{Action: action}, via)
	_ = g.enforceHaltLocked() // it cancels requests and periods; the refusal is not needed here
}
