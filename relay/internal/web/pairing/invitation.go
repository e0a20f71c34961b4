package pairing

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/relay/internal/signin/seal"
)

// maxInvitations is enough for several open pages. The oldest ends first.
const maxInvitations = 16

// An invitation is the owner's consent, given beforehand, to pair one machine. The
// set-up page puts it in the command that it shows, so there is no code to type.
type invitation struct {
	secret  string
	expires time.Time
	// claim is set once a machine has used the secret, and is in that machine's ticket.
	claim string
	// signedIn reports whether the browser that asked for it is still the owner's.
	signedIn func() bool
}

type invitations struct {
	mu   sync.Mutex
	open []invitation
}

func (s *Server) invite(w http.ResponseWriter, r *http.Request) {
	browser := &http.Request{Header: http.Header{"Cookie": r.Header["Cookie"]}}
	fresh := invitation{secret: rand.Text(), expires: time.Now().Add(s.lifetime), signedIn: func() bool { return s.config.Owner.SignedIn(browser) }}
	s.invitations.mu.Lock()
	open := append(s.invitations.open, fresh) //nolint:gocritic // It is stored on the next line.
	s.invitations.open = open[max(0, len(open)-maxInvitations):]
	s.invitations.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(fresh.secret) // fails only if the page has gone
}

// redeem spends a good invitation and returns its claim, or else "".
func (i *invitations) redeem(secret string) (claim string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	at := slices.IndexFunc(i.open, func(each invitation) bool { return each.claim == "" && seal.Equal(each.secret, secret) })
	if at < 0 || !time.Now().Before(i.open[at].expires) || !i.open[at].signedIn() {
		return ""
	}
	i.open[at].claim = rand.Text()
	return i.open[at].claim
}

// stands reports whether the consent behind a claim still holds. Signing out, or
// revoking everything, takes it back.
func (i *invitations) stands(claim string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.ContainsFunc(i.open, func(each invitation) bool { return each.claim == claim && each.signedIn() })
}

// approveInvited pairs a machine that had an invitation, under a name that is free.
func (s *Server) approveInvited(m *waitingMachine) {
	s.deciding.Lock()
	defer s.deciding.Unlock()
	if m.life.Err() != nil { // it has left, or another connection with its ticket has taken its place
		return
	}
	if !s.invitations.stands(m.Claim) {
		_ = m.send(m.life, ended("the invitation has ended")) // it may have left
		m.leave()
	} else if err := s.approve(m, s.freeName(m.Machine.Name)); err != nil {
		s.config.Log.Warn("an invited machine was not paired", "device", m.Machine.Name, "error", err)
		_ = m.send(m.life, ended("the relay could not save the pairing")) // it may have left
		m.leave()
	}
}
