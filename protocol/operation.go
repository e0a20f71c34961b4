package protocol

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Epoch names one life of a device's journal. It is random, and once retired
// it is never accepted again.
type Epoch string

// NewEpoch draws an epoch.
func NewEpoch() Epoch {
	var random [8]byte
	rand.Read(random[:])
	return Epoch(hex.EncodeToString(random[:]))
}

// Valid reports whether e has the form that NewEpoch gives.
func (e Epoch) Valid() bool {
	raw, err := hex.DecodeString(string(e))
	return err == nil && len(raw) == 8
}

// ParseOperationID reads a UUID in any usual spelling.
func ParseOperationID(text string) (uuid.UUID, error) {
	id, err := uuid.Parse(strings.TrimSpace(text))
	if err != nil {
		return uuid.Nil, Errorf(InvalidArgument, "operationId must be a UUID, such as the nextOperationId of any reply.")
	}
	return id, nil
}

// Digest is a keyed hash of an operation's payload. It tells a retry from
// another use of the same id without keeping the text.
type Digest [16]byte

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return uuid.UUID(d).MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(text []byte) error { return (*uuid.UUID)(d).UnmarshalText(text) }

// Caller is who asked. The relay, or the stdio server, fills it in; nothing in
// it comes from the tool's arguments.
type Caller struct {
	// Client is the client's own name for itself: untrusted text.
	Client string `json:"client"`
	// Grant identifies the OAuth grant, or the stdio process.
	Grant string `json:"grant"`
	// Conversation is a hash of the client's name for the conversation, if it gives
	// one. It keeps conversations' shells apart, and authorizes nothing.
	Conversation string `json:"conversation,omitempty"`
	// Remote is true for calls that came through the relay.
	Remote bool `json:"remote,omitempty"`
	// Cards is true if the client says that it hosts MCP Apps, and so keeps
	// app-only tools and a result's _meta from the model.
	Cards bool `json:"cards,omitempty"`
}

// Operation is one call of an action.
type Operation struct {
	// ID and Digest are zero in a call that is not journalled.
	ID     uuid.UUID `json:"id,omitzero"`
	Digest Digest    `json:"digest,omitzero"`
	// Action is the name of a catalogue entry.
	Action string          `json:"action"`
	Args   json.RawMessage `json:"args,omitempty"`
	Caller Caller          `json:"caller"`
	// Validity is set by the relay if the action carries a decision of the owner's.
	Validity Validity `json:"validity,omitzero"`
}

// Status is where an operation stands.
//
//	pending ⇄ awaiting_approval
//	   └────────────┴──▶ done | failed | not_executed | unknown_outcome
type Status string

// The statuses.
const (
	StatusPending          Status = "pending"
	StatusAwaitingApproval Status = "awaiting_approval"
	// StatusDone means that the effect began.
	StatusDone Status = "done"
	// StatusFailed means that the device refused before any effect.
	StatusFailed Status = "failed"
	// StatusNotExecuted means that it never reached the device, and now never can.
	StatusNotExecuted Status = "not_executed"
	// StatusUnknownOutcome means that its epoch was retired first.
	StatusUnknownOutcome Status = "unknown_outcome"
)

// Final reports whether the status can no longer change.
func (s Status) Final() bool { return s != StatusPending && s != StatusAwaitingApproval }

// Outcome is what is known of an operation at one moment.
type Outcome struct {
	Status Status  `json:"status"`
	Result *Result `json:"result,omitempty"`
	Error  *Error  `json:"error,omitempty"`
	// Replayed is set when this describes an earlier call with the same id.
	Replayed bool `json:"replayed,omitempty"`
}

// Failure is the outcome of an operation that was refused before any effect.
func Failure(err error) Outcome { return Outcome{Status: StatusFailed, Error: AsError(err)} }

// Receipt is the relay's answer about an admitted operation.
type Receipt struct {
	Outcome
	ID         uuid.UUID
	AdmittedAt time.Time
	// Unrecorded marks a repeatable action that ran although the relay could
	// not write it down.
	Unrecorded bool
}
