package store

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
)

var (
	metaBucket    = []byte("meta")
	devicesBucket = []byte("devices")
	// revokedBucket holds the hashes of removed devices' credentials. It is created
	// at the first removal.
	revokedBucket = []byte("revoked")
	// The OAuth server makes buckets of its own, whose values are JSON.
	tablePrefix = []byte("oauth_")

	formatKey = []byte("format")
	digestKey = []byte("digest-key")
	// wipeKey is present while the file's free pages may hold unencrypted results.
	wipeKey = []byte("wipe-free-pages")
)

// migrations[n] takes a file from format n to n+1. A released step never
// changes: a new format is a new step, with a test that opens the old one.
var migrations = []func(*bbolt.Tx) error{createFirstFormat, encryptResults}

func createFirstFormat(tx *bbolt.Tx) error {
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	if _, err := tx.CreateBucket(devicesBucket); err != nil {
		return err
	}
	key := make([]byte, 32)
	rand.Read(key)
	return errors.Join(meta.Put(digestKey, key), journal.Create(tx))
}

// encryptResults makes format 2, in which an expired result cannot be read.
func encryptResults(tx *bbolt.Tx) error {
	return errors.Join(journal.EncryptBodies(tx), tx.Bucket(metaBucket).Put(wipeKey, []byte{1}))
}

// migrate applies the missing steps in one transaction. It writes nothing to a
// current file, so a relay can start on a full disk.
func migrate(db *bbolt.DB) error {
	var format uint64
	err := db.View(func(tx *bbolt.Tx) error { format = formatOf(tx); return nil })
	if err == nil && format < uint64(len(migrations)) {
		err = db.Update(func(tx *bbolt.Tx) error { return applySteps(tx, migrations[format:]) })
	}
	if err != nil {
		return err
	}
	return wipeIfAsked(db)
}

func applySteps(tx *bbolt.Tx, steps []func(*bbolt.Tx) error) error {
	for _, step := range steps {
		if err := step(tx); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(formatKey, binary.BigEndian.AppendUint64(nil, uint64(len(migrations))))
}

func formatOf(tx *bbolt.Tx) uint64 {
	if meta := tx.Bucket(metaBucket); meta != nil && len(meta.Get(formatKey)) == 8 {
		return binary.BigEndian.Uint64(meta.Get(formatKey))
	}
	return 0
}

// DigestKey returns the key under which payloads are hashed.
func DigestKey(tx *bbolt.Tx) []byte { return bytes.Clone(tx.Bucket(metaBucket).Get(digestKey)) }
