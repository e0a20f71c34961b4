package mcpserver

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/relay/internal/oauth"
)

const (
	// maxCalls bounds the tool calls being answered, over all clients.
	maxCalls = 1024
	// maxHeldBytes bounds their requests together. Each is copied several times
	// on its way to a device.
	maxHeldBytes = 32 << 20
	// freeBytes of each request are not counted, so large ones never hold up Ctrl-C.
	freeBytes = 16 << 10
)

var (
	errTooManyCalls = protocol.Errorf(protocol.Capacity,
		"The relay is already answering %d calls, so this one did nothing. Send it again in a moment.", maxCalls)
	errTooManyBytes = errors.New("too many large requests are under way")
)

// ServeHTTP reads a request within the limits, and answers it.
func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength > protocol.MaxRequestBytes {
		refuseBody(w, new(http.MaxBytesError))
		return
	}
	metered := meteredBody{source: http.MaxBytesReader(w, r.Body, protocol.MaxRequestBytes), held: &e.heldBytes}
	defer metered.release()
	body, err := io.ReadAll(&metered)
	if errors.Is(err, errTooManyBytes) {
		// Many clients read no answer until they have sent everything.
		metered.release()
		_, _ = io.Copy(io.Discard, metered.source)
	}
	if err != nil {
		refuseBody(w, err)
		return
	}
	// The grant is checked again: it may have been revoked while the body arrived,
	// which can take a minute.
	if live := e.config.Live; live != nil && !live(oauth.CallerOf(auth.TokenInfoFromContext(r.Context())).GrantID) {
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		http.Error(w, "The token was revoked, so this request did nothing. Connect again.", http.StatusUnauthorized)
		return
	}
	if call, ordinary := e.readOrdinary(r, body); ordinary {
		e.answerOrdinary(w, r, call)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	e.transport.ServeHTTP(w, r)
}

func refuseBody(w http.ResponseWriter, err error) {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		http.Error(w, "INVALID_ARGUMENT: The request is larger than 8 MiB, so it did nothing. Send it in parts.", http.StatusRequestEntityTooLarge)
	case errors.Is(err, errTooManyBytes):
		w.Header().Set("Retry-After", "1")
		http.Error(w, "CAPACITY: Too many large requests are under way, so this one did nothing. Send it again in a moment.", http.StatusTooManyRequests)
	default:
		http.Error(w, "The request did not arrive whole and in time, so it did nothing. Send it again.", http.StatusRequestTimeout)
	}
}

// meteredBody counts bytes as they arrive, since a request need not state its length.
type meteredBody struct {
	source io.Reader
	held   *atomic.Int64
	read   int64
}

func (b *meteredBody) charged() int64 { return max(0, b.read-freeBytes) }

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	before := b.charged()
	b.read += int64(n)
	if more := b.charged() - before; more > 0 && b.held.Add(more) > maxHeldBytes {
		return n, errTooManyBytes
	}
	return n, err
}

func (b *meteredBody) release() {
	b.held.Add(-b.charged())
	b.read = 0
}
