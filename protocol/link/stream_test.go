package link

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
)

// streamOf returns the reader's socket of a stream on which data is written.
func streamOf(t *testing.T, link *Conn, data []byte) *websocket.Conn {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			link.WriteStream(t.Context(), socket, func(_ context.Context, out io.Writer) error {
				_, err := out.Write(data)
				return err
			})
		}
	}))
	t.Cleanup(server.Close)
	socket, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // the socket owns it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.CloseNow() })
	return socket
}

func TestAStreamArrivesWholeWithOrWithoutPacing(t *testing.T) {
	data := bytes.Repeat([]byte("0123456"), 100_000)
	for _, link := range []*Conn{{chunked: true}, {}} {
		stream := link.ReadStream(streamOf(t, link, data), nil, nil)
		if got, err := io.ReadAll(stream); err != nil || !bytes.Equal(got, data) {
			t.Errorf("paced %v: %d of %d bytes, %v", link.chunked, len(got), len(data), err)
		}
		_ = stream.Close()
	}
}

func TestAStreamHasOneWindowOfRoomUntilACreditComes(t *testing.T) {
	out, reserved := &streamWriter{paced: true}, 0
	for size := 1; size > 0 && reserved <= firstWindow; reserved += size {
		size = out.reserve(firstWindow)
	}
	if reserved != firstWindow {
		t.Errorf("%d bytes had room, want %d", reserved, firstWindow)
	}
}
