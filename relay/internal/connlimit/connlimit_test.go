package connlimit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

const patience = time.Minute

// site has a route for each way in which a connection can be held.
type site struct {
	*Limiter
	t       *testing.T
	address string
	// entered gets a value as each handler starts, and left as it returns.
	entered, left chan struct{}
	release       chan struct{} // closing it ends the quiet routes
}

func start(t *testing.T, change func(*Limits)) *site {
	t.Parallel()
	s := &site{t: t, entered: make(chan struct{}, 64), left: make(chan struct{}, 64), release: make(chan struct{})}
	limits := Limits{Places: 4, HeadBytes: 32 << 10, Head: time.Hour, Request: time.Hour, Idle: time.Hour, Write: time.Hour}
	change(&limits)
	server := &http.Server{Handler: s}
	s.Limiter = New(server, limits)
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s.address = inner.Addr().String()
	go func() { _ = s.Serve(inner) }()
	t.Cleanup(func() { server.Close() })
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer func() { s.left <- struct{}{} }()
	if r.URL.Path == "/quiet" {
		_, _ = io.Copy(io.Discard, r.Body)
	}
	s.entered <- struct{}{}
	switch r.URL.Path {
	case "/read":
		_, _ = io.Copy(io.Discard, r.Body)
	case "/flood":
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 16<<20))
		}
	case "/quiet":
		select {
		case <-s.release:
			fmt.Fprint(w, "end")
		case <-r.Context().Done():
		}
	case "/socket":
		if socket, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer socket.Close()
			<-s.release
			fmt.Fprint(socket, "HTTP/1.1 200 OK\r\n\r\nend")
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *site) send(text string) net.Conn {
	s.t.Helper()
	peer, err := net.Dial("tcp", s.address)
	must(s.t, err)
	s.t.Cleanup(func() { peer.Close() })
	must(s.t, peer.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(peer, text)
	must(s.t, err)
	return peer
}

func (s *site) await(event chan struct{}) {
	s.t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		s.t.Fatal("the handler is still waiting")
	}
}

func (s *site) wantClosed(peer net.Conn) {
	s.t.Helper()
	if _, err := io.Copy(io.Discard, peer); errors.Is(err, os.ErrDeadlineExceeded) {
		s.t.Fatal("the connection was kept")
	}
}

func (s *site) wantAnswer(peer net.Conn, want string) {
	s.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(peer), nil)
	must(s.t, err)
	defer response.Body.Close()
	if got, err := io.ReadAll(response.Body); err != nil || string(got) != want {
		s.t.Fatalf("got %q (%v), want %q", got, err, want)
	}
}

// crowdOut opens silent connections until the event, which they must bring about.
func (s *site) crowdOut(event <-chan struct{}) {
	s.t.Helper()
	for timeout := time.After(patience); ; {
		s.send("")
		select {
		case <-event:
			return
		case <-timeout:
			s.t.Fatal("the connection kept its place")
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: x\r\n\r\n" }

func post(path string, length int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n12", path, length)
}

const brief = 200 * time.Millisecond

var stalls = map[string]struct {
	request string
	shorten func(*Limits)
}{
	"silent":         {"", func(l *Limits) { l.Head = brief }},
	"half a head":    {"GET / HT", func(l *Limits) { l.Head = brief }},
	"half a body":    {post("/read", 9), func(l *Limits) { l.Request = brief }},
	"an unread body": {post("/", 9), func(l *Limits) { l.Request = brief }},
	"idle":           {get("/"), func(l *Limits) { l.Idle = brief }},
}

func TestAStalledPeerRunsOutOfTime(t *testing.T) {
	for name, stall := range stalls {
		t.Run(name, func(t *testing.T) {
			s := start(t, stall.shorten)
			s.wantClosed(s.send(stall.request))
		})
	}
	t.Run("not reading", func(t *testing.T) {
		s := start(t, func(l *Limits) { l.Write = brief })
		s.send(get("/flood"))
		s.await(s.left)
	})
}

func TestAStalledPeerMakesWayForNewcomers(t *testing.T) {
	for name, stall := range stalls {
		t.Run(name, func(t *testing.T) {
			s := start(t, func(*Limits) {})
			peer, closed := s.send(stall.request), make(chan struct{})
			go func() {
				if _, err := io.Copy(io.Discard, peer); !errors.Is(err, os.ErrDeadlineExceeded) {
					close(closed)
				}
			}()
			s.crowdOut(closed)
			s.wantAnswer(s.send(get("/")), "")
		})
	}
	t.Run("not reading", func(t *testing.T) {
		s := start(t, func(*Limits) {})
		s.send(get("/flood"))
		s.await(s.entered)
		s.crowdOut(s.left)
	})
}

func TestALongHeadTakesMorePlaces(t *testing.T) {
	s := start(t, func(*Limits) {})
	first := s.send("")
	s.send("GET / HTTP/1.1\r\nPadding: " + strings.Repeat("x", 3*placeBytes))
	s.wantClosed(first)
}

func TestWorkUnderWayOutlastsTheTimeoutsAndACrowd(t *testing.T) {
	s := start(t, func(l *Limits) { l.Request, l.Write = 2*time.Second, 2*time.Second })
	var working []net.Conn
	for _, request := range []string{get("/quiet"), post("/quiet", 2), get("/socket")} {
		working = append(working, s.send(request))
		s.await(s.entered)
	}
	s.wantClosed(s.send(post("/read", 9))) // by now their own time has passed too
	first := s.send("")
	for range s.limits.Places {
		s.send("")
	}
	s.wantClosed(first)
	close(s.release)
	for _, peer := range working {
		s.wantAnswer(peer, "end")
	}
}
