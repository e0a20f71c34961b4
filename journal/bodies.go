package journal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol"
)

// A body is an operation's result or error, as the relay stores it. Bodies are
// numbered in order, and the oldest is always the next to expire.

// putBody stores an outcome, less its _meta, and returns the body's number.
func (j Bolt) putBody(outcome protocol.Outcome, now time.Time) (uint64, error) {
	if outcome.Result == nil && outcome.Error == nil {
		return 0, nil
	}
	keys, err := j.keys()
	if err != nil {
		return 0, err
	}
	bodies := j.tx.Bucket(bodiesBucket)
	bodies.FillPercent = 1 // nothing is ever inserted into the middle
	// If a transaction erased keys and then failed, the next sequence number may
	// have no key any more. Such numbers are skipped.
	body := max(bodies.Sequence()+1, keys.first)
	value, err := seal(keys, body, number(uint64(now.UnixMilli())), outcome)
	if err != nil {
		return 0, err
	}
	if err := errors.Join(bodies.SetSequence(body), bodies.Put(number(body), value)); err != nil {
		return 0, err
	}
	return body, j.trimBodies(uint64(len(value)), now)
}

// seal returns a body's stored value: storedAt, then the encrypted outcome.
func seal(keys *keyTree, body uint64, storedAt []byte, outcome protocol.Outcome) ([]byte, error) {
	packed, err := pack(outcome)
	if err != nil {
		return nil, err
	}
	cipher, err := keys.cipher(body)
	if err != nil {
		return nil, err
	}
	value := make([]byte, 0, len(storedAt)+len(packed)+cipher.Overhead())
	return cipher.Seal(append(value, storedAt...), nil, packed, nil), nil
}

// getBody reads a stored outcome. It erases one that has expired, so that no
// caller is told that a result has expired while it can still be read from the
// file.
func (j Bolt) getBody(body uint64, now time.Time) (outcome protocol.Outcome, found bool, err error) {
	value := j.tx.Bucket(bodiesBucket).Get(number(body))
	if value == nil {
		return outcome, false, nil
	}
	if expired(value, now) && j.eraseThrough(body) == nil {
		return outcome, false, nil
	}
	keys, err := j.keys()
	if err != nil || !keys.has(body) {
		return outcome, false, err
	}
	cipher, err := keys.cipher(body)
	if err != nil {
		return outcome, false, err
	}
	packed, err := cipher.Open(nil, nil, value[min(8, len(value)):], nil)
	if err != nil {
		return outcome, false, nil //nolint:nilerr // erased by EraseResultsIn, or damaged: either way it is gone
	}
	if outcome, err = unpack(packed); err != nil {
		return outcome, false, fmt.Errorf("result %d is damaged: %w", body, err)
	}
	return outcome, true, nil
}

// ExpireBodies erases the bodies that have outlived protocol.ResultLifetime.
// They are unreadable from then on, even if the transaction cannot commit.
func (j Bolt) ExpireBodies(now time.Time) error { return j.trimBodies(0, now) }

// trimBodies accounts for added bytes, then erases bodies from the front while
// they are too old or too many.
func (j Bolt) trimBodies(added uint64, now time.Time) error {
	totals, bodies := j.tx.Bucket(totalsBucket), j.tx.Bucket(bodiesBucket)
	var before uint64
	if raw := totals.Get(bodiesBucket); len(raw) == 8 {
		before = binary.BigEndian.Uint64(raw)
	}
	total := before + added
	// Deleting moves a cursor, so the keys are gathered first.
	var dropped [][]byte
	cursor := bodies.Cursor()
	for key, value := cursor.First(); key != nil && (total > protocol.MaxStoredResultBytes || expired(value, now)); key, value = cursor.Next() {
		total -= min(total, uint64(len(value)))
		dropped = append(dropped, key)
	}
	if len(dropped) > 0 {
		if err := j.eraseThrough(binary.BigEndian.Uint64(dropped[len(dropped)-1])); err != nil {
			return fmt.Errorf("erase expired results: %w", err)
		}
	}
	for _, key := range dropped {
		if err := bodies.Delete(key); err != nil {
			return err
		}
	}
	if total == before {
		return nil
	}
	return totals.Put(bodiesBucket, number(total))
}

// EncryptBodies takes a journal from format 1, which stored each outcome as
// plain JSON, to format 2. The caller must then wipe the file's free pages.
func EncryptBodies(tx *bbolt.Tx) error {
	if err := createKeys(tx); err != nil {
		return err
	}
	keys, err := In(tx).keys()
	if err != nil {
		return err
	}
	bodies, total := tx.Bucket(bodiesBucket), uint64(0)
	bodies.FillPercent = 1
	// Writing moves a cursor, so each step seeks again.
	for key, value := bodies.Cursor().First(); key != nil; {
		body := binary.BigEndian.Uint64(key)
		var outcome protocol.Outcome
		if err := json.Unmarshal(value[8:], &outcome); err != nil {
			value = value[:8:8] // damaged, so it will read as expired
		} else if value, err = seal(keys, body, value[:8], outcome); err != nil {
			return err
		}
		if err := bodies.Put(number(body), value); err != nil {
			return err
		}
		total += uint64(len(value))
		key, value = bodies.Cursor().Seek(number(body + 1))
	}
	return tx.Bucket(totalsBucket).Put(bodiesBucket, number(total))
}

func expired(body []byte, now time.Time) bool {
	return len(body) < 8 || now.Sub(time.UnixMilli(int64(binary.BigEndian.Uint64(body)))) > protocol.ResultLifetime
}

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }
