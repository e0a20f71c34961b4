package signin

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const origin = "http://127.0.0.1:8787"

type local struct {
	*Sessions
	mux   *http.ServeMux
	clock time.Time
}

func newLocal(page http.HandlerFunc) *local {
	l := &local{Sessions: NewLocal(origin, "", nil), mux: http.NewServeMux(), clock: time.Now()}
	l.now = func() time.Time { return l.clock }
	l.Mount(l.mux)
	l.mux.Handle("/", l.Require(page))
	return l
}

func (l *local) send(method, address string, cookies ...*http.Cookie) (int, http.Header, []*http.Cookie) {
	req, w := httptest.NewRequest(method, address, http.NoBody), httptest.NewRecorder()
	for _, c := range cookies {
		req.AddCookie(c)
	}
	l.mux.ServeHTTP(w, req)
	resp := w.Result()
	defer resp.Body.Close()
	return w.Code, w.Header(), resp.Cookies()
}

func (l *local) expect(t *testing.T, want int, address string, cookies ...*http.Cookie) []*http.Cookie {
	t.Helper()
	got, _, set := l.send(http.MethodGet, address, cookies...)
	if got != want {
		t.Fatalf("GET %s: status %d, want %d", address, got, want)
	}
	return set
}

func blank(http.ResponseWriter, *http.Request) {}

func TestLinkSignsInOnce(t *testing.T) {
	l := newLocal(blank)
	link := l.Link("/pair?a=b")
	l.expect(t, http.StatusUnauthorized, "/")
	l.expect(t, http.StatusUnauthorized, "/signin")
	l.expect(t, http.StatusUnauthorized, "/signin?key=guess")
	if _, _, set := l.send(http.MethodHead, link); len(set) != 0 {
		t.Errorf("HEAD set %v", set)
	}

	_, header, cookies := l.send(http.MethodGet, link)
	if got := header.Get("Location"); got != origin+"/pair?a=b" {
		t.Errorf("sent to %q", got)
	}
	if c := cookies[0]; c.Name != "holdfast-8787-session" || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode {
		t.Errorf("cookie %v", c)
	}
	l.expect(t, http.StatusOK, "/", cookies...)
	l.expect(t, http.StatusUnauthorized, link)
	l.expect(t, http.StatusSeeOther, link, cookies...)
	newLocal(blank).expect(t, http.StatusUnauthorized, "/", cookies...)
}

func TestLinksAndSessionsAreBounded(t *testing.T) {
	l := newLocal(blank)
	link := l.Link("/")
	l.clock = l.clock.Add(linkLife)
	l.expect(t, http.StatusUnauthorized, link)

	oldest := l.expect(t, http.StatusSeeOther, l.Link("/"))
	for range maxSessions {
		l.expect(t, http.StatusOK, "/", oldest...)
		l.clock = l.clock.Add(time.Second)
		l.expect(t, http.StatusSeeOther, l.Link("/"))
	}
	l.expect(t, http.StatusUnauthorized, "/", oldest...)
}

func TestEndAllStopsStreamsAndLinks(t *testing.T) {
	streaming, stopped := make(chan struct{}), make(chan struct{})
	l := newLocal(func(_ http.ResponseWriter, r *http.Request) {
		close(streaming)
		<-r.Context().Done()
		close(stopped)
	})
	cookies, unused := l.expect(t, http.StatusSeeOther, l.Link("/")), l.Link("/")
	go l.send(http.MethodGet, "/events", cookies...)
	<-streaming
	if err := l.EndAll(); err != nil {
		t.Fatal(err)
	}
	select {
	case <-stopped:
	case <-time.After(time.Minute):
		t.Fatal("the stream outlived its session")
	}
	l.expect(t, http.StatusUnauthorized, unused)
}

func FuzzLocalPath(f *testing.F) {
	for _, seed := range []string{"/", "/a?b=c", "//evil.example", `/\evil.example`, "/\n/x", "@evil.example"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		got := localPath(path)
		if got != path && got != "/" || got[0] != '/' || strings.HasPrefix(got, "//") || strings.ContainsAny(got, "\\\r\n\t") {
			t.Errorf("localPath(%q) = %q", path, got)
		}
	})
}
