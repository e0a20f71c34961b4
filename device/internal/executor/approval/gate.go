// Package approval decides whether an effect may run: by the device's policy,
// by Stop and pause, and by what the owner says about each request.
//
// The executor takes a [Ticket] for every effect with [Gate.Admit], and checks it
// again with [Gate.Start] just before the effect begins. Until then the ticket can
// be cancelled, so a Stop also covers effects that wait for the owner or in a queue.
//
//	Admit ──▶ cleared ──▶ Start
//	  │          ▲  └───▶ cancelled
//	  └────▶ waiting ───▶ denied | expired | cancelled
//
// The gate enforces these rules, so that no front end can get them wrong:
//
//  1. A decision names the requests that it approves. A period approves no other
//     request that is already waiting.
//  2. A request shows every field that changes its effect, each apart from the rest.
//  3. An approval does nothing after its deadline, and a period nothing after a
//     later Deny, Lock or Stop. See [protocol.Validity].
//  4. The owner can learn what became of each request. See [owner.Outcome].
//
// This guards against accidents. An approved shell can do whatever its user can.
package approval

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// announceDelay lets changes that come together share one announcement.
const announceDelay = 100 * time.Millisecond

// Config is what a Gate needs.
type Config struct {
	// Home holds the pause and the authenticator, which its processes share.
	Home string
	// Device is the machine's name.
	Device string
	Policy owner.Policy
	Audit  *audit.Log
	Events *control.Feed
	// RemoteSecrets, if set, reports whether the owner may type passwords on the dashboard.
	RemoteSecrets func() bool
	// Announce, if set, is called shortly after a change, with no lock held.
	Announce func()
}

// Gate is safe for concurrent use.
type Gate struct {
	config     Config
	pauseFile  string
	announcing atomic.Bool

	mu      sync.Mutex
	policy  owner.Policy
	stopped bool
	// unsavedPause is a pause whose file could not be written.
	unsavedPause bool
	periods      map[string]owner.Period // by grant
	cleared      map[*Ticket]struct{}
	waiting      []*Ticket // oldest first
	decided      []*Ticket // the latest, for their outcomes
	// haltedAt is when Stop or a pause was last seen to be on, and refusedAt when
	// the owner last denied or locked each client.
	haltedAt  time.Time
	refusedAt map[string]time.Time
	// revoked holds ended grants, since a call may still have been on its way.
	revoked map[string]bool
}

// New returns a Gate.
func New(config Config) *Gate {
	return &Gate{
		config: config, pauseFile: pausePath(config.Home), policy: config.Policy,
		periods: map[string]owner.Period{}, cleared: map[*Ticket]struct{}{},
		refusedAt: map[string]time.Time{}, revoked: map[string]bool{},
	}
}

// Effect is an operation as the owner would be asked about it.
type Effect struct {
	protocol.Operation
	Entry            *protocol.Entry
	Session, Profile string
	// Text is exactly what would run.
	Text string
	// Facts are the other fields that change the effect.
	Facts []owner.Fact
	// Compare, if set, says whether the target has had other input.
	Compare func() Change
	// Approved is called at the moment of approval, under the gate's lock, so
	// effects that are approved one after another start in that order.
	Approved func()
}

// Change is whether the target of an effect is still what the owner was shown.
type Change int

// The answers. ChangeUnknown cancels nothing, since the effect's start checks again.
const (
	Unchanged Change = iota
	Changed
	ChangeUnknown
)

// Decision is why an effect may run, or may not.
type Decision string

// The decisions.
const (
	Allowed   Decision = "allowed" // approval is off
	InPeriod  Decision = "granted" // within a period
	Waiting   Decision = "waiting"
	Approved  Decision = "approved"
	Denied    Decision = "denied"
	Expired   Decision = "expired"
	Cancelled Decision = "cancelled"
	Refused   Decision = "refused" // by read-only, Stop, pause or a limit
)

// Via is where the owner acted.
type Via string

// The places.
const (
	ViaConsole Via = "console"
	ViaRelay   Via = "dashboard"
	ViaCard    Via = "card"
	ViaCode    Via = "code"
)

// Verdict is the present state of a Ticket. Err is set if its effect must not run.
type Verdict struct {
	Decision Decision
	Via      Via
	Err      error
}

// Ticket tracks one effect from Admit to Finish.
type Ticket struct {
	grant, profile string
	capability     protocol.Capability
	request        *request // nil unless it was held
	verdict        Verdict  // under the gate's lock
}

// Admit applies the policy to an effect. There is a ticket unless the verdict has an error. If
// the decision is Waiting, the caller goes on with Await, and the request is
// cancelled when ctx ends.
func (g *Gate) Admit(ctx context.Context, effect Effect) (*Ticket, Verdict) {
	g.mu.Lock()
	defer g.mu.Unlock()
	ticket := &Ticket{grant: effect.Caller.Grant, profile: effect.Profile, capability: effect.Entry.Capability, verdict: Verdict{Decision: Allowed}}
	err := g.enforceHaltLocked()
	switch mode := g.policy.For(effect.Profile); {
	case err != nil:
	case g.revoked[ticket.grant]:
		err = protocol.Errorf(protocol.Forbidden, "the user has revoked this client's access, so nothing was done.")
	case mode == owner.Off:
	case mode != owner.Ask:
		err = protocol.Errorf(protocol.Forbidden, `%s is read-only here ("approval" in its config.json), so nothing was done. `+
			"Reading still works. Only the user can change that, at the machine.", g.config.Device)
	case now().Before(g.periods[ticket.grant].Until):
		ticket.verdict.Decision = InPeriod
	default:
		err = g.holdLocked(ctx, ticket, effect)
	}
	if err != nil {
		return nil, Verdict{Decision: Refused, Err: err}
	}
	if ticket.request == nil {
		g.cleared[ticket] = struct{}{}
	}
	return ticket, ticket.verdict
}

// AdmitOwner says whether the owner may type, from the relay's pages, in a session
// of a profile. Stop and approvals are for clients, but what was set at the machine holds.
func (g *Gate) AdmitOwner(profile string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.policy.For(profile) == owner.ReadOnly:
		return protocol.Errorf(protocol.Forbidden, "this session is read-only, by the machine's config.json.")
	case g.pausedLocked():
		return g.pausedForOwner()
	}
	return nil
}

// Await blocks until a waiting ticket is decided. It reports whether it was
// approved, and so whether the effect's Approved was called.
func (g *Gate) Await(ticket *Ticket) (verdict Verdict, approved bool) {
	<-ticket.request.decided
	g.mu.Lock()
	defer g.mu.Unlock()
	return ticket.verdict, ticket.request.approved
}

// Start makes the last check of a cleared ticket, just before its effect.
func (g *Gate) Start(ticket *Ticket) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.enforceHaltLocked(); err != nil && ticket.verdict.Err == nil {
		ticket.verdict = Verdict{Decision: Refused, Err: err}
	}
	delete(g.cleared, ticket)
	return ticket.verdict
}

// Overtake cancels an approved ticket whose target changed before its turn came.
func (g *Gate) Overtake(ticket *Ticket) Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancelLocked(func(t *Ticket) bool { return t == ticket }, sessionChanged())
	return ticket.verdict
}

// Finish notes how a ticket's operation ended. Every ticket must be finished.
func (g *Gate) Finish(ticket *Ticket, outcome protocol.Outcome) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.cleared, ticket)
	if ticket.request != nil {
		ticket.finishLocked(outcome)
		g.Touch()
	}
}

// Policy returns the modes in force.
func (g *Gate) Policy() owner.Policy {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.policy
}

// Reconfigure follows a change to the device's configuration. A new policy ends
// every request and period. Otherwise only those requests end whose capability or
// profile is redefined, since what the owner was shown may now mean something else.
func (g *Gate) Reconfigure(policy owner.Policy, redefined func(capability protocol.Capability, profile string) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	newPolicy := policy.Default != g.policy.Default || !maps.Equal(policy.Profiles, g.policy.Profiles)
	if g.policy = policy; newPolicy {
		g.endPeriodsLocked(anyPeriod, "")
	}
	g.cancelLocked(func(t *Ticket) bool {
		return (t.request != nil || policy.For(t.profile) != owner.Off) && (newPolicy || redefined(t.capability, t.profile))
	}, cancellation("the device's configuration changed"))
	g.Touch()
}

// State returns what the owner is shown.
func (g *Gate) State() owner.State {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sweepLocked()
	state := owner.State{
		Policy: g.policy, Paused: g.pausedLocked(), Stopped: g.stopped,
		Requests: []owner.Request{}, Periods: g.periodsLocked(), Outcomes: g.outcomesLocked(), NamedOnly: true,
		RemoteSecrets: g.config.RemoteSecrets != nil && g.config.RemoteSecrets(),
	}
	for _, ticket := range g.waiting {
		state.Requests = append(state.Requests, shorten(ticket.request.Request, listedText))
	}
	return state
}

// Touch notes that the gate or a session has changed. It takes no lock. Shortly
// afterwards, requests that other input has overtaken are cancelled, and the
// change is announced.
func (g *Gate) Touch() {
	if !g.announcing.CompareAndSwap(false, true) {
		return
	}
	time.AfterFunc(announceDelay, func() {
		g.announcing.Store(false)
		g.mu.Lock()
		g.sweepLocked()
		g.mu.Unlock()
		if g.config.Announce != nil {
			g.config.Announce()
		}
	})
}

// now has no monotonic reading, which would stand still while a laptop sleeps.
func now() time.Time { return time.Now().UTC() }

// record logs something that the owner did. A failure to log it does not undo it.
func (g *Gate) record(entry audit.Entry, via Via) {
	entry.Event, entry.Via = audit.EventOwner, string(via)
	if err := g.config.Audit.Append(entry); err != nil {
		g.config.Events.Warn("%v", err)
	}
	g.Touch()
}
