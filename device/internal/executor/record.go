package executor

import (
	"cmp"
	"strconv"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
)

// routine reports whether clients call an action by themselves, so often that it
// would drown the rest: every device_status lists, and every open card watches.
func routine(name string) bool { return name == protocol.TerminalList || name == protocol.ApprovalView }

func (op *operation) line(event audit.Event) audit.Entry {
	return audit.Entry{
		Event: event, Client: op.Caller.Client, Grant: op.Caller.Grant, OperationID: op.ID, Action: op.Action,
		Session: op.plan.Session, Profile: op.plan.Profile, Text: cmp.Or(op.plan.Audit, op.inspected.Audit), Entered: op.plan.Entered,
		Decision: string(op.verdict.Decision), Via: string(op.verdict.Via),
	}
}

func (op *operation) origin() action.Origin {
	return action.Origin{
		OperationID: op.ID, Client: op.Caller.Client, Grant: op.Caller.Grant, Remote: op.Caller.Remote,
		Session: op.plan.Session, Decision: string(op.verdict.Decision), Via: string(op.verdict.Via),
	}
}

// recordStart refuses an effect that cannot be logged, unless it stops something.
func (e *Executor) recordStart(op *operation) error {
	if op.isEffect() && e.config.Audit != nil {
		if err := e.config.Audit.Append(op.line(audit.EventStart)); err != nil && !op.plan.Urgent {
			return protocol.Errorf(protocol.Capacity, "nothing was done, because the device cannot %v. "+
				"The user should check that disk and folder. Reading, Ctrl-C and close still work.", err)
		}
	}
	e.publish(op, control.Event{Kind: control.KindStart})
	return nil
}

func (e *Executor) recordEnd(op *operation, outcome protocol.Outcome) {
	if routine(op.Action) {
		return
	}
	elapsed := time.Since(op.began)
	line := op.line(audit.EventEnd)
	line.Outcome, line.Detail = outcome.Status, summary(outcome)
	line.DurationMs = audit.Milliseconds(elapsed)
	e.recordAnyway(line)

	end := control.Event{Kind: control.KindEnd, Outcome: line.Detail, Elapsed: elapsed}
	if outcome.Error != nil {
		end.Outcome, end.Problem = outcome.Error.Error(), true
	}
	e.publish(op, end)
}

// recordAnyway logs a step that stands whether or not it can be logged.
func (e *Executor) recordAnyway(line audit.Entry) {
	if e.config.Audit == nil {
		return
	}
	if err := e.config.Audit.Append(line); err != nil {
		e.config.Events.Warn("Cannot %v", err)
	}
}

// summary is an outcome in a few words that quote nothing.
func summary(outcome protocol.Outcome) string {
	switch {
	case outcome.Error != nil:
		return string(outcome.Error.Code)
	case outcome.Result != nil:
		return cmp.Or(outcome.Result.Brief, string(outcome.Status))
	}
	return string(outcome.Status)
}

func (e *Executor) publish(op *operation, event control.Event) {
	if routine(op.Action) {
		return
	}
	event.Operation, event.Client, event.Action = strconv.FormatUint(op.serial, 10), op.Caller.Client, op.Action
	event.Session, event.Folder, event.Text = op.plan.Session, op.plan.Entered, cmp.Or(op.inspected.Console, op.plan.Console, op.plan.Summary)
	e.config.Events.Publish(event)
}
