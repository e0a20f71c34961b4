// Package pairapi is the wire by which a machine gets its credential from a relay.
//
//	machine                          relay                    owner
//	POST StartPath {Request}   ──▶
//	                           ◀──   Offer {code, ticket}
//	WebSocket WaitPath, ticket ──▶                      ◀──   types the code at PagePath
//	                           ◀──   approved | ended   ◀──   confirms or declines
//	stored                     ──▶
//	                           ◀──   done
//
// The code only tells the owner's page which machine is meant. The credential
// goes to the holder of the ticket, and is revoked unless it answers "stored".
// Any refusal is an ended Message, as the body of an HTTP error or as a frame.
package pairapi

// The relay's routes.
const (
	PagePath  = "/pair"
	StartPath = "/pair/start"
	WaitPath  = "/pair/wait"
)

// MaxBytes bounds every body and frame.
const MaxBytes = 4 << 10

// Machine is what a machine says of itself. Nothing vouches for it.
type Machine struct {
	Name  string `json:"name"`
	OS    string `json:"os"`
	Build string `json:"build"`
}

// Request asks to be paired.
type Request struct {
	Machine
	// Invitation, from the owner's set-up page, stands in for the typed code.
	Invitation string `json:"invitation,omitempty"`
}

// Offer starts a pairing.
type Offer struct {
	// Version is the relay's link version.
	Version int    `json:"version"`
	Code    string `json:"code"`
	// Ticket is the bearer token for WaitPath. It is never shown.
	Ticket  string `json:"ticket"`
	Seconds int    `json:"seconds"` // until both expire
	// Local says that the owner signs in by a link from the relay's console.
	Local bool `json:"local,omitempty"`
	// Invited says that the invitation was good, so nobody need type the code.
	Invited bool `json:"invited,omitempty"`
}

// Step says which fields of a Message are set.
type Step string

// The steps.
const (
	Approved Step = "approved" // DeviceID, Credential
	Stored   Step = "stored"
	Done     Step = "done"
	Ended    Step = "ended" // Reason
	// Busy: too many machines are waiting. The code holds, so ask again shortly.
	Busy Step = "busy"
)

// Message is one frame, or the body of a refusal.
type Message struct {
	Step       Step   `json:"step"`
	DeviceID   string `json:"deviceId,omitempty"`
	Credential string `json:"credential,omitempty"`
	Reason     string `json:"reason,omitempty"`
}
