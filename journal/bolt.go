package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol"
)

// The journal's buckets. They are part of the relay's file format.
var (
	// id → status (1), admission time in Unix ms (8), body number (8), digest (16),
	// length of epoch (1), epoch, action
	operationsBucket = []byte("operations")
	// epoch, id → nothing: the operations that are not final
	openBucket = []byte("open")
	// number (8) → time stored in Unix ms (8), the outcome, packed and encrypted
	bodiesBucket = []byte("bodies")
	// epoch → EpochRecord as JSON
	epochsBucket = []byte("epochs")
	// "bodies" → total size of the bodies (8)
	totalsBucket = []byte("totals")

	buckets = [][]byte{operationsBucket, openBucket, bodiesBucket, epochsBucket, totalsBucket}
)

const recordHeader = 1 + 8 + 8 + 16 + 1

// Bolt is the relay's journal, as one transaction sees it.
type Bolt struct{ tx *bbolt.Tx }

// In returns the journal within a transaction.
func In(tx *bbolt.Tx) Bolt { return Bolt{tx} }

// Create makes the buckets of format 1 in a new database. EncryptBodies must follow.
func Create(tx *bbolt.Tx) error {
	for _, name := range buckets {
		if _, err := tx.CreateBucket(name); err != nil {
			return fmt.Errorf("create bucket %s: %w", name, err)
		}
	}
	return nil
}

// Lookup finds an operation by id, whatever its device or epoch.
func (j Bolt) Lookup(id uuid.UUID) (Record, bool, error) { return j.get(id) }

// Admit records a new id as pending if its epoch is live, and returns the
// record now stored. The operation may be dispatched once the transaction has
// committed.
func (j Bolt) Admit(record Record) (Record, Verdict, error) { return admit(j, record) }

// Advance stores a device's report, and says whether it changed anything. A
// report for another epoch or payload, or for a final operation, does not.
func (j Bolt) Advance(epoch protocol.Epoch, report Report, now time.Time) (Record, bool, error) {
	record, found, err := j.get(report.ID)
	if err != nil || !found || record.Epoch != epoch || record.Judge(report.Digest) != Replay || !record.mayBecome(report.Outcome.Status) {
		return record, false, err
	}
	record.Status = report.Outcome.Status
	if record.body, err = j.putBody(report.Outcome, now); err != nil {
		return record, false, err
	}
	return record, true, j.put(record)
}

// Receipt returns a record with its body, if that is still kept.
func (j Bolt) Receipt(record Record, now time.Time) (protocol.Receipt, error) {
	outcome, found, err := j.getBody(record.body, now)
	if !found {
		outcome = record.bare()
	}
	return record.Receipt(outcome), err
}

// Receipt pairs a record with an outcome.
func (r Record) Receipt(outcome protocol.Outcome) protocol.Receipt {
	return protocol.Receipt{ID: r.ID, AdmittedAt: r.AdmittedAt, Outcome: outcome}
}

// Open returns an epoch's operations that are not final.
func (j Bolt) Open(epoch protocol.Epoch) ([]Record, error) {
	var records []Record
	cursor := j.tx.Bucket(openBucket).Cursor()
	for key, _ := cursor.Seek([]byte(epoch)); key != nil && bytes.HasPrefix(key, []byte(epoch)); key, _ = cursor.Next() {
		id, err := uuid.FromBytes(key[len(epoch):])
		if err != nil {
			return nil, fmt.Errorf("open operation %x is damaged: %w", key, err)
		}
		record, found, err := j.get(id)
		if err != nil {
			return nil, err
		}
		if found {
			records = append(records, record)
		}
	}
	return records, nil
}

func (j Bolt) get(id uuid.UUID) (Record, bool, error) {
	raw := j.tx.Bucket(operationsBucket).Get(id[:])
	if raw == nil {
		return Record{}, false, nil
	}
	record, err := decodeRecord(id[:], raw)
	return record, err == nil, err
}

func (j Bolt) put(record Record) error {
	open, key := j.tx.Bucket(openBucket), record.openKey()
	var err error
	if record.Status.Final() {
		err = open.Delete(key)
	} else {
		err = open.Put(key, []byte{})
	}
	if err != nil {
		return err
	}
	return j.tx.Bucket(operationsBucket).Put(record.ID[:], encodeRecord(record))
}

func (r Record) openKey() []byte { return append([]byte(r.Epoch), r.ID[:]...) }

func encodeRecord(record Record) []byte {
	code, _ := statusCode(record.Status)
	raw := append(make([]byte, 0, recordHeader+len(record.Epoch)+len(record.Action)), code)
	raw = binary.BigEndian.AppendUint64(raw, uint64(record.AdmittedAt.UnixMilli()))
	raw = binary.BigEndian.AppendUint64(raw, record.body)
	raw = append(append(raw, record.Digest[:]...), byte(len(record.Epoch)))
	return append(append(raw, record.Epoch...), record.Action...)
}

func decodeRecord(id, raw []byte) (Record, error) {
	if len(id) != len(uuid.Nil) || len(raw) < recordHeader || int(raw[0]) >= len(statuses) || len(raw) < recordHeader+int(raw[recordHeader-1]) {
		return Record{}, fmt.Errorf("the record of operation %x is damaged", id)
	}
	epochEnd := recordHeader + int(raw[recordHeader-1])
	return Record{
		ID:         uuid.UUID(id),
		Status:     statuses[raw[0]],
		AdmittedAt: time.UnixMilli(int64(binary.BigEndian.Uint64(raw[1:]))),
		body:       binary.BigEndian.Uint64(raw[9:]),
		Digest:     protocol.Digest(raw[17:33]),
		Epoch:      protocol.Epoch(raw[recordHeader:epochEnd]),
		Action:     string(raw[epochEnd:]),
	}, nil
}
