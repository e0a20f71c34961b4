package oauth

import (
	"context"
	"fmt"
	"log/slog"
	"maps"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/relay/internal/signin"
	"github.com/holdfast/holdfast/relay/internal/signin/github"
	"github.com/holdfast/holdfast/relay/internal/signin/seal"
	"github.com/holdfast/holdfast/relay/internal/signin/table"
)

const identityBucket, identityRow = "oauth_identity", "identity"

// identity is the relay's signing key, and whom its grants belong to.
type identity struct {
	Key     seal.Key `json:"key"`
	GitHub  string   `json:"github"` // ids mean nothing on another GitHub
	OwnerID int64    `json:"ownerId"`
	// Pins maps every login that has been the owner to the account id that it had
	// then, so that someone who later registers that login does not become the
	// owner.
	Pins map[string]int64 `json:"pins,omitempty"`
}

func (set settings) pinName() string { return set.app.URL + "/" + set.ownerLogin }

func loadIdentity(db DB) (identity, error) {
	rows, err := table.Load[identity](db, identityBucket)
	if err != nil {
		return identity{}, err
	}
	id, _ := rows.Get(identityRow)
	return id, nil
}

// findIdentity returns the relay's identity, and its owner if that is a GitHub account.
func findIdentity(ctx context.Context, cfg Config, set settings) (identity, *signin.GitHubOwner, error) {
	passkeys, err := usesPasskeys(cfg.DB, set)
	if err != nil {
		return identity{}, nil, err
	}
	if !passkeys {
		id, err := establish(ctx, cfg.DB, set, cfg.Log)
		return id, &signin.GitHubOwner{App: set.app, ID: id.OwnerID}, err
	}
	if set.app != nil {
		cfg.Log.Warn("the GitHub settings are not used, because the owner signs in with passkeys; `holdfast relay owner github` changes that")
	}
	id, err := loadIdentity(cfg.DB)
	if err == nil && len(id.Key) == 0 {
		id.Key = seal.NewKey()
		err = cfg.DB.Update(func(tx *bbolt.Tx) error { return id.save(tx, false) })
	}
	return id, nil, err
}

// establish brings the stored identity into line with the settings.
func establish(ctx context.Context, db DB, set settings, log *slog.Logger) (identity, error) {
	old, err := loadIdentity(db)
	if err != nil {
		return identity{}, err
	}
	id := identity{Key: old.Key, GitHub: set.app.URL, OwnerID: set.ownerID, Pins: map[string]int64{}}
	maps.Copy(id.Pins, old.Pins)
	if len(id.Key) == 0 {
		id.Key = seal.NewKey()
	}
	if set.ownerLogin != "" {
		if id.Pins[set.pinName()] == 0 {
			account, err := findOwner(ctx, set, 0)
			if err != nil {
				return identity{}, Findings{ownerProblem(err)}.Err()
			}
			log.Info("owner pinned", "login", account.Login, "id", account.ID)
			id.Pins[set.pinName()] = account.ID
		}
		id.OwnerID = id.Pins[set.pinName()]
	}
	newOwner := id.OwnerID != old.OwnerID || id.GitHub != old.GitHub
	if !newOwner && len(id.Pins) == len(old.Pins) {
		return id, nil
	}
	if err := db.Update(func(tx *bbolt.Tx) error { return id.save(tx, newOwner) }); err != nil {
		return identity{}, fmt.Errorf("record the relay's owner: %w", err)
	}
	if newOwner && old.OwnerID != 0 {
		log.Warn("the owner has changed; all grants and sign-ins have ended", "from", old.OwnerID, "to", id.OwnerID)
	}
	return id, nil
}

func (id identity) save(tx *bbolt.Tx, newOwner bool) error {
	if newOwner {
		if _, err := RevokeAll(tx); err != nil {
			return err
		}
	}
	b, err := tx.CreateBucketIfNotExists([]byte(identityBucket))
	if err != nil {
		return err
	}
	return table.Put(b, identityRow, id)
}

// findOwner asks GitHub for the account with id, or if that is 0, with the
// owner's login.
func findOwner(ctx context.Context, set settings, id int64) (account github.Account, err error) {
	if id != 0 {
		account, err = set.app.ByID(ctx, id)
	} else {
		account, err = set.app.ByLogin(ctx, set.ownerLogin)
	}
	if err == nil && account.Type == "Organization" {
		err = fmt.Errorf("%s is an organization, which cannot sign in", account.Login)
	}
	return account, err
}
