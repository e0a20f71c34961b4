// Package holder keeps the shells: the session manager, job logs, recordings,
// and what each caller knows of them.
//
// All that goes in or out through [Shells] is plain data that JSON can carry, so
// a [Holder] can live in the process that uses it or in one of its own. It knows
// the terminal actions, but neither the tools through which callers reach them
// nor the owner's approval policy.
//
// It does not order requests. The executor starts those on one session one at a
// time, and a start returns as soon as the action has begun.
package holder

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// Shells is how the terminal tools reach a holder.
type Shells interface {
	// Configure replaces the configuration. Open shells are left as they are.
	Configure(ctx context.Context, config Config) error
	// Start begins an action, and must never be retried. Nothing was done if it
	// gives a refusal. Otherwise the Wait collects the reply, and is called once.
	Start(ctx context.Context, request Request) (Started, Wait, error)
	// Inspect describes the target of a request, and does nothing to it.
	Inspect(ctx context.Context, request Request) (Inspection, error)
	// List describes the sessions and jobs to a caller, or for "" to the owner.
	List(ctx context.Context, caller CallerID) (owner.Listing, error)
	// Control serves one of the owner's controls.
	Control(ctx context.Context, name string, args json.RawMessage) (json.RawMessage, error)
	// Stream serves one of the owner's streams. Only DuplexAttach reads from in.
	Stream(ctx context.Context, name string, args json.RawMessage, in io.Reader, out io.Writer) error
	// Subscribe calls notify with an EventSnapshot and then with each event, in
	// order, until cancel is called. notify must neither block nor call the holder.
	Subscribe(notify func(Event)) (cancel func())
}

// Wait waits as the request asked, or until ctx ends, and returns the reply.
type Wait func(ctx context.Context) (Reply, error)

// Config is the part of the device's configuration that concerns shells.
type Config struct {
	Sessions sessions.Config `json:"sessions"`
	// Record names the profiles whose sessions are recorded.
	Record []string `json:"record,omitempty"`
	// Modes are the approval modes of profiles. The holder's process only keeps
	// them, for a device that takes over shells whose profile has been removed.
	Modes map[string]owner.Mode `json:"modes,omitempty"`
}

// CallerID stands for a client together with its conversation.
type CallerID string

// NewCallerID makes a CallerID from what tells a caller apart. It is stored, so it keeps none of that.
func NewCallerID(parts ...string) CallerID { return CallerID(digest(parts...)) }

// Request is one terminal action.
type Request struct {
	// Action is a name from the catalogue, such as protocol.TerminalRun.
	Action string   `json:"action"`
	Args   Args     `json:"args"`
	Caller CallerID `json:"caller"`
	Expect Expect   `json:"expect"`
	// Origin goes into the audit lines of the commands that follow.
	Origin action.Origin `json:"origin,omitzero"`
	// Deadline bounds both the start and the wait.
	Deadline time.Time `json:"deadline"`
	// Received is when the call reached the device.
	Received time.Time `json:"received"`
}

// Args are the fields of all the terminal actions, under the catalogue's names.
type Args struct {
	SessionID  string   `json:"sessionId,omitempty"`
	SessionIDs []string `json:"sessionIds,omitempty"`

	Name    string `json:"name,omitempty"`
	Profile string `json:"profile,omitempty"`
	Cwd     string `json:"cwd,omitempty"`
	Cols    int    `json:"cols,omitempty"`
	Rows    int    `json:"rows,omitempty"`

	Command string   `json:"command,omitempty"`
	Job     string   `json:"job,omitempty"`
	Data    string   `json:"data,omitempty"`
	Keys    []string `json:"keys,omitempty"`

	Cursor  *int64          `json:"cursor,omitempty"`
	Format  sessions.Format `json:"format,omitempty"`
	Grep    string          `json:"grep,omitempty"`
	Context int             `json:"context,omitempty"`

	WaitMs   *int64 `json:"waitMs,omitempty"`
	WaitFor  string `json:"waitFor,omitempty"`
	MaxBytes int    `json:"maxBytes,omitempty"`
}

// Expect is what the gate took the target to be when it let the request pass.
// If the target is otherwise, the request is refused.
type Expect struct {
	// Profile is that of the session, and the one to open if there is none.
	// Only a request that opens or types depends on it.
	Profile string `json:"profile,omitempty"`
	// Version, if set, is that of the Inspection on which the owner decided.
	Version string `json:"version,omitempty"`
}

// Started answers a start.
type Started struct {
	Refusal *Refusal `json:"refusal,omitempty"`
	// Session is the one acted on, if any. Its event may not have arrived yet.
	Session Entry `json:"session,omitzero"`
}

// Refusal is a sessions.Refusal with its code, still to be worded for the caller.
type Refusal struct {
	Code  protocol.Code `json:"code"`
	Field string        `json:"field,omitempty"`
	Cause string        `json:"cause"`
	Next  sessions.Step `json:"next,omitempty"`
	// Others is as in a Reply.
	Others string `json:"others,omitempty"`
}

func (r *Refusal) Error() string { return r.Cause }

// Reply is the result of a request. That of a forget has only the SessionID.
type Reply struct {
	// View has no Hint: that is worded from Notes.
	View  sessions.View   `json:"view"`
	Notes []sessions.Note `json:"notes,omitempty"`
	Name  string          `json:"name,omitempty"`
	// Others is a line on the caller's other sessions that have ended or begun to ask.
	Others string `json:"others,omitempty"`
	// Refusal, if set, replaces all else: the request turned out to do nothing.
	Refusal *Refusal `json:"refusal,omitempty"`
	// Interrupted is set for a job that never got an exit code.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Inspection is the target of a request at one moment.
type Inspection struct {
	// Version differs once the request would mean something else: after any
	// other input, or when the session has opened or ended.
	Version string `json:"version"`
	// Command is the part of an input that would go to the shell's prompt.
	Command string `json:"command,omitempty"`
	// State is the session's, for an input.
	State sessions.State `json:"state,omitempty"`
	// Cwd is the session's folder, and Running its command unless it is idle.
	Cwd     string `json:"cwd,omitempty"`
	Running string `json:"running,omitempty"`
	// Inside and Remote are as in sessions.Info.
	Inside string `json:"inside,omitempty"`
	Remote bool   `json:"remote,omitempty"`
	// Refusal is set if the request needs a session that does not exist.
	Refusal *Refusal `json:"refusal,omitempty"`
}

// EventKind says what an Event is about.
type EventKind string

// The kinds of event.
const (
	// EventSnapshot lists every session in Sessions, in place of those known so far.
	EventSnapshot EventKind = "snapshot"
	// EventAdded and EventRemoved have the one session in Sessions.
	EventAdded   EventKind = "added"
	EventRemoved EventKind = "removed"
	// EventState says that a session's state has changed.
	EventState EventKind = "state"
	// EventSecret says that a session waits for a password. Text is its command.
	EventSecret EventKind = "secret"
	// EventJobs says that there is a new job.
	EventJobs EventKind = "jobs"
	// EventWarning has a Text for the owner.
	EventWarning EventKind = "warning"
)

// Event is a change in a holder.
type Event struct {
	Kind     EventKind `json:"kind"`
	Sessions []Entry   `json:"sessions,omitempty"`
	Text     string    `json:"text,omitempty"`
}
