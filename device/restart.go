package device

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder/detached"
	"github.com/holdfast/holdfast/device/internal/quiet"
)

// ErrRestart comes from Close when the device was told to restart. Its command
// finishes closing, and the process then calls [Restart].
var ErrRestart = errors.New("restarting")

// versionTimeout allows for a virus scanner, which reads a new program before it starts.
const versionTimeout = 10 * time.Second

// executable is looked up at the start, since an upgrade may rename the file.
var executable, errExecutable = os.Executable()

// presence is nil unless this process serves a relay.
var presence *control.Presence

func claimPresence(home string) {
	if presence == nil {
		presence = control.NewPresence(home)
	}
}

// restart serves control.Restart. It refuses if the new process could not start.
func (d *Device) restart(context.Context, control.None) (control.None, error) {
	err := d.checkRestart()
	if err == nil {
		d.stopToRestart()
	}
	return control.None{}, err
}

func (d *Device) checkRestart() error {
	if client, shared := d.shells.(*detached.Client); shared && client.HasOwnShells() {
		return errors.New("not restarted, because that would end its shells: no holder could be started, so they are in this process. Close them first")
	}
	if d.keys.GoToSession() {
		return errors.New("not restarted, because its window is attached to a session or asks for a password. Finish there first")
	}
	_, _, err := d.load()
	if err == nil {
		err = d.checkExecutable()
	}
	if err != nil {
		return fmt.Errorf("not restarted, because it could not start again: %w", err)
	}
	return nil
}

// checkExecutable runs the program once if it has changed, since the new
// one may be cut short, or for another system.
func (d *Device) checkExecutable() error {
	if errExecutable != nil {
		return errExecutable
	}
	now, err := os.Stat(executable)
	if then := d.program; err != nil || then != nil && os.SameFile(then, now) && then.ModTime().Equal(now.ModTime()) && then.Mode() == now.Mode() {
		return err
	}
	ctx, cancel := context.WithTimeout(d.life, versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, executable, "version")
	quiet.Hide(cmd)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s does not run (%w). Install it again", executable, err)
	}
	return nil
}

func (d *Device) stopToRestart() {
	if d.life.Err() == nil { // an earlier quit stands
		d.stopReason.Store(int32(stoppedToRestart))
		d.events.Notice("restarting; the shells go on")
	}
	d.quit()
}

// restartIfWanted returns ErrRestart, unless the owner has stopped the device
// while it was closing for a restart. The shells that it kept then end.
func (d *Device) restartIfWanted() error {
	if d.wanted.Err() == nil {
		return ErrRestart
	}
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	d.stopReason.Store(int32(stoppedByOwner))
	return d.closeShells(ctx)
}
