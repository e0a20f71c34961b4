package localrpc

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/holdfast/holdfast/protocol"
)

// exhaustedListener fails once, as when a process is out of descriptors.
type exhaustedListener struct {
	net.Listener
	failed atomic.Bool
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	if !l.failed.Swap(true) {
		return nil, &net.OpError{Op: "accept", Err: os.NewSyscallError("accept", syscall.EMFILE)}
	}
	return l.Listener.Accept()
}

func serve(t testing.TB, handle Handler, admit func(net.Conn) error) *Client {
	listener, err := Listen(t.TempDir(), "test")
	if err != nil {
		t.Fatal(err)
	}
	server := NewServer(handle, admit)
	server.Serve(&exhaustedListener{Listener: listener})
	client := NewClient(func(ctx context.Context) (net.Conn, error) { return Dial(ctx, listener.Addr().String()) }, 1)
	t.Cleanup(func() {
		client.Close()
		server.Close()
		Remove(listener.Addr().String())
	})
	return client
}

func echo(_ context.Context, request Request) ([]byte, error) { return request.Args, nil }

func TestCallsShareAConnectionThatIsAdmittedOnce(t *testing.T) {
	var admitted atomic.Int32
	client := serve(t, echo, func(net.Conn) error { admitted.Add(1); return nil })
	for _, word := range []string{"one", "two\nlines", "three"} {
		if got, err := Call[string](t.Context(), client, "echo", word); got != word || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if admitted.Load() != 1 {
		t.Errorf("%d connections were admitted", admitted.Load())
	}
}

func TestALongErrorArrivesWholeAfterOutput(t *testing.T) {
	message := strings.Repeat("\x01", maxErrorBytes)
	client := serve(t, func(_ context.Context, request Request) ([]byte, error) {
		if request.Name == "stream" {
			_, _ = io.WriteString(request.Out, "so far")
		}
		return nil, protocol.Errorf(protocol.Capacity, "%s", message)
	}, nil)
	stream, err := Open(t.Context(), client, "stream", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	output, streamErr := io.ReadAll(stream)
	_, callErr := Call[int](t.Context(), client, "call", 0)
	for _, err := range []error{streamErr, callErr} {
		if got := protocol.AsError(err); got == nil || got.Code != protocol.Capacity || got.Message != message || string(output) != "so far" {
			t.Errorf("got %q and %.100v", output, err)
		}
	}
}

func TestARequestWhoseConnectionBreaksIsNotSentAgain(t *testing.T) {
	var served atomic.Int32
	client := serve(t, func(context.Context, Request) ([]byte, error) {
		if served.Add(1) == 2 {
			panic("the connection breaks")
		}
		return nil, nil
	}, nil)
	_, first := Call[int](t.Context(), client, "start", 0)
	_, second := Call[int](t.Context(), client, "start", 0)
	if first != nil || !errors.Is(second, ErrGone) || served.Load() != 2 {
		t.Errorf("got %v and %v, from %d requests", first, second, served.Load())
	}
}

func BenchmarkCall(b *testing.B) {
	client := serve(b, echo, nil)
	for b.Loop() {
		if _, err := Call[string](b.Context(), client, "echo", "hi"); err != nil {
			b.Fatal(err)
		}
	}
}
