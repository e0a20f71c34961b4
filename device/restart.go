package device

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/holdfast/holdfast/device/internal/control"
)

// ErrRestart comes from Close when the device was told to restart. Its command
// finishes closing, and the process then calls [Restart].
var ErrRestart = errors.New("restarting")

// executable is looked up at the start, since an upgrade may rename the file.
var executable, errExecutable = os.Executable()

// restart serves control.Restart. It refuses if the new process could not start.
func (d *Device) restart(context.Context, control.None) (control.None, error) {
	err := d.checkRestart()
	if err == nil {
		d.stopToRestart()
	}
	return control.None{}, err
}

func (d *Device) checkRestart() error {
	_, _, err := d.load()
	if err == nil {
		err = errExecutable
	}
	if err == nil {
		_, err = os.Stat(executable)
	}
	if err != nil {
		return fmt.Errorf("not restarted, because it could not start again: %w", err)
	}
	return nil
}

func (d *Device) stopToRestart() {
	if d.life.Err() == nil { // an earlier quit stands
		d.stopReason.Store(int32(stoppedToRestart))
	}
	d.quit()
}
