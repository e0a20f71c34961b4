package dashboard

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// largestFrame holds a repaint of the largest screen.
const largestFrame = 16 << 20

// streamEnd is the last event of a live view that is over. One that was only cut has none.
type streamEnd struct {
	Ended   bool   `json:"ended"`
	Problem string `json:"problem,omitempty"`
}

// serveWatch passes a session's frames on, one at a time. A page that falls
// behind holds up only its own socket, and the device skips it ahead.
func (d *Dashboard) serveWatch(w http.ResponseWriter, r *http.Request) {
	request, ok := decode[onDevice[owner.SessionTarget]](w, r)
	if !ok {
		return
	}
	ctx, out, done := d.openStream(w, r)
	defer done()
	frames := make(chan json.RawMessage)
	ended := make(chan error, 1)
	go func() { ended <- d.follow(ctx, request, frames) }()

	beats := time.NewTicker(heartbeat)
	defer beats.Stop()
	for err := out.beat(); err == nil; {
		select {
		case frame := <-frames:
			err = send(out, frame)
		case <-beats.C:
			err = out.beat()
		case cause := <-ended:
			if ctx.Err() == nil && !offline(cause) {
				_ = send(out, streamEnd{Ended: true, Problem: explain(cause)}) // a page that misses it asks again
			}
			return
		}
	}
}

func (d *Dashboard) follow(ctx context.Context, request onDevice[owner.SessionTarget], frames chan<- json.RawMessage) error {
	message, err := link.NewMessage(owner.StreamWatch, request.Args)
	if err != nil {
		return err
	}
	source, err := d.config.Broker.Stream(ctx, request.Device, message)
	if err != nil {
		return err
	}
	defer source.Close()
	lines := bufio.NewScanner(source)
	lines.Buffer(nil, largestFrame)
	for lines.Scan() {
		select {
		case frames <- json.RawMessage(lines.Text()):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return lines.Err()
}
