// Package download serves the links by which a device hands out files. The
// token in a link is its only credential, and only the device knows whether it
// still works. The relay can tell one that was never issued, stores nothing, and
// holds one buffer for each download.
package download

import (
	"bufio"
	"context"
	"encoding/json"
	"hash/maphash"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
)

// Pattern is the handler's route in an http.ServeMux.
const Pattern = "GET " + protocol.FileLinkPath + "{device}/{token}"

const (
	bufferBytes  = 256 << 10
	maxDownloads = 16
	// stallTimeout ends a download that either side has stopped moving.
	stallTimeout = time.Minute
	// Whoever has a link, even an expired one, can make the relay ask its device
	// at this rate. Tokens are hashed to tokenSlots rates.
	asksPerSecond, askBurst = 10, 50
	tokenSlots              = 256
)

// Devices is the relay's side of the devices that hand out files.
type Devices interface {
	// FileLinkKey answers for any name, paired or not.
	FileLinkKey(device string) protocol.FileLinkKey
	Stream(ctx context.Context, device string, request link.Message) (io.ReadCloser, error)
}

type handler struct {
	devices Devices
	seed    maphash.Seed
	asks    [tokenSlots]*rate.Limiter
	slots   chan struct{}
}

// New returns the handler for Pattern.
func New(devices Devices) http.Handler {
	h := &handler{devices: devices, seed: maphash.MakeSeed(), slots: make(chan struct{}, maxDownloads)}
	for i := range h.asks {
		h.asks[i] = rate.NewLimiter(asksPerSecond, askBurst)
	}
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The file is a stranger's, and this origin holds the owner's sign-in.
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store, no-transform")
	token := r.PathValue("token")
	// This comes first, so that a guess takes nothing from a real link.
	if !h.devices.FileLinkKey(r.PathValue("device")).Issued(token) {
		notFound(w)
		return
	}
	if h.asks[maphash.String(h.seed, token)%tokenSlots].Allow() {
		select {
		case h.slots <- struct{}{}:
			defer func() { <-h.slots }()
			h.serve(w, r, token)
			return
		default:
		}
	}
	w.Header().Set("Retry-After", "5")
	http.Error(w, "The relay is serving too many downloads. Try again in a moment.", http.StatusTooManyRequests)
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request, token string) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stall := time.AfterFunc(stallTimeout, cancel)
	defer stall.Stop()
	request, err := link.NewMessage(protocol.FileStream, protocol.FileRequest{Token: token})
	var stream io.ReadCloser
	if err == nil {
		stream, err = h.devices.Stream(ctx, r.PathValue("device"), request)
	}
	if err != nil {
		notFound(w)
		return
	}
	context.AfterFunc(ctx, func() { stream.Close() })

	source := bufio.NewReader(stream)
	var file protocol.FileHeader
	if line, err := source.ReadSlice('\n'); err != nil || json.Unmarshal(line, &file) != nil || file.Size < 0 {
		notFound(w)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	w.Header().Set("Content-Length", strconv.FormatInt(file.Size, 10))
	if r.Method == http.MethodHead {
		return
	}
	sent, _ := io.CopyBuffer(progress{w, stall}, io.LimitReader(source, file.Size), make([]byte, bufferBytes))
	if sent < file.Size {
		panic(http.ErrAbortHandler) // a broken connection is what every client reports
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
}

// notFound is the one answer to every failure, so that a stranger learns nothing
// of which devices exist or are online.
func notFound(w http.ResponseWriter) {
	http.Error(w, "This link has expired, its file has changed, or its machine is offline. Ask for a new link.", http.StatusNotFound)
}

// progress renews both sides' deadlines with each write.
type progress struct {
	w     http.ResponseWriter
	stall *time.Timer
}

func (p progress) Write(data []byte) (int, error) {
	p.stall.Reset(stallTimeout)
	_ = http.NewResponseController(p.w).SetWriteDeadline(time.Now().Add(stallTimeout))
	return p.w.Write(data)
}
