package journal

import (
	"bytes"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

// Adoption is the progress of copying another journal's epochs, ids and final
// statuses into this one, so that restoring a backup does not forget them. Results
// are not copied. The work is done in steps, each a transaction that fits in a
// small machine's memory, and may be repeated. Start from the zero value.
type Adoption struct {
	// Done is set after the last step.
	Done bool

	epochs map[protocol.Epoch]EpochRecord
	next   []byte
}

// adoptionStep is how many ids one step examines.
const adoptionStep = 20_000

// Adopt does one step and returns the progress to pass to the next. After the last
// step a device may have two live epochs, one from each copy, so the caller must
// call RetireOthers.
func (j Bolt) Adopt(other Bolt, pass Adoption) (Adoption, error) {
	if pass.epochs == nil {
		var err error
		if pass.epochs, err = j.adoptEpochs(other); err != nil {
			return pass, err
		}
	}
	cursor := other.tx.Bucket(operationsBucket).Cursor()
	key, value := cursor.Seek(pass.next)
	for seen := 0; key != nil && seen < adoptionStep; seen++ {
		record, err := decodeRecord(key, value)
		if err == nil {
			err = j.adoptOperation(record, pass.epochs[record.Epoch])
		}
		if err != nil {
			return pass, err
		}
		key, value = cursor.Next()
	}
	if pass.next, pass.Done = bytes.Clone(key), key == nil; !pass.Done {
		return pass, nil
	}
	// Epochs are retired last, so that an operation becomes unknown_outcome only if
	// neither copy has a final status for it.
	return pass, other.eachEpoch(func(epoch protocol.Epoch, record EpochRecord) (err error) {
		if !record.RetiredAt.IsZero() {
			_, err = j.Retire(epoch, record.RetiredAt)
		}
		return err
	})
}

// adoptEpochs adds the epochs that j lacks. It returns j's record of each epoch
// that other has.
func (j Bolt) adoptEpochs(other Bolt) (map[protocol.Epoch]EpochRecord, error) {
	epochs := map[protocol.Epoch]EpochRecord{}
	return epochs, other.eachEpoch(func(epoch protocol.Epoch, record EpochRecord) error {
		known, found, err := j.Epoch(epoch)
		if err != nil || found {
			epochs[epoch] = known
			return err
		}
		epochs[epoch] = record
		return j.putEpoch(epoch, record)
	})
}

func (j Bolt) adoptOperation(record Record, epoch EpochRecord) error {
	known, found, err := j.get(record.ID)
	if err != nil || epoch.Purged {
		return err
	}
	settles := known.Epoch == record.Epoch && known.Digest == record.Digest && !known.Status.Final() && record.Status.Final()
	if found && !settles {
		return nil
	}
	if !record.Status.Final() && !epoch.RetiredAt.IsZero() {
		record.Status = protocol.StatusUnknownOutcome
	}
	record.body = 0
	return j.put(record)
}

// RetireOthers retires every epoch but those in live.
func (j Bolt) RetireOthers(live map[protocol.Epoch]bool, now time.Time) error {
	var others []protocol.Epoch // writing moves a cursor, so they are gathered first
	err := j.eachEpoch(func(epoch protocol.Epoch, record EpochRecord) error {
		if record.RetiredAt.IsZero() && !live[epoch] {
			others = append(others, epoch)
		}
		return nil
	})
	for i := 0; i < len(others) && err == nil; i++ {
		_, err = j.Retire(others[i], now)
	}
	return err
}
