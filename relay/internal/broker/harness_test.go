package broker

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// harness is a broker on a real database and socket. Its devices are played
// frame by frame, so that they can misbehave.
type harness struct {
	*Broker
	t    *testing.T
	ctx  context.Context
	dir  string
	url  string
	stop func()
}

func newHarness(t *testing.T) *harness {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	h := &harness{t: t, ctx: ctx, dir: t.TempDir(), stop: func() {}}
	h.restart()
	t.Cleanup(func() { h.stop(); cancel() })
	return h
}

func (h *harness) restart() {
	h.stop()
	db, err := store.Open(h.dir)
	must(h.t, err)
	h.Broker, err = New(Config{Store: db, Log: slog.New(slog.DiscardHandler)})
	must(h.t, err)
	server := httptest.NewServer(h.Broker)
	h.url, h.stop = server.URL, func() {
		h.Close()
		server.Close()
		must(h.t, db.Close())
	}
}

type player struct {
	h          *harness
	credential string
	epoch      protocol.Epoch
	conn       *link.Conn
	stopped    bool // as it was told on connecting
}

func (h *harness) pair(name string) *player {
	credential, err := h.AddDevice(name)
	must(h.t, err)
	p := &player{h: h, credential: credential, epoch: protocol.NewEpoch()}
	p.connect()
	return p
}

// successor is another process with the same credential.
func (p *player) successor() *player {
	return &player{h: p.h, credential: p.credential, epoch: protocol.NewEpoch()}
}

func (p *player) dial(query string) *websocket.Conn {
	//nolint:bodyclose // the library owns the body
	socket, _, err := websocket.Dial(p.h.ctx, p.h.url+query, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + p.credential}}})
	must(p.h.t, err)
	p.h.t.Cleanup(func() { _ = socket.CloseNow() })
	return socket
}

func (p *player) hello(version int) {
	p.conn = link.NewConn(p.dial(""))
	p.send(link.Frame{Type: link.TypeHello, Version: version, Announcement: &link.Announcement{
		Description: link.Description{Capabilities: []protocol.Capability{"test"}},
	}})
}

func (p *player) connect() {
	p.h.t.Helper()
	p.hello(link.Version)
	p.expect(link.TypeWelcome)
	p.stopped = p.expectStop()
}

func (p *player) send(frame link.Frame) {
	frame.Epoch = p.epoch
	p.conn.Send(frame)
}

// expect returns the next frame of a type, passing over routine questions and acknowledgements.
func (p *player) expect(want link.Type) link.Frame {
	p.h.t.Helper()
	for {
		frame, err := p.conn.Receive(p.h.ctx)
		must(p.h.t, err)
		if frame.Type == want {
			return frame
		}
		if frame.Type != link.TypeAsk && frame.Type != link.TypeAck {
			p.h.t.Fatalf("got %+v, want %s", frame, want)
		}
	}
}

func (p *player) refused(want link.Reason) string {
	p.h.t.Helper()
	refusal := p.expect(link.TypeRefusal).Refusal
	if refusal.Reason != want {
		p.h.t.Fatalf("refused with %+v, want %s", refusal, want)
	}
	p.conn.Close()
	return refusal.Message
}

// report sends a final status and waits until the relay has committed it.
func (p *player) report(operation protocol.Operation, status protocol.Status) {
	p.h.t.Helper()
	p.send(link.Frame{Type: link.TypeReport, Operation: operation, Outcome: protocol.Outcome{Status: status, Result: &protocol.Result{Data: json.RawMessage(`{}`)}}})
	p.expect(link.TypeAck)
}

var entry = &protocol.Entry{Name: "test_act", Kind: protocol.Effect, Capability: "test"}

// submit returns as soon as the operation is admitted or refused.
func (h *harness) submit(id uuid.UUID, to Address, text string) (protocol.Receipt, error) {
	over, cancel := context.WithCancel(h.ctx)
	cancel()
	return h.Submit(over, Submission{ID: id, To: to, Entry: entry, Args: protocol.Arguments{"text": json.RawMessage(strconv.Quote(text))}})
}

// dispatched submits a new operation and receives it.
func (p *player) dispatched() protocol.Operation {
	p.h.t.Helper()
	_, err := p.h.submit(uuid.New(), Address{Epoch: p.epoch}, "a")
	must(p.h.t, err)
	return p.expect(link.TypeDispatch).Operation
}

func (h *harness) wantStatus(id uuid.UUID, want protocol.Status) {
	h.t.Helper()
	over, cancel := context.WithCancel(h.ctx)
	cancel()
	if receipt, err := h.Receipt(over, id); err != nil || receipt.Status != want {
		h.t.Fatalf("the receipt is %+v, %v; want %s", receipt, err, want)
	}
}

func wantCode(t *testing.T, err error, want protocol.Code) protocol.Error {
	t.Helper()
	got := protocol.AsError(err)
	if got == nil || got.Code != want {
		t.Fatalf("got %v, want %s", err, want)
	}
	return *got
}
