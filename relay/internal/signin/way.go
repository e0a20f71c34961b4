package signin

import (
	"errors"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/relay/internal/signin/github"
	"github.com/holdfast/holdfast/relay/internal/signin/table"
	"github.com/holdfast/holdfast/relay/internal/store"
)

const wayRow = "way"

// way records that the owner has chosen passkeys. GitHub settings are then
// ignored, so that setting a variable cannot take a claimed relay over.
type way struct {
	Passkeys bool `json:"passkeys"`
}

// GitHubOwner is the account that owns a relay, and the app through which it signs in.
type GitHubOwner struct {
	App *github.App
	ID  int64
}

// ChosePasskeys reports whether a database's owner has chosen passkeys.
func ChosePasskeys(db table.DB) (bool, error) {
	rows, err := table.Load[way](db, store.OwnerWayBucket)
	if err != nil {
		return false, err
	}
	row, _ := rows.Get(wayRow)
	return row.Passkeys, nil
}

// UsesPasskeys reports whether the owner signs in with passkeys, not at GitHub.
func (s *SignIn) UsesPasskeys() bool { return s.gitHub.Load() == nil }

// ChangeWay has the owner sign in at GitHub from now on or, for nil, with
// passkeys that are still to be enrolled. Ending what the former way let in is
// up to the caller.
func (s *SignIn) ChangeWay(owner *GitHubOwner) error {
	s.changingOwner.Lock()
	defer s.changingOwner.Unlock()
	s.gitHub.Store(owner)
	for id := range s.passkeys.All() {
		s.passkeys.Delete(id)
	}
	s.way.Set(wayRow, way{Passkeys: owner == nil})
	return errors.Join(s.passkeys.Flush(), s.way.Flush())
}

// ChangeStoredWay is ChangeWay for a relay that is not running.
func ChangeStoredWay(tx *bbolt.Tx, passkeys bool) error {
	if _, err := table.Drop(tx, store.PasskeyBucket); err != nil {
		return err
	}
	bucket, err := tx.CreateBucketIfNotExists([]byte(store.OwnerWayBucket))
	if err != nil {
		return err
	}
	return table.Put(bucket, wayRow, way{Passkeys: passkeys})
}
