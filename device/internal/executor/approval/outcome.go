package approval

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
)

const (
	// outcomeText bounds the text and the note of an outcome.
	outcomeText = 400
	// outcomeWait is how long ControlOutcome waits for an approved effect to end.
	outcomeWait = time.Second
	// searchedLines bounds the search of the audit log for a request.
	searchedLines = 100_000
)

// describeEnd says how an approved effect ended. brief is a few words such as
// "exit 0", and problem is its error, if it had one.
func describeEnd(status protocol.Status, brief, problem string) (owner.Result, string) {
	switch {
	case problem != "" && status == protocol.StatusDone:
		return owner.ResultFailed, "It began, and was cut short: " + problem
	case problem != "":
		return owner.ResultFailed, "It was approved, but did not run: " + problem
	case brief == "" || brief == string(protocol.StatusDone):
		return owner.ResultRan, "It ran."
	case strings.HasPrefix(brief, "exit ") && brief != "exit 0":
		return owner.ResultFailed, "It ran and failed: " + brief + "."
	case brief == "running" || strings.HasPrefix(brief, "waits for "):
		return owner.ResultStarted, "It started, and had not ended when the client was answered. Its session shows the rest."
	}
	return owner.ResultRan, "It ran: " + brief + "."
}

// finishLocked records the end of a request's operation.
func (t *Ticket) finishLocked(outcome protocol.Outcome) {
	if t.verdict.Decision == Approved {
		var brief, problem string
		if outcome.Result != nil {
			target, _ := control.Decode[owner.SessionTarget](outcome.Result.Data) // only a terminal's result has one
			brief, t.request.sessionID = outcome.Result.Brief, shortName(target.SessionID)
		}
		if outcome.Error != nil {
			problem = outcome.Error.Message
		}
		result, note := describeEnd(outcome.Status, brief, problem)
		t.request.result, t.request.reason = result, visible.Line(clip.Ellipsis(note, outcomeText))
	}
	close(t.request.finished)
}

// outcomeLocked describes a request that has been decided.
func (t *Ticket) outcomeLocked() owner.Outcome {
	r := t.request
	return owner.Outcome{Request: shorten(r.Request, outcomeText), Result: r.result, Note: r.reason, DecidedAt: r.decidedAt, SessionID: r.sessionID}
}

// outcomesLocked describes the requests that were decided lately, oldest first.
func (g *Gate) outcomesLocked() []owner.Outcome {
	var outcomes []owner.Outcome
	for _, ticket := range g.decided[max(0, len(g.decided)-maxWaiting):] {
		if now().Sub(ticket.request.decidedAt) < owner.RequestLifetime {
			outcomes = append(outcomes, ticket.outcomeLocked())
		}
	}
	return outcomes
}

// awaitOutcome serves ControlOutcome.
func (g *Gate) awaitOutcome(ctx context.Context, target owner.Target) (owner.Outcome, error) {
	g.mu.Lock()
	ticket := g.findLocked(func(t *Ticket) bool { return byID(target.ID)(t) && t.verdict.Decision != Waiting })
	g.mu.Unlock()
	if ticket == nil {
		return owner.Outcome{}, errNoRequest()
	}
	select {
	case <-ticket.request.finished:
	case <-time.After(outcomeWait):
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return ticket.outcomeLocked(), nil
}

// cardFromAudit rebuilds the card of a request that this process does not
// remember. Its text is the log's, so it is masked.
func (g *Gate) cardFromAudit(id uuid.UUID, caller protocol.Caller) (card, bool) {
	var lines []audit.Entry // newest first
	searched := 0
	_, err := audit.Backwards(g.config.Home, func(line audit.Line) bool {
		if searched++; line.OperationID == id {
			lines = append(lines, line.Entry)
		}
		return searched < searchedLines && (line.OperationID != id || line.Event != audit.EventAsk)
	})
	at := slices.IndexFunc(lines, func(line audit.Entry) bool { return line.Event == audit.EventAsk })
	// A stdio client has a new grant each time it starts. It alone knows the id.
	if err != nil || at < 0 || caller.Remote && lines[at].Grant != caller.Grant {
		return card{}, false
	}
	asked, last := lines[at], lines[0]
	shown := card{State: Decision(last.Decision), Request: shorten(owner.Request{
		OperationID: id, Device: shortName(g.config.Device), Client: shortName(asked.Client), Action: asked.Action,
		Session: shortName(asked.Session), Profile: shortName(asked.Profile), Text: visible.Block(asked.Text), AskedAt: asked.Time,
	}, listedText)}
	if asked.Entered != "" {
		shown.Request.Facts = []owner.Fact{{Name: "Folder", Value: visible.Line(asked.Entered)}}
	}
	switch {
	case last.Event == audit.EventAsk:
		shown.State, shown.Result, shown.Note = Cancelled, owner.ResultCancelled, cancellation("Holdfast stopped").reason
	case last.Event == audit.EventStart:
		shown.Result, shown.Note = owner.ResultStarted, "It started, and Holdfast stopped before its end was known."
	case shown.State == Approved:
		shown.Result, shown.Note = describeEnd(last.Outcome, last.Detail, loggedProblem(last))
	case shown.State == Denied:
		shown.Result, shown.Note = owner.ResultDenied, denial(Via(last.Via)).reason
	case shown.State == Expired:
		shown.Result, shown.Note = owner.ResultExpired, expiry().reason
	default:
		shown.State, shown.Result, shown.Note = Cancelled, owner.ResultCancelled, "It was cancelled while it waited, so nothing ran."
	}
	return shown, true
}

// loggedProblem returns the error code in a line, which keeps no message.
func loggedProblem(line audit.Entry) string {
	if isCode := line.Detail != "" && strings.Trim(line.Detail, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""; isCode || line.Outcome != protocol.StatusDone {
		return cmp.Or(line.Detail, string(line.Outcome)) + "."
	}
	return ""
}
