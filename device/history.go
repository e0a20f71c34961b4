package device

import (
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/device/internal/holder"
)

// processStart divides the calls that may still be under way from those of earlier processes.
var processStart = time.Now()

// historyControl answers the dashboard from the audit log.
func (d *Device) historyControl() action.Control {
	return control.Typed(audit.History{Home: d.options.Home, StartedAt: processStart, Busy: d.busySessions}.Page)
}

func (d *Device) busySessions() (words []string) {
	listing, _ := d.terminals.Listing() // without a holder, nothing runs
	for _, session := range listing.Sessions {
		if session.State != holder.StateIdle && session.State != holder.StateExited {
			words = append(words, session.ID, session.Name)
		}
	}
	return words
}
