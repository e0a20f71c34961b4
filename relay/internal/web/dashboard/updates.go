package dashboard

import (
	"context"
	"net/http"
	"time"

	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/web/dashboard/metrics"
)

// pace is how long changes are gathered into one update.
const pace = 60 * time.Millisecond

// update is what has changed since a page's last one. The first has everything
// but the details, which follow as devices answer.
type update struct {
	Now     time.Time     `json:"now"`
	Stopped bool          `json:"stopped"`
	Clients []oauth.Grant `json:"clients,omitempty"`
	// Whole means that any device not in Devices has been removed.
	Whole   bool              `json:"whole,omitempty"`
	Devices []broker.Presence `json:"devices,omitempty"`
	Details []detail          `json:"details,omitempty"`
	Calls   []call            `json:"calls,omitempty"`
	// Actions comes with Calls, and is complete.
	Actions []metrics.Summary `json:"actions,omitempty"`
}

// viewer is how far one page has been told. One goroutine owns it.
type viewer struct {
	*Dashboard
	details  *detailPoller
	revision uint64
	reports  uint64

	devicesChanged, callsChanged <-chan struct{}
}

func (d *Dashboard) serveUpdates(w http.ResponseWriter, r *http.Request) {
	if _, ok := decode[none](w, r, maxRequestBytes); !ok {
		return
	}
	ctx, out, done := d.openStream(w, r)
	defer done()
	v := &viewer{Dashboard: d, details: newDetailPoller(d.config.Broker)}
	for send(out, v.collect(ctx)) == nil && v.wait(ctx) {
	}
}

func (v *viewer) collect(ctx context.Context) update {
	changes := v.config.Broker.ChangesSince(v.revision)
	v.revision, v.devicesChanged = changes.Revision, changes.Next
	v.markBehind(changes.Devices)
	u := update{Now: time.Now(), Stopped: changes.Stopped, Whole: changes.Whole}
	u.Clients, u.Devices = revealEach(v.config.Clients.Grants(), revealGrant), revealEach(changes.Devices, revealPresence)
	if u.Calls, v.reports, v.callsChanged = v.activity.since(v.reports); len(u.Calls) > 0 {
		u.Actions = v.config.Calls.Summaries()
	}
	u.Details = v.details.advance(ctx, changes)
	return u
}

// wait returns true when an update is due, and false when the stream is over.
func (v *viewer) wait(ctx context.Context) bool {
	select {
	case <-v.devicesChanged:
	case <-v.callsChanged:
	case answer := <-v.details.answers:
		v.details.take(answer)
	case <-time.After(heartbeat):
	case <-ctx.Done():
		return false
	}
	for due := time.After(pace); ; {
		select {
		case answer := <-v.details.answers:
			v.details.take(answer)
		case <-due:
			return ctx.Err() == nil
		}
	}
}
