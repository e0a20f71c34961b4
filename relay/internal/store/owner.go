package store

import (
	"errors"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The tables that say who the owner is. A restore never takes the first from the
// backup, since a passkey in it may have been removed since.
const (
	PasskeyBucket  = "oauth_passkeys"
	OwnerWayBucket = "oauth_owner_way"
)

// PushBucket holds the browsers that get notifications. They are dropped whenever
// all of the owner's sign-ins are ended.
const PushBucket = "oauth_push_browsers"

func dropBucket(tx *bbolt.Tx, name string) error {
	if err := tx.DeleteBucket([]byte(name)); !errors.Is(err, bolterrors.ErrBucketNotFound) {
		return err
	}
	return nil
}

// keepOwner gives tx the owner of the same relay's previous file.
func keepOwner(tx, previous *bbolt.Tx) error {
	for _, name := range []string{PasskeyBucket, OwnerWayBucket} {
		if err := dropBucket(tx, name); err != nil {
			return err
		}
		source := previous.Bucket([]byte(name))
		if source == nil {
			continue
		}
		target, err := tx.CreateBucket([]byte(name))
		if err != nil {
			return err
		}
		if err := source.ForEach(target.Put); err != nil {
			return err
		}
	}
	return nil
}
