package admin

import (
	"strings"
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

func TestRevokeAllDoesNotClaimToEndTheLocalToken(t *testing.T) {
	t.Parallel()
	db, err := store.Open(t.TempDir())
	must(t, err)
	defer db.Close()
	if response := (Service{Store: db, LocalToken: true}).serve(Request{Verb: RevokeAll}); !strings.Contains(response.Error, "delete local-token") {
		t.Errorf("got %+v", response)
	}
}
