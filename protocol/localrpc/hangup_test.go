package localrpc

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"testing"
	"time"
)

func TestAStreamFailsAtOnceIfItsServerExitsBeforeAnswering(t *testing.T) {
	client := NewClient(func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			if request, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
				_, _ = bufio.NewReader(request.Body).ReadString('\n')
			}
		}()
		return near, nil
	}, 0)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if _, err := Open(ctx, client, "watch", "session"); !errors.Is(err, ErrGone) {
		t.Errorf("got %v", err)
	}
}
