package device

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/front/console"
	"github.com/holdfast/holdfast/protocol/visible"
)

// Log is for a relay in the same process. While the console has the terminal it
// shows warnings only, since it already shows every operation.
func (d *Device) Log() *slog.Logger {
	if console.Available() {
		return d.log
	}
	return slog.New(slog.NewTextHandler(os.Stderr, nil))
}

// logEvents stands in for the console, on stderr, until the device stops. What
// goes there is often kept in a file, so it has no commands, input or prompts.
func (d *Device) logEvents(operations bool) {
	// Follow ends only when stderr has gone, which leaves nobody to tell.
	_ = d.events.Follow(d.life, func(event control.Event) error {
		text := event.Text
		switch event.Kind {
		case control.KindStart, control.KindLive:
			return nil
		case control.KindEnd:
			if !operations {
				return nil
			}
			outcome, _, _ := strings.Cut(event.Outcome, ": ") // an error's code, without its message
			text = fmt.Sprintf("%s: %s %s: %s", event.Client, event.Action, event.Session, outcome)
		case control.KindSecret:
			text = fmt.Sprintf("session %s waits for a password: on %s, run `holdfast console` and type `secret %[1]s`", event.Session, d.options.Name)
		case approval.KindRequest:
			text = fmt.Sprintf("%s: %s %s waits for approval: run `holdfast console` and type `approve %s`", event.Client, event.Action, event.Session, event.Operation)
		default:
		}
		_, err := fmt.Fprintln(os.Stderr, event.Time.Format(time.DateTime), visible.Line(text))
		return err
	})
}
