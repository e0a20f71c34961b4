package journal

import (
	"errors"
	"fmt"

	"github.com/holdfast/holdfast/protocol"
)

// Check reads the whole journal, and reports what in it is damaged.
func (j Bolt) Check() error {
	for _, name := range buckets {
		if j.tx.Bucket(name) == nil {
			return fmt.Errorf("bucket %s is missing", name)
		}
	}
	epochs := map[protocol.Epoch]bool{}
	err := j.eachEpoch(func(epoch protocol.Epoch, _ EpochRecord) error {
		epochs[epoch] = true
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(j.checkOperations(epochs), j.tx.Bucket(bodiesBucket).ForEach(func(key, value []byte) error {
		if len(key) != 8 || len(value) < 8 {
			return fmt.Errorf("result %x is damaged", key)
		}
		return nil
	}))
}

// CheckKeys checks the encryption keys, which a journal has from format 2 on.
func (j Bolt) CheckKeys() error {
	_, err := j.keys()
	return err
}

// checkOperations checks each record, and that the index of open operations agrees
// with the records.
func (j Bolt) checkOperations(epochs map[protocol.Epoch]bool) error {
	index, open := j.tx.Bucket(openBucket), 0
	err := j.tx.Bucket(operationsBucket).ForEach(func(id, raw []byte) error {
		record, err := decodeRecord(id, raw)
		if err != nil {
			return err
		}
		if !record.Status.Final() {
			open++
		}
		if !epochs[record.Epoch] || !record.Status.Final() && index.Get(record.openKey()) == nil {
			return fmt.Errorf("the record of operation %x is damaged", id)
		}
		return nil
	})
	if err == nil && index.Stats().KeyN != open {
		err = errors.New("the list of open operations is damaged")
	}
	return err
}
