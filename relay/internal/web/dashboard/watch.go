package dashboard

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
)

// largestFrame holds a repaint of the largest screen.
const largestFrame = 16 << 20

// streamEnd is the last event of a live view that is over. One that was only cut has none.
type streamEnd struct {
	Ended   bool          `json:"ended"`
	Problem string        `json:"problem,omitempty"`
	Code    protocol.Code `json:"code,omitempty"`
}

// deviceStream serves one of a device's streams of JSON lines to a page.
func deviceStream[A any](d *Dashboard, name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, ok := decode[onDevice[A]](w, r, maxRequestBytes)
		if !ok {
			return
		}
		message, _ := link.NewMessage(name, request.Args) // it was just decoded
		d.relayFrames(w, r, request.Device, message)
	}
}

// relayFrames passes frames on, one at a time. A page that falls behind holds up
// only its own socket, and the device skips it ahead.
func (d *Dashboard) relayFrames(w http.ResponseWriter, r *http.Request, device string, message link.Message) {
	ctx, out, done := d.openStream(w, r)
	defer done()
	frames := make(chan json.RawMessage)
	ended := make(chan error, 1)
	go func() { ended <- d.follow(ctx, device, message, frames) }()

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
				_ = send(out, endOf(cause)) // a page that misses it asks again
			}
			return
		}
	}
}

func endOf(cause error) streamEnd {
	if cause == nil {
		return streamEnd{Ended: true}
	}
	return streamEnd{Ended: true, Problem: explain(cause), Code: protocol.AsError(cause).Code}
}

func (d *Dashboard) follow(ctx context.Context, device string, message link.Message, frames chan<- json.RawMessage) error {
	source, err := d.config.Broker.Stream(ctx, device, message)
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
