package dashboard

import (
	"fmt"
	"net/http"
	"time"

	"github.com/holdfast/holdfast/protocol/recent"
)

// refusal is a client's request that was turned away. A stranger chooses its text.
type refusal struct {
	At        time.Time `json:"at"`
	Request   string    `json:"request"`
	UserAgent string    `json:"userAgent"`
	Reason    string    `json:"reason"`
}

// refusals keeps the latest one, in memory only.
type refusals = recent.Log[refusal]

// NoteRefusal shows a refused request on the set-up page. request is its method
// and path, with no secret in it.
func (d *Dashboard) NoteRefusal(request, userAgent, reason string) {
	r := refusal{time.Now(), fmt.Sprintf("%.80s", request), fmt.Sprintf("%.120s", userAgent), fmt.Sprintf("%.300s", reason)}
	reveal(&r.Request, &r.UserAgent, &r.Reason)
	d.refusals.Add(r, 1)
}

func (d *Dashboard) serveRefusals(w http.ResponseWriter, r *http.Request) {
	ctx, out, done := d.openStream(w, r)
	defer done()
	for next := 0; out.beat() == nil; {
		var latest []refusal
		var added <-chan struct{}
		if latest, next, added = d.refusals.Since(next); len(latest) > 0 && send(out, latest[0]) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-added:
		case <-time.After(heartbeat):
		}
	}
}
