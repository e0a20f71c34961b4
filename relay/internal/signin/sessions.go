// Package signin recognises the relay's owner in a browser.
//
// Sessions guards the owner's pages. On a public relay the owner proves who
// they are at GitHub or with a passkey (oauth.Server.Owner); on loopback, by opening a link
// that only the console shows (NewLocal). Pages need not know which.
package signin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/signin/cookie"
	"github.com/holdfast/holdfast/relay/internal/signin/seal"
	"github.com/holdfast/holdfast/relay/internal/signin/table"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// CSRFField and CSRFHeader carry the token of CSRFToken in a form and a fetch.
const (
	CSRFField  = "csrf"
	CSRFHeader = "X-CSRF-Token"
)

const (
	sessionBucket = "oauth_sessions"
	sessionCookie = "session"
	sessionLife   = 30 * 24 * time.Hour
	maxSessions   = 64
	maxFormBytes  = 64 << 10
	maxPathBytes  = 1024
)

// session is stored under the digest of its cookie, so a copy of the database
// signs nobody in.
type session struct {
	Expires time.Time `json:"expires"`
	// Passkey is the one that signed the browser in, if any.
	Passkey string `json:"passkey,omitempty"`
}

// Sessions are the browsers in which the owner is signed in. It is safe for
// concurrent use.
type Sessions struct {
	// LinkCommand is what a signed-out owner is told to run for a sign-in link. It
	// is set before use, or else is "holdfast dashboard".
	LinkCommand string
	// OnPasskeyRemoved, if set before use, ends what else a passkey's browsers have.
	OnPasskeyRemoved func(id string) error

	origin, site string
	jar          cookie.Jar
	log          *slog.Logger
	now          func() time.Time
	rows         *table.Table[session]
	signIn       *SignIn               // nil with a local token
	links        *table.Table[session] // unused sign-in links; only with a local token

	mu      sync.Mutex
	serving map[*context.CancelFunc]string // requests under way, and their sessions
}

// Mount registers POST /signout, GET /signin, and on a public relay the routes
// for GitHub and for passkeys.
func (s *Sessions) Mount(mux *http.ServeMux) {
	mux.Handle("POST /signout", s.Require(http.HandlerFunc(s.signOut)))
	if s.signIn == nil {
		mux.HandleFunc("GET /signin", s.redeemLink)
		return
	}
	s.signIn.mountPasskeys(mux)
	mux.HandleFunc("GET /callback", s.signIn.callback)
	mux.HandleFunc("GET "+passPath, s.signIn.takePass)
	mux.HandleFunc("GET /signin", func(w http.ResponseWriter, r *http.Request) {
		s.signIn.begin(w, r, flow{Next: localPath(r.URL.Query().Get("next"))}, true)
	})
}

type (
	csrfKey    struct{}
	passkeyKey struct{}
)

// PasskeyOf returns the passkey that signed in a request that passed through
// Require, or "" if the owner signs in another way.
func PasskeyOf(ctx context.Context) string {
	id, _ := ctx.Value(passkeyKey{}).(string)
	return id
}

// CSRFToken returns the token that forms and fetches must send back. It is
// empty unless the request passed through Require.
func CSRFToken(r *http.Request) string {
	token, _ := r.Context().Value(csrfKey{}).(string)
	return token
}

// Require admits only the owner. A signed-out browser is sent to sign in and
// comes back to the same path; a script's request gets 401. Every method but
// GET and HEAD must carry the CSRF token, and gets 403 without it.
//
// The request's context ends when its session does, which stops streams at
// sign-out.
func (s *Sessions) Require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page.Secure(w)
		secret := s.jar.Get(r, sessionCookie)
		// Watch before looking, so that no sign-out falls in between.
		ctx, done := s.watch(r.Context(), seal.Digest(secret))
		defer done()
		// The body comes first, or one that was held back could outlast its session.
		whole := isRead(r) || s.SignedIn(r) && receive(w, r)
		row, ok := s.find(r)
		if !ok {
			s.signedOut(w, r)
			return
		}
		token := seal.Key(secret).Sign("csrf")
		if !whole || !isRead(r) && !hasToken(r, token) {
			s.say(w, page.Message{
				Status: http.StatusForbidden, Title: "Nothing was changed",
				Text: "The request did not come from a current page of this relay.", Next: "Reload the page and try again.", Action: toDashboard,
			})
			return
		}
		ctx, cancel := context.WithTimeout(ctx, row.Expires.Sub(s.now()))
		defer cancel()
		ctx = context.WithValue(ctx, passkeyKey{}, row.Passkey)
		next.ServeHTTP(w, r.WithContext(context.WithValue(ctx, csrfKey{}, token)))
	})
}

// SignedIn reports whether the request comes from the owner's browser.
func (s *Sessions) SignedIn(r *http.Request) bool {
	_, ok := s.find(r)
	return ok
}

// find accepts a sign-in only while its passkey would still be accepted. After a
// change of host name, browsers send their cookies to whoever has the old one.
func (s *Sessions) find(r *http.Request) (session, bool) {
	row, ok := s.rows.Get(seal.Digest(s.jar.Get(r, sessionCookie)))
	return row, ok && s.now().Before(row.Expires) && (row.Passkey == "" || s.signIn.accepts(row.Passkey))
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// receive reads a request's body into memory, and reports whether it all came.
func receive(w http.ResponseWriter, r *http.Request) bool {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxFormBytes))
	r.Body = io.NopCloser(bytes.NewReader(body))
	return err == nil
}

func hasToken(r *http.Request, want string) bool {
	if new(http.CrossOriginProtection).Check(r) != nil {
		return false
	}
	got := r.Header.Get(CSRFHeader)
	if got == "" {
		got = r.PostFormValue(CSRFField)
	}
	return seal.Equal(got, want)
}

func (s *Sessions) signedOut(w http.ResponseWriter, r *http.Request) {
	mode := r.Header.Get("Sec-Fetch-Mode")
	navigating := isRead(r) && (mode == "" || mode == "navigate") && r.Header.Get("Upgrade") == ""
	if s.signIn != nil && navigating {
		s.signIn.begin(w, r, flow{Next: localPath(r.URL.RequestURI())}, false)
		return
	}
	s.say(w, s.offerSignIn(page.Message{Status: http.StatusUnauthorized, Title: "Sign in first", Text: "This page is for the relay's owner."}))
}

func (s *Sessions) offerSignIn(m page.Message) page.Message {
	switch {
	case s.HasPasskeys():
		m.Action = page.Anchor{Label: "Sign in", Href: "/"}
	case s.signIn != nil:
		m.Action = page.Anchor{Label: "Sign in with GitHub", Href: "/"}
	default:
		m.Detail = cmp.Or(s.LinkCommand, "holdfast dashboard")
		m.Next = "Run this on the machine where Holdfast is running, and open the link that it prints. Each link works once."
	}
	return m
}

func (s *Sessions) say(w http.ResponseWriter, m page.Message) {
	m.Site = s.site
	m.Render(w)
}

// localPath returns path if every browser takes it as a path on this origin,
// and otherwise "/".
func localPath(path string) string {
	odd := strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' })
	if odd || len(path) > maxPathBytes || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
		return "/"
	}
	return path
}

// start signs the browser in and sends it on.
func (s *Sessions) start(w http.ResponseWriter, r *http.Request, next, passkey string) {
	s.end(surplus(s.rows, s.now())...)
	secret := rand.Text()
	s.rows.Set(seal.Digest(secret), session{Expires: s.now().Add(sessionLife), Passkey: passkey})
	if err := s.rows.Flush(); err != nil {
		// A full disk must not keep the owner from the dashboard.
		s.log.Warn("owner session not saved; a restart would end it", "error", err)
	}
	s.log.Info("owner signed in")
	s.jar.Set(w, sessionCookie, secret, sessionLife)
	http.Redirect(w, r, s.origin+next, http.StatusSeeOther)
}

// surplus returns the rows that have expired, and the oldest if one more
// would be too many.
func surplus(t *table.Table[session], now time.Time) []string {
	rows := t.All()
	ids := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return rows[a].Expires.Compare(rows[b].Expires) })
	n := 0
	for n < len(ids) && (len(ids)-n >= maxSessions || !now.Before(rows[ids[n]].Expires)) {
		n++
	}
	return ids[:n]
}

func (s *Sessions) signOut(w http.ResponseWriter, r *http.Request) {
	s.end(seal.Digest(s.jar.Get(r, sessionCookie)))
	if err := s.rows.Flush(); err != nil {
		s.log.Warn("sign-out not saved", "error", err)
	}
	s.jar.Clear(w, sessionCookie)
	s.say(w, s.offerSignIn(page.Message{Title: "Signed out", Text: "Your terminals and connected clients carry on."}))
}

// EndAll signs every browser out and voids unused sign-in and claim links. That holds
// even if saving it fails.
func (s *Sessions) EndAll() error {
	if s.links != nil {
		for id := range s.links.All() {
			s.links.Delete(id)
		}
	}
	s.end(slices.Collect(maps.Keys(s.rows.All()))...)
	if s.signIn == nil {
		return s.rows.Flush()
	}
	s.signIn.claims.Delete(claimRow)
	return errors.Join(s.rows.Flush(), s.signIn.claims.Flush())
}

// EndStored signs every browser out of a relay that is not running, and ends its notifications.
func EndStored(tx *bbolt.Tx) error {
	_, sessionsErr := table.Drop(tx, sessionBucket)
	_, claimsErr := table.Drop(tx, claimBucket)
	_, pushErr := table.Drop(tx, store.PushBucket)
	return errors.Join(sessionsErr, claimsErr, pushErr)
}

func (s *Sessions) end(ids ...string) {
	for _, id := range ids {
		s.rows.Delete(id)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for cancel, id := range s.serving {
		if slices.Contains(ids, id) {
			(*cancel)()
		}
	}
}

func (s *Sessions) watch(ctx context.Context, id string) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serving[&cancel] = id
	return ctx, func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.serving, &cancel)
	}
}
