package signin

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/signin/seal"
	"github.com/holdfast/holdfast/relay/internal/signin/table"
)

const (
	claimPath   = "/claim"
	claimBucket = "oauth_claims"
	// claimRow is the only one, so a new link ends the one before.
	claimRow = "claim"
	// ClaimLife is how long a claim link works.
	ClaimLife = 15 * time.Minute

	claimCommand = "holdfast relay claim"
	deadClaim    = "This link no longer works. It works once, for 15 minutes, and only until another is made."
)

// ErrUsesGitHub refuses a claim link on a relay whose owner signs in at GitHub.
var ErrUsesGitHub = errors.New("this relay's owner signs in with GitHub. To move to passkeys, run `holdfast relay owner passkey`")

// claim is the digest of a link's secret, so a copy of the database claims nothing.
type claim struct {
	Digest  string    `json:"digest"`
	Expires time.Time `json:"expires"`
}

// newClaim puts the secret in the link's fragment, which browsers do not send, so
// it reaches no proxy's log, and a program that previews the link cannot use it up.
func newClaim(claims *table.Table[claim], origin string, now time.Time) (link string, err error) {
	secret := rand.Text()
	claims.Set(claimRow, claim{seal.Digest(secret), now.Add(ClaimLife)})
	return origin + claimPath + "#" + secret, claims.Flush()
}

// ClaimLink returns a link that enrols one passkey as the owner's. Show it to the
// operator alone, and never log it.
func (s *SignIn) ClaimLink() (string, error) {
	if !s.UsesPasskeys() {
		return "", ErrUsesGitHub
	}
	link, err := newClaim(s.claims, s.origin, s.now())
	if err != nil {
		s.log.Warn("the claim link was not saved; a restart would end it", "error", err)
	}
	return link, nil
}

// StoredClaimLink is ClaimLink for a relay that is not running.
func StoredClaimLink(db table.DB, origin string) (string, error) {
	claims, err := table.Load[claim](db, claimBucket)
	if err != nil {
		return "", err
	}
	return newClaim(claims, origin, time.Now())
}

func (s *SignIn) validClaim(r *http.Request) (secret string, ok bool) {
	secret = r.PostFormValue("key")
	row, found := s.claims.Get(claimRow)
	return secret, found && s.UsesPasskeys() && seal.Equal(seal.Digest(secret), row.Digest) && s.now().Before(row.Expires) &&
		new(http.CrossOriginProtection).Check(r) == nil
}

func (s *SignIn) showClaim(w http.ResponseWriter, _ *http.Request) {
	view := claimView{Title: "Add a passkey", Host: hostName(s.origin), Command: claimCommand, Claimed: !s.Unclaimed()}
	if !view.Claimed {
		view.Title = "Make this relay yours"
	}
	claimPage.Render(w, page.Page{Title: view.Title, Site: s.site, Scripts: []string{scriptPath}}, view)
}

// beginEnrolment gives the same challenge for the same link, which works only once.
func (s *SignIn) beginEnrolment(secret string) (*webauthn.WebAuthn, *protocol.CredentialCreation, *webauthn.SessionData, error) {
	party, err := newRelyingParty(s.origin, s.site)
	if err != nil {
		return nil, nil, nil, err
	}
	account := s.account()
	options, ceremony, err := party.BeginRegistration(account, webauthn.WithExclusions(webauthn.Credentials(account.credentials).CredentialDescriptors()))
	if err != nil {
		return nil, nil, nil, err
	}
	options.Response.Challenge = protocol.URLEncodedBase64(s.flowKey.For("enrolment").For(secret))
	ceremony.Challenge = options.Response.Challenge.String()
	return party, options, ceremony, nil
}

// serveClaimOptions lets the page learn that its link is dead before it makes a passkey.
func (s *SignIn) serveClaimOptions(w http.ResponseWriter, r *http.Request) {
	page.Secure(w)
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	secret, ok := s.validClaim(r)
	if !ok {
		s.logFailure(errors.New("a claim link was wrong, used or expired"))
		http.Error(w, deadClaim, http.StatusForbidden)
		return
	}
	_, options, _, err := s.beginEnrolment(secret)
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, encodeJSON(options.Response))
}

func (s *SignIn) takeClaim(w http.ResponseWriter, r *http.Request) {
	page.Secure(w)
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	_ = r.ParseForm() // before the lock, so that a slow sender holds nothing up
	s.changingOwner.Lock()
	defer s.changingOwner.Unlock()
	first := s.Unclaimed()
	secret, ok := s.validClaim(r)
	if !ok {
		s.say(w, page.Message{Status: http.StatusForbidden, Title: "No passkey was added", Text: deadClaim, Detail: claimCommand, Next: "Run this where the relay runs, for a new link."})
		return
	}
	id, err := s.enrol(secret, r.PostFormValue("credential"), r.PostFormValue("name"))
	if err != nil {
		s.logFailure(err)
		s.say(w, page.Message{Status: http.StatusBadRequest, Title: "No passkey was added", Text: "The relay could not use it:", Detail: err.Error(), Next: "Open the link again to try once more."})
		return
	}
	s.log.Info("a passkey was added")
	next := passkeysPath
	if first {
		next = "/setup"
	}
	s.start(w, r, next, id)
}

func (s *SignIn) enrol(secret, response, name string) (id string, err error) {
	parsed, err := protocol.ParseCredentialCreationResponseBytes([]byte(response))
	if err != nil {
		return "", err
	}
	party, _, ceremony, err := s.beginEnrolment(secret)
	if err != nil {
		return "", err
	}
	credential, err := party.CreateCredential(s.account(), *ceremony, parsed)
	if err != nil {
		return "", err
	}
	id = passkeyID(credential.ID)
	if _, taken := s.passkeys.Get(id); taken {
		return "", errors.New("that passkey is already enrolled")
	}
	name = fmt.Sprintf("%.64s", strings.Join(strings.Fields(strings.ToValidUTF8(name, "")), " "))
	s.claims.Delete(claimRow)
	s.way.Set(wayRow, way{Passkeys: true})
	s.passkeys.Set(id, passkey{Name: cmp.Or(name, "Passkey"), Host: hostName(s.origin), Credential: *credential, Added: s.now()})
	// In this order, a crash cannot leave a used link that still works.
	if err := errors.Join(s.claims.Flush(), s.way.Flush(), s.passkeys.Flush()); err != nil {
		s.log.Warn("the passkey was not saved; a restart would lose it", "error", err)
	}
	return id, nil
}

// offerClaim shows a link to an owner who has just confirmed with a passkey. The
// limit holds only here, so that the command line can always recover a relay.
func (s *SignIn) offerClaim(w http.ResponseWriter) {
	if len(s.account().credentials) >= maxPasskeys {
		s.say(w, page.Message{
			Status: http.StatusConflict, Title: "No passkey can be added", Text: fmt.Sprintf("The limit is %d.", maxPasskeys),
			Next: "Remove one first.", Action: page.Anchor{Label: "Back to passkeys", Href: passkeysPath},
		})
		return
	}
	link, err := s.ClaimLink()
	if err != nil {
		s.say(w, staleFlow())
		return
	}
	s.say(w, page.Message{
		Title: "Add a passkey", Text: "Open this link on the device that is to have the new passkey. It works once, for 15 minutes.",
		Detail: link, Action: page.Anchor{Label: "Add it on this device", Href: strings.TrimPrefix(link, s.origin)},
	})
}

func (s *SignIn) unclaimed() page.Message {
	m := page.Message{
		Status: http.StatusUnauthorized, Title: "This relay has no owner yet", Text: "It lets nobody in until it has been claimed.",
		Detail: claimCommand, Next: "If it is yours, run this where the relay runs, and open the link that it prints.",
	}
	if len(s.passkeys.All()) > 0 {
		m.Title, m.Text = "This relay's address has changed", "Its passkeys work only at the address that it had before."
	}
	return m
}
