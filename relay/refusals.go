package relay

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Each status may be logged refusalBurst times at once, and then once in each refusalInterval.
	refusalBurst    = 10
	refusalInterval = 10 * time.Second
	maxReasonBytes  = 300
)

// refusalLog logs the HTTP requests that were refused before any tool saw them.
// Clients show their users little more than "connection failed", so this is
// where the owner finds the reason. Strangers can cause these lines, so each
// status has a limit, and a flood of one does not hide another.
type refusalLog struct {
	log *slog.Logger
	// show, if set, is given each refusal that points to a fault.
	show func(r *http.Request, reason string)

	mu       sync.Mutex
	byStatus map[int]*refusalLimit
}

type refusalLimit struct {
	limiter  *rate.Limiter
	unlogged int
}

// serve passes a request to a handler, and logs the answer if it is an error.
func (l *refusalLog) serve(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	answer := &answerRecorder{ResponseWriter: w}
	handler.ServeHTTP(answer, r)
	if answer.status >= http.StatusBadRequest {
		l.record(r, answer.status, string(answer.reason))
	}
}

func (l *refusalLog) record(r *http.Request, status int, reason string) {
	unlogged, allowed := l.take(status)
	if !allowed {
		return
	}
	// The query is left out, since a client may have put its token there.
	attrs := []slog.Attr{
		slog.Int("status", status), slog.String("reason", strings.ToValidUTF8(strings.TrimSpace(reason), "")),
		slog.String("request", fmt.Sprintf("%.10s %.64s", r.Method, loggedPath(r))), slog.String("userAgent", fmt.Sprintf("%.120s", r.UserAgent())),
	}
	if status == http.StatusForbidden {
		attrs = append(attrs, slog.String("host", fmt.Sprintf("%.120s", r.Host)), slog.String("origin", fmt.Sprintf("%.120s", r.Header.Get("Origin"))))
	}
	if unlogged > 0 {
		attrs = append(attrs, slog.Int("unlogged", unlogged))
	}
	level := slog.LevelWarn
	// Working clients are refused too: to start their sign-in, and when they ask for a stream.
	if status == http.StatusMethodNotAllowed || status == http.StatusUnauthorized && r.Header.Get("Authorization") == "" {
		level = slog.LevelInfo
	} else if l.show != nil {
		l.show(r, fmt.Sprintf("%d: %s", status, strings.TrimSpace(reason)))
	}
	l.log.LogAttrs(r.Context(), level, "request refused", attrs...)
}

// showRefusal puts a refused request on the set-up page.
func (r *Relay) showRefusal(request *http.Request, reason string) {
	r.dashboard.NoteRefusal(request.Method+" "+loggedPath(request), request.UserAgent(), reason)
}

// loggedPath keeps only the first part of a path. The rest may be a download's token.
func loggedPath(r *http.Request) string {
	if first, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); rest != "" {
		return "/" + first + "/..."
	}
	return r.URL.Path
}

// take reports whether a line may be logged, and how many were left out since the last.
func (l *refusalLog) take(status int) (unlogged int, allowed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	limit := l.byStatus[status]
	if limit == nil {
		limit = &refusalLimit{limiter: rate.NewLimiter(rate.Every(refusalInterval), refusalBurst)}
		l.byStatus[status] = limit
	}
	if !limit.limiter.Allow() {
		limit.unlogged++
		return 0, false
	}
	unlogged, limit.unlogged = limit.unlogged, 0
	return unlogged, true
}

// answerRecorder keeps an answer's status and, if that is an error, the start of its body.
type answerRecorder struct {
	http.ResponseWriter
	status int
	reason []byte
}

func (a *answerRecorder) WriteHeader(status int) {
	a.status = status
	a.ResponseWriter.WriteHeader(status)
}

func (a *answerRecorder) Write(p []byte) (int, error) {
	if a.status >= http.StatusBadRequest {
		a.reason = append(a.reason, p[:min(len(p), maxReasonBytes-len(a.reason))]...)
	}
	return a.ResponseWriter.Write(p)
}

// Unwrap lets http.ResponseController flush and set deadlines.
func (a *answerRecorder) Unwrap() http.ResponseWriter { return a.ResponseWriter }
