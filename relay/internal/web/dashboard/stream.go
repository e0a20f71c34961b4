package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const (
	// heartbeat keeps proxies from closing a quiet stream, and lets a page tell
	// a quiet stream from a dead one.
	heartbeat = 20 * time.Second
	// stallLimit is how long a page may read nothing before it is dropped. It
	// then connects again, and starts from the present.
	stallLimit = 30 * time.Second
)

// stream is a response of server-sent events. Pages ask for one with POST,
// which needs the CSRF token and which no proxy holds back for its cache.
type stream struct {
	w          http.ResponseWriter
	controller *http.ResponseController
}

// openStream starts the response. Its context ends with the request, the
// owner's sign-in or the dashboard.
func (d *Dashboard) openStream(w http.ResponseWriter, r *http.Request) (_ context.Context, _ stream, done func()) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store, no-transform")
	w.Header().Set("X-Accel-Buffering", "no")
	s := stream{w, http.NewResponseController(w)}
	ctx, cancel := context.WithCancel(r.Context())
	unhook := context.AfterFunc(d.life, cancel)
	return ctx, s, func() {
		unhook()
		cancel()
	}
}

func send[T any](s stream, event T) error {
	data, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return s.write("data: ", data)
}

func (s stream) beat() error { return s.write(":", nil) }

func (s stream) write(field string, data []byte) error {
	if err := s.controller.SetWriteDeadline(time.Now().Add(stallLimit)); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(s.w, "%s%s\n\n", field, data); err != nil {
		return err
	}
	return s.controller.Flush()
}
