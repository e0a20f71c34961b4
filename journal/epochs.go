package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

// EpochRecord says which device an epoch belongs to. It is never deleted, so that
// a retired epoch is refused however long its process was asleep.
type EpochRecord struct {
	// Device is the device's key, and Name what it was called at the time.
	Device    string    `json:"device"`
	Name      string    `json:"name"`
	RetiredAt time.Time `json:"retiredAt,omitzero"`
	// Purged is set once the epoch's ids have been dropped.
	Purged bool `json:"purged,omitempty"`
}

// Epoch finds an epoch, live or retired.
func (j Bolt) Epoch(epoch protocol.Epoch) (EpochRecord, bool, error) {
	var record EpochRecord
	raw := j.tx.Bucket(epochsBucket).Get([]byte(epoch))
	if raw == nil {
		return record, false, nil
	}
	if err := json.Unmarshal(raw, &record); err != nil {
		return record, false, fmt.Errorf("the record of epoch %q is damaged: %w", epoch, err)
	}
	return record, true, nil
}

// Activate makes a new epoch live for a device, and accepts one that already
// is. It returns ErrStaleEpoch for one that is retired or another device's.
func (j Bolt) Activate(epoch protocol.Epoch, device, name string) error {
	record, found, err := j.Epoch(epoch)
	switch {
	case err != nil:
		return err
	case !found:
		return j.putEpoch(epoch, EpochRecord{Device: device, Name: name})
	case record.Device != device || !record.RetiredAt.IsZero():
		return ErrStaleEpoch
	}
	return nil
}

// Retire ends an epoch for good, and returns the receipts of the open
// operations that became unknown_outcome.
func (j Bolt) Retire(epoch protocol.Epoch, now time.Time) ([]protocol.Receipt, error) {
	owner, found, err := j.Epoch(epoch)
	if err != nil || !found || !owner.RetiredAt.IsZero() {
		return nil, err
	}
	open, err := j.Open(epoch)
	if err != nil {
		return nil, err
	}
	receipts := make([]protocol.Receipt, len(open))
	for i, record := range open {
		record.Status, record.body = protocol.StatusUnknownOutcome, 0
		if err := j.put(record); err != nil {
			return nil, err
		}
		receipts[i] = record.Receipt(record.bare())
	}
	owner.RetiredAt = now
	return receipts, j.putEpoch(epoch, owner)
}

// Purge is the progress of dropping the ids of epochs that have been retired for
// protocol.RetiredIDLifetime. The work is done in steps, each a transaction short
// enough not to delay admissions. Start from the zero value.
type Purge struct {
	// Done is set after the last step.
	Done bool

	epochs map[protocol.Epoch]EpochRecord
	next   []byte
}

// purgeStep is how many ids one step examines.
const purgeStep = 2000

// Purge does one step and returns the progress to pass to the next.
func (j Bolt) Purge(pass Purge, now time.Time) (Purge, error) {
	if pass.epochs == nil {
		var err error
		if pass.epochs, err = j.purgeable(now); err != nil || len(pass.epochs) == 0 {
			return Purge{Done: true}, err
		}
	}
	operations := j.tx.Bucket(operationsBucket)
	var expired [][]byte
	cursor := operations.Cursor()
	key, value := cursor.Seek(pass.next)
	for seen := 0; key != nil && seen < purgeStep; seen++ {
		record, err := decodeRecord(key, value)
		if err != nil {
			return pass, err
		}
		if _, old := pass.epochs[record.Epoch]; old {
			expired = append(expired, key)
		}
		key, value = cursor.Next()
	}
	pass.next, pass.Done = bytes.Clone(key), key == nil
	for _, id := range expired {
		if err := operations.Delete(id); err != nil {
			return pass, err
		}
	}
	if pass.Done {
		for epoch, record := range pass.epochs {
			record.Purged = true
			if err := j.putEpoch(epoch, record); err != nil {
				return pass, err
			}
		}
	}
	return pass, nil
}

func (j Bolt) purgeable(now time.Time) (map[protocol.Epoch]EpochRecord, error) {
	epochs := map[protocol.Epoch]EpochRecord{}
	return epochs, j.eachEpoch(func(epoch protocol.Epoch, record EpochRecord) error {
		if !record.Purged && !record.RetiredAt.IsZero() && now.Sub(record.RetiredAt) > protocol.RetiredIDLifetime {
			epochs[epoch] = record
		}
		return nil
	})
}

func (j Bolt) eachEpoch(visit func(protocol.Epoch, EpochRecord) error) error {
	return j.tx.Bucket(epochsBucket).ForEach(func(key, _ []byte) error {
		record, _, err := j.Epoch(protocol.Epoch(key))
		if err != nil {
			return err
		}
		return visit(protocol.Epoch(key), record)
	})
}

func (j Bolt) putEpoch(epoch protocol.Epoch, record EpochRecord) error {
	raw, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return j.tx.Bucket(epochsBucket).Put([]byte(epoch), raw)
}

func (j Bolt) live(epoch protocol.Epoch) (bool, error) {
	record, found, err := j.Epoch(epoch)
	return found && record.RetiredAt.IsZero(), err
}
