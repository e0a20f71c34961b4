package signin

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/holdfast/holdfast/relay/internal/page"
)

const (
	passkeyPath = "/signin/passkey"
	maxPasskeys = 32
)

// passkey is stored under its credential's id. It holds only a public key.
type passkey struct {
	Name string `json:"name"`
	// Host is the one for which it was made. Browsers offer it to no other.
	Host       string              `json:"host"`
	Credential webauthn.Credential `json:"credential"`
	Added      time.Time           `json:"added"`
	LastUsed   time.Time           `json:"lastUsed,omitzero"`
}

func passkeyID(credential []byte) string { return base64.RawURLEncoding.EncodeToString(credential) }

// ownerAccount is the relay's one WebAuthn user.
type ownerAccount struct {
	handle      []byte
	name        string
	credentials []webauthn.Credential
}

func (a ownerAccount) WebAuthnID() []byte                         { return a.handle }
func (a ownerAccount) WebAuthnName() string                       { return a.name }
func (a ownerAccount) WebAuthnDisplayName() string                { return a.name }
func (a ownerAccount) WebAuthnCredentials() []webauthn.Credential { return a.credentials }

// CheckPasskeyOrigin reports why browsers would make no passkey for an origin.
func CheckPasskeyOrigin(origin string) error {
	_, err := newRelyingParty(origin, "Holdfast")
	return err
}

func newRelyingParty(origin, site string) (*webauthn.WebAuthn, error) {
	if err := protocol.ValidateRPID(hostName(origin)); err != nil {
		return nil, fmt.Errorf("passkeys need a host name, and %q is none: %w", hostName(origin), err)
	}
	return webauthn.New(&webauthn.Config{
		RPID: hostName(origin), RPDisplayName: site, RPOrigins: []string{origin},
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			RequireResidentKey: protocol.ResidentKeyRequired(), ResidentKey: protocol.ResidentKeyRequirementRequired,
			UserVerification: protocol.VerificationRequired,
		},
	})
}

func hostName(origin string) string {
	parsed, err := url.Parse(origin)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// account has the passkeys that work at this relay's address.
func (s *SignIn) account() ownerAccount {
	account := ownerAccount{handle: s.cfg.Key.For("passkey user"), name: s.site + " owner"}
	for _, key := range s.passkeys.All() {
		if key.Host == hostName(s.origin) {
			account.credentials = append(account.credentials, key.Credential)
		}
	}
	return account
}

// accepts reports whether a passkey is enrolled for this relay's address.
func (s *SignIn) accepts(id string) bool {
	key, enrolled := s.passkeys.Get(id)
	return enrolled && key.Host == hostName(s.origin)
}

// Unclaimed reports whether nobody can sign in until a claim link is used.
func (s *SignIn) Unclaimed() bool { return s.UsesPasskeys() && len(s.account().credentials) == 0 }

// beginAssertion gives the same challenge for the same flow, so that the relay
// keeps nothing for a browser that has not proved anything.
func (s *SignIn) beginAssertion(state string) (*protocol.CredentialAssertion, *webauthn.SessionData, error) {
	party, err := newRelyingParty(s.origin, s.site)
	if err != nil {
		return nil, nil, err
	}
	return party.BeginDiscoverableLogin(webauthn.WithChallenge(s.flowKey.For("assertion").For(state)))
}

func (s *SignIn) askForPasskey(w http.ResponseWriter, r *http.Request) {
	state := r.URL.Query().Get("state")
	f, ok := s.findFlow(r, state)
	if !ok || !s.UsesPasskeys() {
		s.say(w, staleFlow())
		return
	}
	s.showAssertion(w, state, f, "")
}

func (s *SignIn) showAssertion(w http.ResponseWriter, state string, f flow, problem string) {
	options, _, err := s.beginAssertion(state)
	if s.Unclaimed() || err != nil {
		s.say(w, s.unclaimed())
		return
	}
	view := assertionView{Title: "Sign in", State: state, Options: encodeJSON(options.Response), Problem: problem, CanCancel: f.Errand != "", Command: claimCommand}
	if f.Errand != "" || f.AddPasskey {
		view.Title = "Confirm that it is you"
	}
	p := page.Page{Title: view.Title, Site: s.site, Scripts: []string{scriptPath}, FormsLeave: f.Errand != ""}
	if problem != "" {
		p.Status = http.StatusForbidden
	}
	assertionPage.Render(w, p, view)
}

func (s *SignIn) takeAssertion(w http.ResponseWriter, r *http.Request) {
	page.Secure(w)
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	state := r.PostFormValue("state")
	f, ok := s.findFlow(r, state)
	if !ok || !s.UsesPasskeys() || new(http.CrossOriginProtection).Check(r) != nil {
		s.say(w, staleFlow())
		return
	}
	if r.PostFormValue("cancel") != "" && f.Errand != "" {
		s.jar.Clear(w, flowCookie+state)
		s.cfg.Resume(w, r, f.Errand, false)
		return
	}
	id, err := s.verifyAssertion(state, r.PostFormValue("credential"))
	if err != nil {
		s.logFailure(err)
		s.showAssertion(w, state, f, "That passkey was not accepted. It may have been removed, or belong to another relay.")
		return
	}
	s.jar.Clear(w, flowCookie+state)
	switch {
	case !s.spend(state):
		s.say(w, staleFlow())
	case f.Errand != "":
		s.cfg.Resume(w, r, f.Errand, true)
	case f.AddPasskey:
		s.offerClaim(w)
	default:
		s.start(w, r, f.Next, id)
	}
}

// verifyAssertion returns the id of the passkey that answered a flow's challenge.
func (s *SignIn) verifyAssertion(state, response string) (id string, err error) {
	parsed, err := protocol.ParseCredentialRequestResponseBytes([]byte(response))
	if err != nil {
		return "", err
	}
	party, partyErr := newRelyingParty(s.origin, s.site)
	_, ceremony, err := s.beginAssertion(state)
	if err := errors.Join(partyErr, err); err != nil {
		return "", err
	}
	credential, err := party.ValidateDiscoverableLogin(func(_, _ []byte) (webauthn.User, error) { return s.account(), nil }, *ceremony, parsed)
	if err != nil {
		return "", err
	}
	if credential.Authenticator.CloneWarning {
		return "", errors.New("the passkey's counter went backwards, so this is a replay or a copy of it")
	}
	id = passkeyID(credential.ID)
	if _, kept := s.passkeys.Edit(id, func(key *passkey) { key.Credential, key.LastUsed = *credential, s.now() }); !kept {
		return "", errors.New("the passkey has just been removed")
	}
	if err := s.passkeys.Flush(); err != nil {
		s.log.Warn("a passkey's use was not saved", "error", err) // a full disk must not lock the owner out
	}
	return id, nil
}
