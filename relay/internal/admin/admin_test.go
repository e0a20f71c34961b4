package admin

import (
	"net"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdfast/holdfast/relay/internal/store"
)

func TestACommandOutwaitsAProcessThatHoldsTheDatabaseButNotForEver(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFolder(t, "laptop")
		starting, err := store.Open(f.dir)
		must(t, err)
		_, err = Do(f.dir, Request{Verb: ListDevices})
		wantError(t, err, "no relay answers")
		time.AfterFunc(20*time.Second, func() { _ = starting.Close() })
		f.wantDevices("laptop")
	})
}

// exhausted fails once, as when a process is out of descriptors, and then accepts once.
type exhausted struct {
	net.Listener
	calls int
}

func (l *exhausted) Accept() (net.Conn, error) {
	l.calls++
	return nil, []error{syscall.EMFILE, nil, net.ErrClosed}[l.calls-1]
}

func TestTheSocketOutlivesAFailedAccept(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		served := 0
		if accept(&exhausted{}, func(net.Conn) { served++ }); served != 1 {
			t.Errorf("%d callers were served, want 1", served)
		}
	})
}

func TestRevokeAllDoesNotClaimToEndTheLocalToken(t *testing.T) {
	t.Parallel()
	db, err := store.Open(t.TempDir())
	must(t, err)
	defer db.Close()
	if response := (Service{Store: db, LocalToken: true}).serve(Request{Verb: RevokeAll}); !strings.Contains(response.Error, "delete local-token") {
		t.Errorf("got %+v", response)
	}
}
