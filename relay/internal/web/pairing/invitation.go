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
	// signedIn reports whether the browser that asked for it is still the owner's.
	signedIn func() bool
}

type invitations struct {
	mu   sync.Mutex
	open []invitation
}

func (s *Server) invite(w http.ResponseWriter, r *http.Request) {
	browser := &http.Request{Header: http.Header{"Cookie": r.Header["Cookie"]}}
	fresh := invitation{rand.Text(), time.Now().Add(s.lifetime), func() bool { return s.config.Owner.SignedIn(browser) }}
	s.invitations.mu.Lock()
	open := append(s.invitations.open, fresh) //nolint:gocritic // It is stored on the next line.
	s.invitations.open = open[max(0, len(open)-maxInvitations):]
	s.invitations.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(fresh.secret) // fails only if the page has gone
}

// redeem reports whether an invitation is good, and ends it.
func (i *invitations) redeem(secret string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	at := slices.IndexFunc(i.open, func(each invitation) bool { return seal.Equal(each.secret, secret) })
	if at < 0 {
		return false
	}
	found := i.open[at]
	i.open = slices.Delete(i.open, at, at+1)
	return time.Now().Before(found.expires) && found.signedIn()
}

// approveInvited pairs a machine that had an invitation, under a name that is free.
func (s *Server) approveInvited(m *waitingMachine) {
	s.deciding.Lock()
	defer s.deciding.Unlock()
	if m.life.Err() != nil { // it has left, or another connection with its ticket has taken its place
		return
	}
	if err := s.approve(m, s.freeName(m.Machine.Name)); err != nil {
		s.config.Log.Warn("an invited machine was not paired", "device", m.Machine.Name, "error", err)
		_ = m.send(m.life, ended("the relay could not save the pairing")) // it may have left
		m.leave()
	}
}
