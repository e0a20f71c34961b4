package signin

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/signin/github"
	"github.com/holdfast/holdfast/relay/internal/signin/seal"
	"github.com/holdfast/holdfast/relay/internal/signin/table"
	"github.com/holdfast/holdfast/relay/internal/store"
)

const (
	// MaxErrandBytes is what fits in a cookie beside the rest of a flow.
	MaxErrandBytes = 3800

	flowCookie = "flow-" // and the state, so that tabs do not disturb each other
	flowLife   = 10 * time.Minute
	maxFlows   = 3 // per browser
)

// Config sets up sign-in, at GitHub or with passkeys.
type Config struct {
	Origin, Site string
	// GitHub is nil if the owner signs in with passkeys.
	GitHub *GitHubOwner
	Key    seal.Key // lasts across restarts
	DB     table.DB
	Log    *slog.Logger
	Now    func() time.Time
	// Peer names a request's sender, for rate limits only. It may be nil.
	Peer func(*http.Request) string
	// Resume ends a Confirm: the owner signed in, or cancelled.
	Resume func(w http.ResponseWriter, r *http.Request, errand string, confirmed bool)
}

// SignIn has browsers prove that they are the owner's, at GitHub or with a passkey.
// A flow under way is a signed cookie: the relay remembers nothing until the
// owner has been recognised.
type SignIn struct {
	*Sessions
	cfg        Config
	flowKey    seal.Key // dies with the process, as spent does
	strangers  *allowance
	failureLog *rate.Limiter
	passLog    *rate.Limiter

	changingOwner sync.Mutex // held while the way or the set of passkeys changes
	gitHub        atomic.Pointer[GitHubOwner]
	way           *table.Table[way]
	passkeys      *table.Table[passkey]
	claims        *table.Table[claim]

	spending sync.Mutex
	spent    map[string]time.Time // states that the owner has used, until they expire
}

// flow is one attempt to prove it. It ends in a session and Next, unless it is to
// add a passkey, or its cookie also holds an errand for Config.Resume.
type flow struct {
	Expires    int64  `json:"e"`
	Next       string `json:"n,omitempty"`
	AddPasskey bool   `json:"a,omitempty"`
	Errand     string `json:"-"`
}

// NewSignIn loads the stored sessions. It writes nothing.
func NewSignIn(cfg Config) (*SignIn, error) {
	rows, err := table.Load[session](cfg.DB, sessionBucket)
	if err != nil {
		return nil, err
	}
	s := &SignIn{
		Sessions: newSessions(cfg.Origin, cfg.Site, cfg.Log, cfg.Now, rows),
		cfg:      cfg, flowKey: seal.NewKey(), strangers: newAllowance(), spent: map[string]time.Time{},
		failureLog: rate.NewLimiter(rate.Every(time.Minute), 20), passLog: rate.NewLimiter(rate.Every(time.Minute), 1),
	}
	s.signIn = s
	s.gitHub.Store(cfg.GitHub)
	var wayErr, passkeysErr, claimsErr error
	s.way, wayErr = table.Load[way](cfg.DB, store.OwnerWayBucket)
	s.passkeys, passkeysErr = table.Load[passkey](cfg.DB, store.PasskeyBucket)
	s.claims, claimsErr = table.Load[claim](cfg.DB, claimBucket)
	return s, errors.Join(wayErr, passkeysErr, claimsErr)
}

// Confirm has the browser prove itself, signed in here or not, and then hands
// errand to Config.Resume. It must be URL-safe and at most MaxErrandBytes.
func (s *SignIn) Confirm(w http.ResponseWriter, r *http.Request, errand string) {
	s.begin(w, r, flow{Errand: errand}, false)
}

func (s *SignIn) begin(w http.ResponseWriter, r *http.Request, f flow, chooseAccount bool) {
	page.Secure(w)
	if s.Unclaimed() {
		s.say(w, s.unclaimed())
		return
	}
	for names := s.jar.Names(r, flowCookie); len(names) >= maxFlows; names = names[1:] {
		s.jar.Clear(w, names[0])
	}
	state := rand.Text()
	f.Expires = s.now().Add(flowLife).Unix()
	s.jar.Set(w, flowCookie+state, seal.Seal(s.keyOf(state, f.Errand), f)+"~"+f.Errand, flowLife)
	next := s.origin + passkeyPath + "?state=" + state
	if owner := s.gitHub.Load(); owner != nil {
		next = owner.App.SignInURL(state, s.verifier(state), chooseAccount)
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

// keyOf ties a flow to its state and its errand. The errand rides beside the
// sealed flow, since encoding it again would overflow the cookie.
func (s *SignIn) keyOf(state, errand string) seal.Key {
	return s.flowKey.For("flow").For(state).For(errand)
}

// verifier is the PKCE secret of a flow. Being derived, it never leaves the relay
// but for GitHub.
func (s *SignIn) verifier(state string) string { return s.flowKey.For("pkce").Sign(state) }

func (s *SignIn) findFlow(r *http.Request, state string) (flow, bool) {
	sealed, errand, _ := strings.Cut(s.jar.Get(r, flowCookie+state), "~")
	f, ok := seal.Open[flow](s.keyOf(state, errand), sealed)
	f.Errand = errand
	return f, ok && s.now().Unix() < f.Expires
}

// spend reports whether this is the first use of a state.
func (s *SignIn) spend(state string) bool {
	s.spending.Lock()
	defer s.spending.Unlock()
	now := s.now()
	maps.DeleteFunc(s.spent, func(_ string, expires time.Time) bool { return now.After(expires) })
	_, used := s.spent[state]
	s.spent[state] = now.Add(flowLife)
	return !used
}

func (s *SignIn) callback(w http.ResponseWriter, r *http.Request) {
	page.Secure(w)
	query := r.URL.Query()
	state := query.Get("state")
	owner := s.gitHub.Load()
	f, ok := s.findFlow(r, state)
	if !ok || owner == nil {
		s.say(w, staleFlow())
		return
	}
	s.jar.Clear(w, flowCookie+state)
	account, err := s.identify(r, owner.App, query)
	switch {
	case errors.Is(err, errCancelled) && f.Errand != "":
		s.cfg.Resume(w, r, f.Errand, false)
	case err != nil:
		s.say(w, failure(err, f, owner.App))
	case account.ID != owner.ID:
		s.logFailure(fmt.Errorf("%s (id %d) is not the owner", account.Login, account.ID))
		s.say(w, notOwner(account, f))
	case !s.spend(state) || s.gitHub.Load() != owner:
		s.say(w, staleFlow())
	default:
		s.jar.Set(w, knownCookie, s.knownMark(), knownLife)
		if f.Errand != "" {
			s.cfg.Resume(w, r, f.Errand, true)
		} else {
			s.start(w, r, f.Next, "")
		}
	}
}

func (s *SignIn) identify(r *http.Request, app *github.App, query url.Values) (github.Account, error) {
	// GitHub has added, withdrawn and restored iss, so it may be absent.
	if query.Has("iss") && query.Get("iss") != app.Issuer() {
		return github.Account{}, errIssuer
	}
	switch code := query.Get("error"); code {
	case "":
	case "access_denied":
		return github.Account{}, errCancelled
	default:
		return github.Account{}, github.Refusal(code, http.StatusFound)
	}
	code := query.Get("code")
	if code == "" || len(code) > maxPathBytes {
		return github.Account{}, github.ErrCode
	}
	if !s.exempt(r) && !s.strangers.take(s.peer(r), s.now()) {
		s.logPass()
		return github.Account{}, errTooMany
	}
	account, err := app.Identify(r.Context(), code, s.verifier(query.Get("state")))
	if err != nil {
		s.logFailure(err)
		return github.Account{}, fmt.Errorf("sign in: %w", err)
	}
	return account, nil
}

// logFailure logs only so many, since anyone can cause one.
func (s *SignIn) logFailure(err error) {
	if s.failureLog.AllowN(s.now(), 1) {
		s.log.Warn("sign-in refused", "reason", err)
	}
}

func (s *SignIn) peer(r *http.Request) string {
	if s.cfg.Peer == nil {
		return ""
	}
	return s.cfg.Peer(r)
}
