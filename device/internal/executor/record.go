package executor

import (
	"cmp"
	"strconv"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
)

// routine reports whether clients call an action by themselves, so often that it
// would drown the rest: every device_status lists, and every open card watches.
func routine(name string) bool { return name == protocol.TerminalList || name == protocol.ApprovalView }

func (j *job) line(event audit.Event) audit.Entry {
	return audit.Entry{
		Event: event, Client: j.Caller.Client, Grant: j.Caller.Grant, OperationID: j.ID, Action: j.Action,
		Session: j.plan.Session, Profile: j.plan.Profile, Text: j.plan.Audit,
		Decision: string(j.verdict.Decision), Via: string(j.verdict.Via),
	}
}

// recordStart refuses an effect that cannot be logged, unless it stops something.
func (e *Executor) recordStart(job *job) error {
	if job.plan.AuditAtStart != nil {
		job.plan.Audit = job.plan.AuditAtStart()
	}
	if job.isEffect() && e.config.Audit != nil {
		if err := e.config.Audit.Append(job.line(audit.EventStart)); err != nil && !job.plan.Urgent {
			return protocol.Errorf(protocol.Capacity, "nothing was done, because the device cannot %v. "+
				"The user should check that disk and folder. Reading, Ctrl-C and close still work.", err)
		}
	}
	e.publish(job, control.Event{Kind: control.KindStart})
	return nil
}

func (e *Executor) recordEnd(job *job, outcome protocol.Outcome) {
	if routine(job.Action) {
		return
	}
	elapsed := time.Since(job.began)
	line := job.line(audit.EventEnd)
	line.Outcome, line.Detail = outcome.Status, summary(outcome)
	line.DurationMs = float64(elapsed.Microseconds()) / 1000
	e.recordAnyway(line)

	end := control.Event{Kind: control.KindEnd, Outcome: line.Detail, Elapsed: elapsed}
	if outcome.Error != nil {
		end.Outcome, end.Problem = outcome.Error.Error(), true
	}
	e.publish(job, end)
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

func (e *Executor) publish(job *job, event control.Event) {
	if routine(job.Action) {
		return
	}
	event.Operation, event.Client, event.Action = strconv.FormatUint(job.serial, 10), job.Caller.Client, job.Action
	event.Session, event.Text = job.plan.Session, job.plan.Summary
	e.config.Events.Publish(event)
}
