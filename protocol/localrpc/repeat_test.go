package localrpc

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/holdfast/holdfast/protocol"
)

func repeaterOf(t testing.TB, client *Client) *Repeater {
	repeater := client.Repeater("again", 1)
	t.Cleanup(repeater.Close)
	return repeater
}

// repeat returns a request's writes and answer, joined by "|".
func repeat(ctx context.Context, repeater *Repeater, args string) (string, error) {
	exchange, err := Repeat(ctx, repeater, args)
	if err != nil {
		return "", err
	}
	defer exchange.Close()
	var parts []string
	for {
		part, err := exchange.Next()
		if errors.Is(err, io.EOF) {
			return strings.Join(parts, "|"), nil
		} else if err != nil {
			return strings.Join(parts, "|"), err
		}
		parts = append(parts, strings.TrimSpace(string(part)))
	}
}

func TestRepeatedRequestsShareAConnection(t *testing.T) {
	var admitted atomic.Int32
	repeater := repeaterOf(t, serve(t, func(_ context.Context, request Request) ([]byte, error) {
		if strings.Contains(string(request.Args), "slow") {
			_, _ = io.WriteString(request.Out, request.Name)
		}
		if strings.Contains(string(request.Args), "bad") {
			return nil, protocol.Errorf(protocol.Capacity, "no room")
		}
		return request.Args, nil
	}, func(net.Conn) error { admitted.Add(1); return nil }))
	large := strings.Repeat("x", 1<<20)
	for _, c := range []struct {
		args, want string
		fails      bool
	}{
		{"one", `"one"`, false}, {"slow", `again|"slow"`, false}, {"bad", "", true}, {"slow bad", "again", true}, {large, `"` + large + `"`, false},
	} {
		got, err := repeat(t.Context(), repeater, c.args)
		if got != c.want || c.fails != (err != nil) || c.fails && protocol.AsError(err).Code != protocol.Capacity {
			t.Errorf("%.10s: got %.20q, %v", c.args, got, err)
		}
	}
	if admitted.Load() != 1 {
		t.Errorf("%d connections were admitted", admitted.Load())
	}
}

func TestARefusedConnectionServesNoRepeatedRequest(t *testing.T) {
	repeater := repeaterOf(t, serve(t, echo, func(net.Conn) error { return protocol.Errorf(protocol.Forbidden, "not you") }))
	got, err := repeat(t.Context(), repeater, "one")
	if refusal, refused := errors.AsType[*protocol.Error](err); got != "" || !refused || refusal.Code != protocol.Forbidden {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestARepeatedRequestWhoseConnectionBreaksIsNotSentAgain(t *testing.T) {
	var served atomic.Int32
	repeater := repeaterOf(t, serve(t, func(context.Context, Request) ([]byte, error) {
		if served.Add(1) == 2 {
			panic("the connection breaks")
		}
		return nil, nil
	}, nil))
	_, first := repeat(t.Context(), repeater, "")
	_, second := repeat(t.Context(), repeater, "")
	if _, unsent := errors.AsType[DialError](second); first != nil || unsent || !errors.Is(second, ErrGone) || served.Load() != 2 {
		t.Errorf("got %v and %v, from %d requests", first, second, served.Load())
	}
}

func TestARequestToAServerThatHasStoppedIsKnownToBeUnsent(t *testing.T) {
	listener, err := Listen(t.TempDir(), "test")
	if err != nil {
		t.Fatal(err)
	}
	defer Remove(listener.Addr().String())
	server := NewServer(echo, nil)
	server.Serve(listener)
	repeater := repeaterOf(t, NewClient(func(ctx context.Context) (net.Conn, error) { return Dial(ctx, listener.Addr().String()) }, 0))
	_, first := repeat(t.Context(), repeater, "")
	server.Close()
	_, second := repeat(t.Context(), repeater, "")
	if _, unsent := errors.AsType[DialError](second); first != nil || !unsent {
		t.Errorf("got %v and %v", first, second)
	}
}

func TestHangingUpEndsARepeatedRequestThatHasOutput(t *testing.T) {
	ended := make(chan struct{})
	repeater := repeaterOf(t, serve(t, func(ctx context.Context, request Request) ([]byte, error) {
		defer close(ended)
		_, _ = io.WriteString(request.Out, "begun")
		<-ctx.Done()
		return nil, nil
	}, nil))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	exchange, err := Repeat(ctx, repeater, "")
	if err != nil {
		t.Fatal(err)
	}
	defer exchange.Close()
	begun, _ := exchange.Next()
	cancel()
	if _, err := exchange.Next(); string(begun) != "begun" || !errors.Is(err, context.Canceled) {
		t.Errorf("got %q and %v", begun, err)
	}
	<-ended
}

func BenchmarkRepeat(b *testing.B) {
	repeater := repeaterOf(b, serve(b, echo, nil))
	for b.Loop() {
		if _, err := repeat(b.Context(), repeater, "hi"); err != nil {
			b.Fatal(err)
		}
	}
}
