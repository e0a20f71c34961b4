// Package detached runs a holder in a process of its own, so that shells outlive
// the process that uses them.
//
// [Serve] is that process, of which a home has at most one. A [Client] starts it
// for the first shell, and attaches to it over local control. While there is no
// such process, a Client answers from the home's files instead.
//
//	serving ── no sessions left ──▶ retiring ── every client has detached ──▶ exit
//	serving ── told to end, or no client for five minutes ──▶ shells end ──▶ exit
//
// A client makes requests only while it is attached, and a retiring holder waits
// for it to detach. So a start is either answered or known not to have been
// sent, unless the holder is killed, and it is never sent again on a guess.
package detached

import (
	"context"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// version is that of the requests below. A holder outlives upgrades, so a later
// release must still speak every version that was released. New fields need no
// new version, since a holder refuses a start that has one it does not know.
const version = 1

// UnattendedLimit is how long shells go on while no client is attached.
const UnattendedLimit = 5 * time.Minute

// The requests that a holder serves, besides control.Quit and owner.ControlSessions.
const (
	callAttach    = "holder.attach"    // attachment → a welcome, then notices
	callConfigure = "holder.configure" // configuration
	callStart     = "holder.start"     // start → one or two progress lines
	callCancel    = "holder.cancel"    // startID; its wait ends early
	callInspect   = "holder.inspect"   // holder.Request → holder.Inspection
	callList      = "holder.list"      // holder.CallerID → owner.Listing
	callControl   = "holder.control"   // forwarded
	callStream    = "holder.stream"    // forwarded
	callOwns      = "holder.owns"      // a process id → bool
	callEnd       = "holder.end"       // endRequest → bool
)

// codeRetiring refuses a request to a holder that is about to exit. Nothing was done.
const codeRetiring protocol.Code = "HOLDER_RETIRING"

// Open makes the Holder of a home, and the function that closes it.
type Open func() (*holder.Holder, func(context.Context) error, error)

// attachment introduces a client.
type attachment struct {
	Version int    `json:"version"`
	Build   string `json:"build"`
	// Client is random, and names the client in its later requests.
	Client string `json:"client"`
	// Device says that it serves a relay.
	Device bool `json:"device,omitempty"`
	// Env is its environment, from which its new shells get theirs.
	Env []string `json:"env"`
}

// welcome answers an attachment.
type welcome struct {
	Version int `json:"version"`
	// Modes are the latest that any client gave.
	Modes map[string]owner.Mode `json:"modes,omitempty"`
}

// notice is an event, or asks the client to detach.
type notice struct {
	Event    holder.Event `json:"event,omitzero"`
	Retiring bool         `json:"retiring,omitempty"`
}

type configuration struct {
	Client string        `json:"client"`
	Config holder.Config `json:"config"`
}

type startID struct {
	Client string `json:"client"`
	Serial uint64 `json:"serial"`
}

type start struct {
	ID      startID        `json:"id"`
	Request holder.Request `json:"request"`
	// Expires is when the holder must no longer begin it. A holder that was
	// suspended would otherwise run it after its caller had been answered.
	Expires time.Time `json:"expires"`
}

// progress is a line of the answer to a start. The first has Started, and the
// last has Reply or a refusal in Started. A quick action needs only one.
type progress struct {
	Started *holder.Started `json:"started,omitempty"`
	Reply   *holder.Reply   `json:"reply,omitempty"`
	Error   *protocol.Error `json:"error,omitempty"`
}

// forwarded is one of the owner's controls or streams.
type forwarded struct {
	Name string `json:"name"`
	Args []byte `json:"args,omitempty"`
}

// endRequest asks for every shell to be ended. The answer says whether they were.
type endRequest struct {
	Client string `json:"client,omitempty"`
	// UnlessShared keeps them if another device is attached.
	UnlessShared bool `json:"unlessShared,omitempty"`
}

// homeLock is held by whichever process has a Holder of the home's shared shells.
func homeLock(home string) (*flock.Flock, error) {
	folder, err := control.MakeRunFolder(home)
	return flock.New(filepath.Join(folder, "holder.lock"), flock.SetPermissions(0o600)), err
}
