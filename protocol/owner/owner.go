// Package owner names the controls and events through which the owner decides
// what a device may do. The console sends the controls over local control, and
// the relay's pages over the link. No MCP caller can reach one.
//
// Two switches refuse effects, and each is lifted only where it was set. Stop
// is the relay's, and covers its clients on every device. Pause is a machine's,
// and covers every client of that machine. No control changes a [Policy].
package owner

import (
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/protocol"
)

// The controls that the relay may call as well as the console.
const (
	// ControlState takes nothing and answers with a State.
	ControlState = "approvals"
	// ControlShow takes a Target and answers with its Request, text complete.
	ControlShow = "approvals.show"
	// ControlApprove takes an Approval and answers with a Decided.
	ControlApprove = "approvals.approve"
	// ControlDeny takes a Target and answers with a Decided.
	ControlDeny = "approvals.deny"
	// ControlStartPeriod takes a NewPeriod and answers with a Period. Nothing need be
	// waiting.
	ControlStartPeriod = "approvals.grant"
	// ControlEndPeriod takes a Revocation and ends that client's Period, if it has one.
	ControlEndPeriod = "approvals.revoke"
	// ControlOutcome takes the Target of a request that has been decided. It waits
	// a moment for its effect to end, and answers with an Outcome.
	ControlOutcome = "approvals.outcome"
	// ControlClock takes nothing and answers with the device's time, from which
	// the relay works out the Validity of a decision.
	ControlClock = "clock"
)

// The controls that only local control serves. Each takes nothing and answers
// with a State.
const (
	ControlPause  = "pause"
	ControlResume = "resume"
)

// The events.
const (
	// EventAccess carries an Access to a device: straight after every welcome, before
	// any dispatch, and again when it changes.
	EventAccess = "stop"
	// EventRevoked carries a Revocation to a device when a client loses its
	// OAuth grant. Its waiting requests and its Period end.
	EventRevoked = "revoked"
	// EventChanged, with a Changed, tells the relay that a device's State or
	// sessions have changed. Changes close together may share one.
	EventChanged = "changed"
)

// The limits of waiting and of a Period.
const (
	RequestLifetime = 15 * time.Minute
	ShortestPeriod  = time.Minute
	DefaultPeriod   = 6 * time.Hour
	LongestPeriod   = 7 * 24 * time.Hour
)

// Mode says what happens to an effect.
type Mode string

// The modes.
const (
	Off      Mode = "off"
	Ask      Mode = "ask"
	ReadOnly Mode = "read-only"
)

// Policy is a device's configured modes.
type Policy struct {
	Default Mode `json:"default"`
	// Profiles holds those that set a mode of their own.
	Profiles map[string]Mode `json:"profiles,omitempty"`
}

// For returns the mode of a profile, or of the device for "".
func (p Policy) For(profile string) Mode {
	if mode, set := p.Profiles[profile]; set {
		return mode
	}
	return p.Default
}

// Asks reports whether any effect could wait for the owner.
func (p Policy) Asks() bool {
	for _, mode := range p.Profiles {
		if mode == Ask {
			return true
		}
	}
	return p.Default == Ask
}

// State is all that a device's gate holds.
type State struct {
	Policy Policy `json:"policy"`
	// Paused was set in the machine's console, and only `resume` there lifts it.
	Paused bool `json:"paused"`
	// Stopped is the relay's Stop, as the device last heard it.
	Stopped bool `json:"stopped"`
	// Requests are those that wait, oldest first.
	Requests []Request `json:"requests"`
	Periods  []Period  `json:"periods"`
	// Outcomes are those of the latest requests that no longer wait, oldest first.
	Outcomes []Outcome `json:"outcomes,omitempty"`
	// NamedOnly says that a new Period approves only the requests that it names.
	// On a device of the first release, it approves all that its client has waiting.
	NamedOnly bool `json:"namedOnly,omitempty"`
	// RemoteSecrets says that the owner may type passwords on the relay's pages.
	RemoteSecrets bool `json:"remoteSecrets,omitempty"`
}

// Changed is the data of EventChanged. With it the relay can show a device's
// periods while that device is offline.
type Changed struct {
	Periods []Period `json:"periods"`
}

// Request is an effect that waits for the owner. In all its strings, hidden
// characters have been made visible; they are still untrusted text.
type Request struct {
	// ID is short and random, for the owner to type.
	ID          string    `json:"id"`
	OperationID uuid.UUID `json:"operationId"`
	// Device is the machine's own name for itself.
	Device string `json:"device"`
	Client string `json:"client"`
	// Grant identifies the client's OAuth grant, or its stdio process.
	Grant   string `json:"grant"`
	Action  string `json:"action"`
	Session string `json:"session,omitempty"`
	Profile string `json:"profile,omitempty"`
	// Facts are the other fields that change the effect.
	Facts []Fact `json:"facts,omitempty"`
	// Text is exactly what would run, with its line feeds and tabs.
	Text string `json:"text"`
	// Omitted counts the bytes that a State leaves off a long Text. Fetch them
	// with ControlShow before offering to approve.
	Omitted   int       `json:"omitted,omitempty"`
	AskedAt   time.Time `json:"askedAt"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// Fact is a field of a Request, such as its folder. It is shown apart from the
// text, so that no text can imitate it.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Observed marks what was seen in the session, and is no field of the call.
	Observed bool `json:"observed,omitempty"`
}

// Result says what became of a Request.
type Result string

// The results.
const (
	ResultApproved  Result = "approved" // and not yet ended
	ResultStarted   Result = "started"  // a command that outlasted its caller's wait
	ResultRan       Result = "ran"
	ResultFailed    Result = "failed"
	ResultDenied    Result = "denied"
	ResultExpired   Result = "expired"
	ResultCancelled Result = "cancelled"
)

// Outcome is a Request that no longer waits, with its text cut short.
type Outcome struct {
	Request Request `json:"request"`
	Result  Result  `json:"result"`
	// Note says what happened and why, in a sentence for the owner.
	Note      string    `json:"note"`
	DecidedAt time.Time `json:"decidedAt"`
	// SessionID is that of the session that it acted on, once that is known.
	SessionID string `json:"sessionId,omitempty"`
}

// Period is a time in which a client's effects pass without asking.
type Period struct {
	Grant  string    `json:"grant"`
	Client string    `json:"client"`
	Until  time.Time `json:"until"`
}

// Target names a Request.
type Target struct {
	ID string `json:"id"`
}

// Approval approves a Request.
type Approval struct {
	ID string `json:"id"`
	// Seconds, unless 0, also starts a Period for the request's client. Its other
	// requests go on waiting.
	Seconds int64 `json:"seconds,omitempty"`
	protocol.Validity
}

// Decided answers the one decision that took effect. Any other, and one about
// a request that has expired or was cancelled, gets NOT_FOUND with the reason.
type Decided struct {
	Period *Period `json:"period,omitempty"`
}

// NewPeriod starts a Period for a client, in place of any that it has.
type NewPeriod struct {
	Grant  string `json:"grant"`
	Client string `json:"client"`
	// Seconds is DefaultPeriod if 0.
	Seconds int64 `json:"seconds,omitempty"`
	// Approve holds the ids of the client's requests that the owner was shown, and
	// approves with it. Any other goes on waiting.
	Approve []string `json:"approve,omitempty"`
	protocol.Validity
}

// Revocation names a client's grant. In EventRevoked, All stands for every
// client of the relay.
type Revocation struct {
	Grant string `json:"grant,omitempty"`
	All   bool   `json:"all,omitempty"`
}

// Access is the whole of what the relay's owner has withdrawn. It is state, so a
// device that was offline needs only the latest.
type Access struct {
	// Stopped is the relay's Stop button.
	Stopped bool `json:"stopped"`
	// Grants, unless nil, are all that have access. The requests and periods of
	// any other end.
	Grants []string `json:"grants,omitzero"`
	// EndPeriods are the grants whose periods on this device the owner has ended.
	EndPeriods []string `json:"endPeriods,omitempty"`
}
