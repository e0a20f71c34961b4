package approval

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/sessions/mask"
)

const (
	maxWaiting = 32
	// maxText is the longest text, once made visible, that fits a card's result
	// however JSON escapes it. Nothing is approved unseen, so a longer one is refused.
	maxText = 3 << 20
	// maxWaitingBytes bounds the memory of all waiting requests.
	maxWaitingBytes = 32 << 20
	// listedText is how much of each text a State carries, and a decided request keeps.
	listedText = 4 << 10
	// maxFacts bounds a request's facts, which are never cut.
	maxFacts    = 64 << 10
	keptDecided = 128
	maxName     = 80
)

// KindRequest is the event of an effect being held. Its Operation is the
// request's id. Its Text is a whole notice that quotes the effect, so it is for
// a console and not for a log.
const KindRequest control.Kind = "request"

// request is the part of a Ticket that was held. The gate's lock guards what changes.
type request struct {
	owner.Request
	payload [sha256.Size]byte
	size    int
	// nonce lets a card decide, once.
	nonce string
	// These are dropped at the decision, since they hold the call's arguments.
	compare    func() Change
	onApproved func()
	stopTimers func()

	decided, finished chan struct{}
	approved          bool
	// cards says that its client has shown that it hosts cards.
	cards bool

	// Once it is decided:
	decidedAt time.Time
	result    owner.Result
	sessionID string
	reason    string // for the owner
}

func (g *Gate) holdLocked(ctx context.Context, ticket *Ticket, effect Effect) error {
	r, err := g.newRequestLocked(effect)
	if err != nil {
		return err
	}
	g.sweepLocked()
	held := r.size
	for _, other := range g.waiting {
		if other.grant == ticket.grant && other.request.payload == r.payload {
			return protocol.Errorf(protocol.AlreadyWaiting, "the same call is already waiting for the user's approval, as operation %s. "+
				"Do not send it again: terminal_result with that operationId waits for it.", other.request.OperationID)
		}
		held += other.request.size
	}
	if len(g.waiting) >= maxWaiting || held > maxWaitingBytes {
		return protocol.Errorf(protocol.Capacity, "%d requests are already waiting for the user's approval. Ask the user to decide those first.", len(g.waiting))
	}
	end := func(why resolution) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.cancelLocked(func(t *Ticket) bool { return t == ticket && t.verdict.Decision == Waiting }, why)
	}
	timer := time.AfterFunc(owner.RequestLifetime, func() { end(expiry()) })
	unwatch := context.AfterFunc(ctx, func() { end(cancellation("the device stopped or took a new epoch")) })
	r.stopTimers = func() { timer.Stop(); unwatch() }

	ticket.request, ticket.verdict = r, Verdict{Decision: Waiting}
	g.waiting = append(g.waiting, ticket)
	g.notify(r, effect)
	g.Touch()
	return nil
}

func (g *Gate) newRequestLocked(effect Effect) (*request, error) {
	text := visible.Block(effect.Text)
	facts, size := make([]owner.Fact, len(effect.Facts)), len(text)
	for i, fact := range effect.Facts {
		facts[i] = owner.Fact{Name: fact.Name, Value: visible.Line(fact.Value), Observed: fact.Observed}
		size += len(facts[i].Value)
	}
	if size > maxText || size-len(text) > maxFacts {
		return nil, protocol.Errorf(protocol.Capacity, "this needs the user's approval, and is too long to show them: the limit is %d MiB. Send it in smaller parts.", maxText>>20)
	}
	args, err := protocol.ParseArguments(effect.Args)
	if err != nil {
		return nil, err
	}
	asked := now()
	return &request{
		Request: owner.Request{
			ID: g.newIDLocked(), OperationID: effect.ID, Device: shortName(g.config.Device), Client: shortName(effect.Caller.Client), Grant: effect.Caller.Grant,
			Action: effect.Action, Session: shortName(effect.Session), Profile: shortName(effect.Profile), Facts: facts, Text: text,
			AskedAt: asked, ExpiresAt: asked.Add(owner.RequestLifetime),
		},
		payload: sha256.Sum256(effect.Entry.Payload(args)), cards: effect.Caller.Cards, size: size + len(effect.Text) + len(effect.Args), nonce: rand.Text(),
		compare: effect.Compare, onApproved: effect.Approved, decided: make(chan struct{}), finished: make(chan struct{}),
	}, nil
}

func (g *Gate) newIDLocked() string {
	const length = 5
	for {
		if id := strings.ToLower(rand.Text()[:length]); g.findLocked(byID(id)) == nil {
			return id
		}
	}
}

// notify tells consoles of a new request. It quotes the text only if it is Short,
// so that the owner never mistakes a part of it for the whole.
func (g *Gate) notify(r *request, effect Effect) {
	what := strings.TrimPrefix(effect.Action, "terminal_")
	if effect.Session != "" {
		what += fmt.Sprintf(" in %.*s", maxName, effect.Session)
	}
	text := callFacts(effect.Facts) + ": " + effect.Text
	if !Short(r.Request) {
		text = fmt.Sprintf(" (%d bytes, which approve shows first)", len(effect.Text))
	}
	g.config.Events.Publish(control.Event{
		Kind: KindRequest, Problem: true, Operation: r.ID, Client: effect.Caller.Client, Action: effect.Action, Session: effect.Session,
		Text: fmt.Sprintf("Waiting for you (approve %s, or deny %s). %.*q asks to %s%s", r.ID, r.ID, maxName, effect.Caller.Client, what, text),
	})
}

// callFacts writes the fields of a call for its notice. Their values are quoted,
// and they come before the colon that begins the text.
func callFacts(facts []owner.Fact) (text string) {
	for _, fact := range facts {
		if !fact.Observed {
			text += fmt.Sprintf(", %s %q", strings.ToLower(fact.Name), fact.Value)
		}
	}
	return text
}

// Short reports whether a request fits on one short line, which the
// notice of its arrival showed in full.
func Short(r owner.Request) bool {
	const longest = 200
	return r.Omitted == 0 && len(callFacts(r.Facts))+len(r.Text) <= longest && !strings.Contains(r.Text, "\n")
}

func shortName(text string) string { return visible.Line(fmt.Sprintf("%.*s", maxName, text)) }

func shorten(r owner.Request, limit int) owner.Request {
	if len(r.Text) > limit {
		head := strings.Clone(clip.Head(r.Text, limit))
		r.Text, r.Omitted = head, r.Omitted+len(r.Text)-len(head)
	}
	return r
}

func byID(id string) func(*Ticket) bool {
	return func(t *Ticket) bool { return strings.EqualFold(t.request.ID, id) }
}

// findLocked looks among the requests that wait, and then those decided lately.
func (g *Gate) findLocked(matches func(*Ticket) bool) *Ticket {
	for _, tickets := range [][]*Ticket{g.waiting, g.decided} {
		if at := slices.IndexFunc(tickets, matches); at >= 0 {
			return tickets[at]
		}
	}
	return nil
}

// waitingLocked finds a request that can still be decided, or says what became of it.
func (g *Gate) waitingLocked(matches func(*Ticket) bool) (*Ticket, error) {
	g.sweepLocked()
	ticket := g.findLocked(matches)
	switch {
	case ticket == nil:
		return nil, errNoRequest()
	case ticket.verdict.Decision != Waiting:
		return nil, protocol.Errorf(protocol.NotFound, "Request %s is no longer waiting. %s", ticket.request.ID, ticket.request.reason)
	}
	return ticket, nil
}

func errNoRequest() error {
	return protocol.Errorf(protocol.NotFound, "No such request is waiting. It may have ended, or Holdfast may have restarted since.")
}

// resolution is a decision, with its reason in words for the owner.
type resolution struct {
	Verdict
	reason string
}

func approval(via Via) resolution {
	return resolution{Verdict{Decision: Approved, Via: via}, "It was approved " + via.phrase() + "."}
}

func denial(via Via) resolution {
	err := protocol.Errorf(protocol.ApprovalDenied, "the user denied this, so nothing ran. Do not try it another way; ask them what they want instead.")
	return resolution{Verdict{Denied, via, err}, "It was denied " + via.phrase() + ", so nothing ran."}
}

func expiry() resolution {
	minutes := owner.RequestLifetime.Minutes()
	err := protocol.Errorf(protocol.ApprovalExpired, "the user did not decide within %.0f minutes, so nothing ran. Send it again when they are there.", minutes)
	return resolution{Verdict{Decision: Expired, Err: err}, fmt.Sprintf("It expired after %.0f minutes, so nothing ran.", minutes)}
}

func cancellation(cause string) resolution {
	err := protocol.Errorf(protocol.ApprovalCancelled, "%s while this waited, so nothing ran. If it is still wanted, send it again as a new operation.", cause)
	return resolution{Verdict{Decision: Cancelled, Err: err}, "Nothing ran, because " + cause + " while it waited."}
}

func sessionChanged() resolution { return cancellation("its session had other input or moved on") }

func (via Via) phrase() string {
	return cmp.Or(map[Via]string{ViaCard: "in the chat", ViaCode: "with a code", ViaConsole: "in the console"}[via], "on the "+string(via))
}

// resolve needs the gate's lock.
func (t *Ticket) resolve(why resolution) {
	t.verdict = why.Verdict
	if r := t.request; r != nil {
		r.decidedAt, r.result, r.reason = now(), owner.Result(why.Decision), why.reason
	}
}

// decideLocked ends a request's wait. Nothing else does, so only one decision takes effect.
func (g *Gate) decideLocked(ticket *Ticket, why resolution) {
	r := ticket.request
	r.stopTimers()
	if r.approved = why.Err == nil; r.approved {
		g.cleared[ticket] = struct{}{}
		r.onApproved()
	}
	ticket.resolve(why)
	r.Text, r.Omitted = mask.Head(r.Text, listedText) // only a decision needs the exact text
	r.Text, r.nonce, r.compare, r.onApproved, r.stopTimers = strings.Clone(r.Text), "", nil, nil, nil
	g.waiting = slices.DeleteFunc(g.waiting, func(other *Ticket) bool { return other == ticket })
	g.decided = append(g.decided[max(0, len(g.decided)+1-keptDecided):], ticket)
	close(r.decided)
	g.Touch()
}

// cancelLocked ends the matching tickets, whether they wait for the owner or for their turn.
func (g *Gate) cancelLocked(matches func(*Ticket) bool, why resolution) {
	for _, ticket := range slices.Clone(g.waiting) {
		if matches(ticket) {
			g.decideLocked(ticket, why)
		}
	}
	for ticket := range g.cleared {
		if matches(ticket) {
			delete(g.cleared, ticket)
			ticket.resolve(why)
		}
	}
}

// sweepLocked ends the requests and periods that no call or timer has ended: those
// affected by a jump of the clock, another process's pause, or input to a session.
func (g *Gate) sweepLocked() {
	if len(g.waiting)+len(g.periods) == 0 || g.enforceHaltLocked() != nil {
		return
	}
	g.endPeriodsLocked(func(p owner.Period) bool { return !now().Before(p.Until) }, "")
	var change Change // once it is unknown no more are compared, since each would wait with the lock held
	for _, ticket := range slices.Clone(g.waiting) {
		if r := ticket.request; !now().Before(r.ExpiresAt) {
			g.decideLocked(ticket, expiry())
		} else if r.compare != nil && change != ChangeUnknown {
			if change = r.compare(); change == Changed {
				g.decideLocked(ticket, sessionChanged())
			}
		}
	}
}
