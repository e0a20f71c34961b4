package notify

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/publicnet"
	"github.com/holdfast/holdfast/relay/internal/web/notify/webpush"
)

// world is a Notifier with one browser, whose push service gives the answers in turn and then 201.
type world struct {
	*Notifier
	mu      sync.Mutex
	answers []int
	pushes  int
	sent    []string
}

func (w *world) RoundTrip(*http.Request) (*http.Response, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	status := http.StatusCreated
	if w.pushes++; w.pushes <= len(w.answers) {
		status = w.answers[w.pushes-1]
	}
	return &http.Response{StatusCode: status, Body: http.NoBody, Header: http.Header{"Location": {"https://push.example.net/elsewhere"}}}, nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t *testing.T, answers ...int) *world {
	db, err := bbolt.Open(filepath.Join(t.TempDir(), "db"), 0o600, &bbolt.Options{NoSync: true})
	check(t, err)
	w := &world{answers: answers}
	w.Notifier, err = New(Config{DB: db, Log: slog.New(slog.DiscardHandler), Push: w, Sent: func(_ context.Context, _ string, ids []string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.sent = append(w.sent, ids...)
	}})
	check(t, err)
	t.Cleanup(func() { w.Close(); db.Close() })
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	check(t, err)
	subscription := webpush.Subscription{Endpoint: "https://push.example.net/secret-path"}
	subscription.Keys.P256dh, subscription.Keys.Auth = base64.RawURLEncoding.EncodeToString(key.PublicKey().Bytes()), strings.Repeat("A", 22)
	check(t, w.Add(subscription, "phone", ""))
	return w
}

func (w *world) approvals(ids ...string) {
	var notices []owner.Notice
	for _, id := range ids {
		notices = append(notices, owner.Notice{ID: id, Kind: owner.NoticeApproval})
	}
	w.FromDevice("key", "laptop", notices)
}

func (w *world) after(t *testing.T, wait time.Duration, pushes int, sent ...string) {
	t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pushes != pushes || !slices.Equal(w.sent, sent) {
		t.Fatalf("%d pushes for %v, want %d for %v", w.pushes, w.sent, pushes, sent)
	}
}

func TestBurstsAreMergedAndWhatIsOverIsNotSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.approvals("a")
		w.approvals("a", "b")
		w.after(t, gatherTime, 1, "a", "b")
		w.approvals("a", "b", "c", "decided")
		w.after(t, restTime-time.Second, 1, "a", "b")
		w.approvals("c", "d")
		w.after(t, time.Second, 2, "a", "b", "c", "d")
		w.approvals("decided")
		w.approvals()
		w.after(t, time.Hour, 2, "a", "b", "c", "d")

		check(t, w.Switch(owner.NoticeApproval, false))
		w.approvals("e")
		w.ClientLetIn()
		w.after(t, time.Hour, 3, "a", "b", "c", "d", "e")
	})
}

func TestANewClientIsToldOfOnceAcrossRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		restart := func() {
			w.Close()
			next, err := New(w.config)
			check(t, err)
			w.Notifier = next
		}
		w.ClientLetIn()
		restart()
		w.after(t, time.Hour, 1)
		restart()
		w.after(t, time.Hour, 1)
	})
}

func TestWhatAPushServiceAnswers(t *testing.T) {
	for _, c := range []struct {
		answers          []int
		pushes, browsers int
		problem          string
	}{
		{[]int{503, 429}, 3, 1, ""},
		{[]int{500, 500, 500, 500}, 4, 1, "it answered 500 Internal Server Error"},
		{[]int{403}, 1, 1, "it answered 403 Forbidden"},
		{[]int{307}, 1, 1, "it answered 307 Temporary Redirect"},
		{[]int{410}, 1, 0, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, c.answers...)
			w.approvals("a")
			w.after(t, time.Hour, c.pushes, "a")
			if status, _ := w.Status(""); len(status.Targets) != c.browsers || c.browsers > 0 && status.Targets[0].Problem != c.problem {
				t.Errorf("after %v: %+v", c.answers, status.Targets)
			}
		})
	}
}

func TestAPushAddressThatIsNotPublicIsNeverDialled(t *testing.T) {
	w := newWorld(t)
	w.config.Push = publicnet.Dialer{
		Lookup: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
		Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("dialled") },
	}
	w.Test(t.Context())
	if status, _ := w.Status(""); status.Targets[0].Problem != publicnet.ErrNotPublic.Error() {
		t.Errorf("got %+v", status.Targets)
	}
}

func TestAMessageNamesTheMachinesAndLeadsToThePage(t *testing.T) {
	on := func(machine, session string) notice { return notice{owner.Notice{SessionID: session}, "k1", machine} }
	for _, c := range []struct {
		kind        owner.NoticeKind
		notices     []notice
		title, path string
	}{
		{owner.NoticeApproval, []notice{on("desk", "")}, "An approval waits on desk", "/"},
		{owner.NoticeQuestion, []notice{on("desk", "a/../b")}, "A question or password waits on desk", "/watch/@k1/a%2F..%2Fb"},
		{owner.NoticeFinished, []notice{on("desk", "a"), on("pi", "b"), on("desk", "c")}, "3 long commands ended on desk, pi", "/activity"},
		{owner.NoticeApproval, []notice{on("a", ""), on("b", ""), on("c", ""), on("d", "")}, "4 approvals wait on 4 machines", "/"},
		{owner.NoticeClient, []notice{{}}, "A new client was let in", "/clients"},
	} {
		if m := messageFor(c.kind, c.notices); m.Title != c.title || m.Path != c.path {
			t.Errorf("got %+v, want %s at %s", m, c.title, c.path)
		}
	}
}
