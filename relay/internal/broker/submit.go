package broker

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/failpoint"
	"github.com/holdfast/holdfast/protocol/link"
)

// Submission is a call to be journalled.
type Submission struct {
	ID     uuid.UUID
	To     Address
	Entry  *protocol.Entry
	Args   protocol.Arguments // checked
	Caller protocol.Caller
}

// admission is what one transaction decided about a submission.
type admission struct {
	receipt protocol.Receipt
	device  *device // set if the operation is new and must be dispatched
	refusal error
}

// Submit admits an operation, or finds its earlier admission, and waits until
// it is no longer pending or ctx ends. Once admitted it belongs to the broker:
// ending ctx does not stop it. An error means that this call did nothing.
func (b *Broker) Submit(ctx context.Context, s Submission) (protocol.Receipt, error) {
	operation := protocol.Operation{
		ID: s.ID, Digest: b.digest(s.Entry.Payload(s.Args)), Action: s.Entry.Name, Args: s.Args.JSON(), Caller: s.Caller,
	}
	updates, stop := b.watch(s.ID)
	defer stop()

	var decided admission
	committed := make(chan error, 1)
	b.store.Queue(func(tx *bbolt.Tx) (err error) {
		decided, err = b.admit(journal.In(tx), s.To, operation)
		return err
	}, func(err error) {
		if err == nil && decided.device != nil {
			failpoint.Crash(failpoint.Admitted)
			b.dispatch(decided.device, s, operation)
		}
		committed <- err
	})
	if err := <-committed; err != nil {
		return b.unrecorded(ctx, s, decided.device, operation, err)
	}
	if decided.refusal != nil {
		return protocol.Receipt{}, decided.refusal
	}
	receipt := b.await(ctx, updates, decided.receipt, s.Entry.Annotations.Idempotent, func(status protocol.Status) bool { return status != protocol.StatusPending })
	receipt.Replayed = receipt.Replayed || decided.device == nil
	return receipt, nil
}

func (b *Broker) digest(payload []byte) protocol.Digest {
	mac := hmac.New(sha256.New, b.digestKey)
	mac.Write(payload)
	return protocol.Digest(mac.Sum(nil))
}

// admit looks the id up first, relay-wide, and only then at device and epoch.
func (b *Broker) admit(j journal.Bolt, to Address, operation protocol.Operation) (admission, error) {
	known, found, err := j.Lookup(operation.ID)
	if err != nil {
		return admission{}, err
	}
	if found && !failpoint.On(failpoint.ForgetIDs) {
		return b.repeat(j, to, known, operation.Digest)
	}
	owner, _, err := j.Epoch(to.Epoch)
	if err != nil {
		return admission{}, err
	}
	d, refusal := b.admissible(to, owner.Device, operation)
	if refusal != nil {
		return admission{refusal: refusal}, nil //nolint:nilerr // a refusal must not roll back the batch
	}
	record, _, err := j.Admit(journal.Record{
		ID: operation.ID, Digest: operation.Digest, Epoch: to.Epoch, Action: operation.Action, AdmittedAt: time.Now(),
	})
	if errors.Is(err, journal.ErrStaleEpoch) {
		// Retired earlier in this very transaction: its successor is not announced yet.
		return admission{refusal: changingEpoch(owner.Name)}, nil
	}
	return admission{device: d, receipt: record.Receipt(protocol.Outcome{Status: record.Status})}, err
}

func (b *Broker) admissible(to Address, epochOwner string, operation protocol.Operation) (*device, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	d, err := b.routeLocked(to, epochOwner)
	if err != nil {
		return nil, err
	}
	conn, err := d.onlineLocked()
	switch {
	case err != nil:
		return nil, err
	case conn.draining:
		return nil, changingEpoch(d.record.Name)
	case conn.epoch != to.Epoch:
		return nil, staleEpoch(d.record.Name, conn.epoch)
	}
	return d, conn.checkRoom(operation)
}

// staleEpoch can advise a repeat even if this database is an older copy, since
// the device remembers the ids that it has run.
func staleEpoch(name string, current protocol.Epoch) error {
	stale := protocol.Errorf(protocol.StaleEpoch, "the epoch of %s is %s, so this call did nothing. "+
		"Repeat it with that epoch and the same operationId. If the device has restarted, device_status lists the sessions that it has.", name, current)
	stale.Epoch = current
	return stale
}

func changingEpoch(name string) error {
	return protocol.Errorf(protocol.DeviceOffline, "%s is stopping or taking a new epoch, so this call did nothing. Repeat it in a few seconds.", name)
}

// repeat answers a call whose id is already in the journal.
func (b *Broker) repeat(j journal.Bolt, to Address, known journal.Record, digest protocol.Digest) (admission, error) {
	original, _, err := j.Epoch(known.Epoch)
	if err != nil {
		return admission{}, err
	}
	named, epochKnown, err := j.Epoch(to.Epoch)
	if err != nil {
		return admission{}, err
	}
	sameDevice := !epochKnown || named.Device == original.Device
	if to.DeviceID != "" {
		d, _ := b.named(to.DeviceID)
		sameDevice = d != nil && d.key == original.Device || strings.EqualFold(to.DeviceID, original.Name)
	}
	if !sameDevice || known.Judge(digest) == journal.Conflict {
		return admission{refusal: protocol.Errorf(protocol.OperationConflict,
			"this operationId belongs to a different operation: %s on %s, admitted at %s, now %s. This call did nothing. Send it with a new operationId.",
			known.Action, original.Name, known.AdmittedAt.UTC().Format(time.RFC3339), known.Status)}, nil
	}
	receipt, err := j.Receipt(known, time.Now())
	return admission{receipt: receipt}, err
}

// dispatch is the only place from which an operation is sent. If its link has
// gone meanwhile, the next link's questions settle it.
func (b *Broker) dispatch(d *device, s Submission, operation protocol.Operation) {
	session := cmp.Or(s.To.Session, s.Args.Text("name"))
	b.mu.Lock()
	conn := d.conn
	if conn == nil || conn.epoch != s.To.Epoch {
		b.mu.Unlock()
		return
	}
	lanes := conn.lanesLocked(s.To.Capability, session)
	b.mu.Unlock()
	conn.send(link.Frame{Type: link.TypeDispatch, Operation: operation}, append(lanes, link.OperationLane(operation.ID))...)
	b.askLater(conn)
}

// unrecorded answers a submission that could not be committed. An action that
// is safe to repeat runs anyway, so a full disk never stops a close.
func (b *Broker) unrecorded(ctx context.Context, s Submission, d *device, operation protocol.Operation, cause error) (protocol.Receipt, error) {
	b.log.Error("cannot record an operation", "operation", s.ID, "error", cause)
	if d == nil || !s.Entry.Annotations.Idempotent {
		return protocol.Receipt{}, protocol.Errorf(protocol.Capacity,
			"the relay cannot write to its database, so this call did nothing. Its disk may be full: the user should check its log. "+
				"The same call can be repeated later, and closing a session still works.")
	}
	b.mu.Lock()
	conn, err := d.onlineLocked()
	b.mu.Unlock()
	if err != nil {
		return protocol.Receipt{}, err
	}
	if conn.epoch != s.To.Epoch {
		return protocol.Receipt{}, changingEpoch(conn.name)
	}
	outcome, err := b.request(ctx, conn, link.Frame{Type: link.TypeQuery, Operation: operation})
	return protocol.Receipt{ID: s.ID, AdmittedAt: time.Now(), Outcome: outcome, Unrecorded: true}, err
}
