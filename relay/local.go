package relay

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// tokenUsedFile is empty. It is in the data folder once a client has used the
// local token, so that the set-up page still knows after a restart.
const tokenUsedFile = "local-token-used"

// localClients is whoever holds the local token.
type localClients struct {
	path     string
	lastUsed atomic.Pointer[time.Time] // nil until the first use
	onFirst  func()
}

func newLocalClients(data string, onFirstUse func()) *localClients {
	c := &localClients{path: filepath.Join(data, tokenUsedFile), onFirst: onFirstUse}
	if info, err := os.Stat(c.path); err == nil {
		c.lastUsed.Store(new(info.ModTime()))
	}
	return c
}

// noteUse wraps a handler that only the token's holder reaches.
func (c *localClients) noteUse(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.lastUsed.Swap(new(time.Now())) == nil {
			_ = os.WriteFile(c.path, nil, 0o600) // without it, a set-up step shows again
			c.onFirst()
		}
		next.ServeHTTP(w, r)
	})
}

func (c *localClients) Grants() []oauth.Grant {
	grant := oauth.Grant{ID: localCaller.GrantID, ClientName: localCaller.ClientName}
	if used := c.lastUsed.Load(); used != nil {
		grant.LastUsed = *used
	}
	return []oauth.Grant{grant}
}

func (*localClients) RevokeGrant(string) error {
	return errors.New("to replace the local token, delete its file and start `holdfast up` again")
}

func (*localClients) RenameGrant(string, string) error {
	return errors.New("every client with the local token has the same name")
}

// claimOwnerHost picks the host and port of a local relay's pages. Browsers send
// a host's cookies to all its ports, so at 127.0.0.1 any development server would
// be handed the owner's sign-in. An unguessable name under .localhost is the relay's
// alone. Browsers try that name on both loopback addresses, so the relay must
// hold both, or do without it.
func (r *Relay) claimOwnerHost() string {
	host, port, _ := net.SplitHostPort(r.Address())
	other, named := map[string]string{"127.0.0.1": "::1", "::1": "127.0.0.1"}[host]
	if !named {
		return r.Address()
	}
	const inUseOnWindows = syscall.Errno(10048)
	twin, err := net.Listen("tcp", net.JoinHostPort(other, port))
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, inUseOnWindows) {
		return r.Address()
	}
	r.twin = twin // nil on a machine that lacks the other address
	return "holdfast-" + r.ownerLabel() + ".localhost:" + port
}

// ownerLabel comes from the database's key, so open pages and bookmarks outlast a restart.
func (r *Relay) ownerLabel() (label string) {
	_ = r.store.View(func(tx *bbolt.Tx) error { // the broker has just read the same key
		mac := hmac.New(sha256.New, store.DigestKey(tx))
		mac.Write([]byte("\x00owner host"))
		label = hex.EncodeToString(mac.Sum(nil)[:6])
		return nil
	})
	return label
}
