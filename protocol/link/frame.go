// Package link is the wire between a device and its relay: JSON frames on a
// WebSocket that the device dials, with its credential as the bearer token.
//
//	device                          relay
//	hello {version, epoch}    ──▶
//	                          ◀──   welcome | refusal       welcome again after a rename
//	                          ◀──   dispatch {operation}    once, after admission
//	                          ◀──   ask {operation}         on connect, then while open
//	report {outcome}          ──▶                           resent until acknowledged
//	                          ◀──   ack                     soon after the commit
//	                          ◀──   query | control         not journalled
//	reply                     ──▶
//	                          ◀──   cancel                  nobody waits for that reply now
//	                          ◀──   stream                  the device dials a second socket
//	announce | event          ──▶
//	                          ◀──   event
//	drain                     ──▶                           admit no more, retire when settled
//	                          ◀──   refusal {retired}
//
// Every frame names the epoch, and either side drops a link that names another.
// Unknown fields, frame types and events are ignored, so only a different major
// [Version] is refused.
//
// If the hello and the welcome both say so, a large frame travels in binary
// chunks, between which small frames can pass. See [Conn].
package link

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

// Version is the link's major version.
const Version = 1

const (
	// Path is the relay's route for devices. A plain GET there checks a
	// credential and answers with a Welcome.
	Path = "/device"
	// StreamParameter carries a stream frame's Request in the second socket's URL.
	StreamParameter = "stream"

	// PingInterval is how often the device pings. With PingTimeout it finds a
	// dead link within 30 seconds, and it keeps proxies from closing an idle one.
	PingInterval = 15 * time.Second
	// PingTimeout is how long the device waits for a pong.
	PingTimeout = 12 * time.Second
	// SilenceLimit is how long the relay keeps a link on which nothing arrives.
	SilenceLimit = PingInterval + PingTimeout
	// HandshakeTimeout bounds dialling, the hello and its answer. It covers the
	// relay's ping of a link that the newcomer would replace.
	HandshakeTimeout = 15 * time.Second
)

// Type says which fields of a Frame are set.
type Type string

// The frame types.
const (
	TypeHello    Type = "hello"    // Version, Announcement
	TypeWelcome  Type = "welcome"  // Welcome
	TypeRefusal  Type = "refusal"  // Refusal
	TypeDispatch Type = "dispatch" // Operation
	TypeAsk      Type = "ask"      // Operation's ID and Digest
	TypeReport   Type = "report"   // Operation's ID and Digest, Outcome
	TypeAck      Type = "ack"      // Operation's ID
	TypeQuery    Type = "query"    // Request, Operation
	TypeControl  Type = "control"  // Request, Message
	TypeStream   Type = "stream"   // Request, Message
	TypeReply    Type = "reply"    // Request, Outcome
	TypeCancel   Type = "cancel"   // Request
	TypeAnnounce Type = "announce" // Announcement
	TypeEvent    Type = "event"    // Message
	TypeDrain    Type = "drain"
)

// Frame is one message on the link.
type Frame struct {
	Type  Type           `json:"type"`
	Epoch protocol.Epoch `json:"epoch,omitempty"`
	// Request pairs a query, control or stream with its answer.
	Request      string             `json:"request,omitempty"`
	Version      int                `json:"version,omitempty"`
	Chunks       bool               `json:"chunks,omitempty"` // Conn sets it in a hello or welcome
	Trial        bool               `json:"trial,omitempty"`  // a hello that asks only whether it would be welcomed
	Announcement *Announcement      `json:"announcement,omitempty"`
	Welcome      Welcome            `json:"welcome,omitzero"`
	Refusal      Refusal            `json:"refusal,omitzero"`
	Operation    protocol.Operation `json:"operation,omitzero"`
	Outcome      protocol.Outcome   `json:"outcome,omitzero"`
	Message      Message            `json:"message,omitzero"`
}

// Description is what the relay remembers of a device while it is away.
type Description struct {
	OS           string                `json:"os"`
	Build        string                `json:"build"`
	Profiles     []string              `json:"profiles"`
	Capabilities []protocol.Capability `json:"capabilities"`
}

// Announcement is a device's account of itself, sent again when it changes.
type Announcement struct {
	Description
	// Sessions holds session ids and names, by which the relay routes calls that
	// name no device.
	Sessions []string `json:"sessions,omitempty"`
	// SessionNames gives each session's name by its id, or "" if callers cannot name
	// it. The relay then knows which calls are for different sessions, and may let
	// one overtake another. While it is nil, no call for a terminal does.
	SessionNames map[string]string `json:"sessionNames,omitzero"`
}

// Valid reports whether there is an announcement, and whether its stored part is
// small enough that a device cannot fill the relay's disk with it.
func (a *Announcement) Valid() bool {
	const largestDescription = 32 << 10
	if a == nil {
		return false
	}
	stored, err := json.Marshal(a.Description)
	return err == nil && len(stored) <= largestDescription
}

// Welcome tells a device who it is to this relay.
type Welcome struct {
	DeviceID string `json:"deviceId"`
	// Build and Version are the relay's release and link version.
	Build   string `json:"build"`
	Version int    `json:"version"`
	// FileLinkKey goes with DeviceID, and is sent only on a link.
	FileLinkKey protocol.FileLinkKey `json:"fileLinkKey,omitempty"`
}

// Reason says why the relay will not serve a link.
type Reason string

// The reasons.
const (
	// ReasonVersion: the major versions differ.
	ReasonVersion Reason = "version"
	// ReasonRevoked: the owner removed the device. This alone ends its sessions.
	ReasonRevoked Reason = "revoked"
	// ReasonUnknown: the relay has no record of the credential. It may have lost its data.
	ReasonUnknown Reason = "unknown"
	// ReasonInUse: another process with this credential answers pings.
	ReasonInUse Reason = "in_use"
	// ReasonRetired: the epoch is over, and the device must take a new one.
	ReasonRetired Reason = "retired"
	// ReasonUnavailable: the relay cannot serve the link just now.
	ReasonUnavailable Reason = "unavailable"
)

// Refusal is the last frame of a link that the relay ends.
type Refusal struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	// Proof goes with ReasonRevoked in an HTTP answer. See [RevocationProof].
	Proof string `json:"proof,omitempty"`
}

// RevocationProof shows that a refusal is about one credential, and was made by a
// relay. It guards against a proxy's error page, not against a hostile proxy,
// which has the credential itself.
func RevocationProof(credential string) string {
	sum := sha256.Sum256([]byte("revoked " + credential))
	return hex.EncodeToString(sum[:16])
}

func (r *Refusal) Error() string { return r.Message }

// Message is a named event, owner control or stream request.
type Message struct {
	Name string          `json:"name"`
	Data json.RawMessage `json:"data,omitempty"`
}

// NewMessage encodes data under a name.
func NewMessage[T any](name string, data T) (Message, error) {
	raw, err := protocol.Marshal(data)
	return Message{Name: name, Data: raw}, err
}

// EventGrant is sent to devices when the owner lets a new client in. Its data
// is a Grant.
const EventGrant = "grant"

// Grant describes a client that the owner has let in.
type Grant struct {
	ID     string `json:"id"`
	Client string `json:"client"`
}
