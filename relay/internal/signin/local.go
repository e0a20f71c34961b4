package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/signin/cookie"
	"github.com/holdfast/holdfast/relay/internal/signin/seal"
	"github.com/holdfast/holdfast/relay/internal/signin/table"
)

// linkLife lets the link printed at start be opened later that day.
const linkLife = 12 * time.Hour

// NewLocal returns sessions for a relay that has a local token, such as
// "http://127.0.0.1:8787". The only way in is Link, and sessions end with the
// process. The site name and log may be zero.
//
// Browsers send a host's cookies to all its ports. An origin with a random name
// under .localhost keeps the session from other servers on this machine.
func NewLocal(origin, site string, log *slog.Logger) *Sessions {
	s := newSessions(origin, site, log, time.Now, table.InMemory[session]())
	s.links = table.InMemory[session]()
	return s
}

func newSessions(origin, site string, log *slog.Logger, now func() time.Time, rows *table.Table[session]) *Sessions {
	return &Sessions{
		origin: origin, site: site, jar: cookie.For(origin), now: now, rows: rows,
		log:     cmp.Or(log, slog.New(slog.DiscardHandler)),
		serving: map[*context.CancelFunc]string{},
	}
}

// Link returns a URL that takes the owner to path. With a local token it signs in
// the first browser that opens it, so show it to the operator alone and never
// log it. Otherwise it holds no secret.
func (s *Sessions) Link(path string) string {
	path = localPath(path)
	if s.signIn != nil {
		return s.origin + path
	}
	for _, id := range surplus(s.links, s.now()) {
		s.links.Delete(id)
	}
	secret := rand.Text()
	s.links.Set(seal.Digest(secret), session{Expires: s.now().Add(linkLife)})
	query := url.Values{"key": {secret}}
	if path != "/" {
		query.Set("next", path)
	}
	return s.origin + "/signin?" + query.Encode()
}

func (s *Sessions) redeemLink(w http.ResponseWriter, r *http.Request) {
	page.Secure(w)
	if r.Method == http.MethodHead { // a link checker, not the owner
		return
	}
	next := localPath(r.URL.Query().Get("next"))
	link, ok := s.links.Delete(seal.Digest(r.URL.Query().Get("key")))
	switch {
	case s.SignedIn(r):
		http.Redirect(w, r, s.origin+next, http.StatusSeeOther)
	case ok && s.now().Before(link.Expires):
		s.start(w, r, next, "")
	default:
		s.say(w, s.offerSignIn(page.Message{
			Status: http.StatusUnauthorized, Title: "This link no longer works", Text: "It has been used, or it has expired.",
		}))
	}
}
