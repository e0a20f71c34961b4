package oauth

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/relay/internal/signin"
	"github.com/holdfast/holdfast/relay/internal/signin/table"
)

const (
	grantBucket   = "oauth_grants"
	maxGrants     = 256
	grantIdleLife = 90 * 24 * time.Hour
	// useResolution is how precisely a grant's last use is recorded. Being coarse,
	// it spares most calls a write lock.
	useResolution = time.Minute
)

// ErrUnknownGrant means that a grant has already ended, or never existed.
var ErrUnknownGrant = errors.New("no such grant")

// Grant is one client's access, from consent until it is revoked. Nothing in
// it is secret.
type Grant struct {
	ID string `json:"id"`
	// ClientName is one short line of visible characters, which no other grant has.
	// It is the client's own claim, unless ClaimedName holds that.
	ClientName   string    `json:"clientName"`
	ClaimedName  string    `json:"claimedName,omitempty"`
	RedirectHost string    `json:"redirectHost"`
	Created      time.Time `json:"created"`
	LastUsed     time.Time `json:"lastUsed"` // to the minute; saved with each refresh
}

// grant is a Grant as stored.
type grant struct {
	Grant
	Client   string `json:"client"` // the digest of its id
	Resource string `json:"resource"`
	Offline  bool   `json:"offline,omitempty"`
	Cards    bool   `json:"cards,omitempty"` // its client shows approval cards
	// Generation numbers the current refresh token. Rotations holds the times at
	// which the last few tokens were replaced, oldest first.
	Generation int         `json:"generation"`
	Rotations  []time.Time `json:"rotations,omitempty"`
}

// grantID derives a grant's id from the secret that its tokens carry. The
// secret is not stored, so even with the signing key, a copy of the database
// cannot make a token that works.
func grantID(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:16])
}

func (g Grant) lapsed(now time.Time) bool { return now.Sub(g.LastUsed) > grantIdleLife }

// Grants returns the live grants, newest first.
func (s *Server) Grants() []Grant {
	now := s.cfg.Now()
	live := slices.DeleteFunc(s.allGrants(), func(g Grant) bool { return g.lapsed(now) })
	slices.SortFunc(live, func(a, b Grant) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID)) })
	return live
}

// Live reports whether a grant has not ended.
func (s *Server) Live(id string) bool {
	g, found := s.grants.Get(id)
	return found && !g.lapsed(s.cfg.Now())
}

func (s *Server) allGrants() []Grant {
	rows := s.grants.All()
	all := make([]Grant, 0, len(rows))
	for _, g := range rows {
		all = append(all, g.Grant)
	}
	return all
}

// HostsCards reports whether a grant's client has said that it shows approval cards.
func (s *Server) HostsCards(id string) bool {
	g, _ := s.grants.Get(id)
	return g.Cards
}

// SetHostsCards keeps that with the grant. It writes only a change.
func (s *Server) SetHostsCards(id string) {
	if g, live := s.grants.Get(id); live && !g.Cards {
		s.grants.Edit(id, func(g *grant) { g.Cards = true })
		s.flush()
	}
}

// RevokeGrant ends a grant: its next call is refused. That holds even if
// saving fails, though only until a restart; calling again retries the save.
func (s *Server) RevokeGrant(id string) error {
	found := s.end(id, "revoked by the owner")
	if err := s.grants.Flush(); err != nil {
		return notSaved(err)
	}
	if !found {
		return ErrUnknownGrant
	}
	return nil
}

// RevokeAll ends every grant, unused code and sign-in, and returns the
// number of grants. A failure to save is as for RevokeGrant.
func (s *Server) RevokeAll() (int, error) {
	s.codes.mu.Lock()
	clear(s.codes.issued)
	s.codes.mu.Unlock()
	ended := 0
	for id := range s.grants.All() {
		if s.end(id, "all revoked") {
			ended++
		}
	}
	if err := errors.Join(s.signIn.EndAll(), s.grants.Flush()); err != nil {
		return ended, notSaved(err)
	}
	return ended, nil
}

// RevokeAll ends every grant and sign-in in a database that no Server is
// using, and returns the number of grants. Registered clients keep their ids,
// and can ask the owner again.
func RevokeAll(tx *bbolt.Tx) (int, error) {
	if err := signin.EndStored(tx); err != nil {
		return 0, err
	}
	return table.Drop(tx, grantBucket)
}

func notSaved(err error) error {
	return fmt.Errorf("revoked, but a restart would undo it; free some disk space and revoke again: %w", err)
}

// end removes a grant from memory. The caller flushes.
func (s *Server) end(id, reason string) bool {
	g, ok := s.grants.Delete(id)
	if !ok {
		return false
	}
	s.cfg.Log.Info("grant ended", "grant", id, "client", g.ClientName, "reason", reason)
	if s.cfg.OnRevoke != nil {
		s.cfg.OnRevoke(g.Grant)
	}
	return true
}

// makeRoom ends lapsed grants, and the longest unused if one more would be too many.
func (s *Server) makeRoom(now time.Time) {
	all := s.allGrants()
	slices.SortFunc(all, func(a, b Grant) int { return a.LastUsed.Compare(b.LastUsed) })
	for ; len(all) >= maxGrants || len(all) > 0 && all[0].lapsed(now); all = all[1:] {
		s.end(all[0].ID, "unused")
	}
}

// flush writes the changes to the database. They are in effect in memory already,
// and stay so if the write fails.
func (s *Server) flush() {
	if err := s.grants.Flush(); err != nil {
		s.cfg.Log.Warn("grants not saved; trying again with the next change", "error", err)
	}
}
