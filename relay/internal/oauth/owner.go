package oauth

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/relay/internal/signin"
)

// ownedByGitHub keeps a relay whose variables have gone missing from becoming claimable.
var ownedByGitHub = Findings{{
	Setting: "HOLDFAST_OWNER", Detail: "is not set, but this relay's owner signs in with GitHub",
	Remedy: "Set it again, with HOLDFAST_GITHUB_CLIENT_ID and HOLDFAST_GITHUB_CLIENT_SECRET, or move to passkeys with `holdfast relay owner passkey`.",
}}

// usesPasskeys reports how the owner signs in, given the settings and the database.
func usesPasskeys(db DB, set settings) (bool, error) {
	chosen, err := signin.ChosePasskeys(db)
	if chosen || err != nil || set.app != nil {
		return chosen, err
	}
	id, err := loadIdentity(db)
	if err == nil && id.OwnerID != 0 {
		err = ownedByGitHub.Err()
	}
	return true, err
}

// Unclaimed reports whether nobody can sign in until a claim link is used.
func (s *Server) Unclaimed() bool { return s.signIn.Unclaimed() }

// ClaimLink returns a link that enrols a passkey as the owner's. Never log it.
func (s *Server) ClaimLink() (string, error) { return s.signIn.ClaimLink() }

// StoredClaimLink is ClaimLink for a relay that is not running.
func StoredClaimLink(db DB, cfg Config) (string, error) {
	set, problems := cfg.parse()
	if err := problems.Err(); err != nil {
		return "", fmt.Errorf("the relay is not running, so this needs its variables. Start it, or set them:\n%w", err)
	}
	if passkeys, err := usesPasskeys(db, set); err != nil {
		return "", err
	} else if !passkeys {
		return "", signin.ErrUsesGitHub
	}
	return signin.StoredClaimLink(db, set.origin)
}

// ChangeOwner moves the owner to passkeys or to GitHub, and ends every grant,
// sign-in and passkey. It reports false if that is already the way.
func (s *Server) ChangeOwner(ctx context.Context, passkeys bool) (changed bool, err error) {
	if passkeys == s.signIn.UsesPasskeys() {
		return false, nil
	}
	var owner *signin.GitHubOwner
	if passkeys {
		err = signin.CheckPasskeyOrigin(s.origin)
	} else {
		owner, err = s.findGitHubOwner(ctx)
	}
	if err != nil {
		return false, err
	}
	err = s.signIn.ChangeWay(owner)
	_, revokeErr := s.RevokeAll()
	s.cfg.Log.Warn("the owner's way to sign in has changed; all grants and sign-ins have ended", "passkeys", passkeys)
	return true, errors.Join(err, revokeErr)
}

var errNoGitHub = errors.New("the relay has no GitHub settings. Set HOLDFAST_OWNER, HOLDFAST_GITHUB_CLIENT_ID and HOLDFAST_GITHUB_CLIENT_SECRET, restart it, and run this again")

func (s *Server) findGitHubOwner(ctx context.Context) (*signin.GitHubOwner, error) {
	set, _ := s.cfg.parse() // New has checked it
	if set.app == nil {
		return nil, errNoGitHub
	}
	id, err := establish(ctx, s.cfg.DB, set, s.cfg.Log)
	return &signin.GitHubOwner{App: set.app, ID: id.OwnerID}, err
}

// ChangeStoredOwner is ChangeOwner for a relay that is not running.
func ChangeStoredOwner(db DB, cfg Config, passkeys bool) (changed bool, err error) {
	chosen, err := signin.ChosePasskeys(db)
	switch {
	case err != nil:
		return false, err
	case !passkeys && !cfg.HasGitHub():
		return false, errNoGitHub
	case chosen == passkeys:
		return false, nil
	}
	return true, db.Update(func(tx *bbolt.Tx) error {
		_, err := RevokeAll(tx)
		return errors.Join(err, signin.ChangeStoredWay(tx, passkeys))
	})
}
