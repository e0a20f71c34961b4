package executor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// judge puts a planned effect to the gate. Queries pass, and so do the ways to
// stop something.
func (e *Executor) judge(ctx context.Context, op *operation) error {
	if e.config.Gate == nil || !op.isEffect() {
		return nil
	}
	plan := op.plan
	if plan.Urgent {
		op.verdict.Decision = approval.Allowed
		return nil
	}
	// An effect that needs no approval is not inspected, since that may take a
	// round trip to another process.
	overseen := e.config.Gate.Policy().For(plan.Profile) != owner.Off
	if overseen {
		if e.inspect(op); op.inspected.Err != nil {
			return op.inspected.Err
		}
	}
	version := op.inspected.Version
	op.ticket, op.verdict = e.config.Gate.Admit(ctx, approval.Effect{
		Operation: op.Operation, Entry: op.entry, Session: plan.Session, Profile: plan.Profile,
		Text: cmp.Or(op.inspected.Summary, plan.Text, plan.Summary), Facts: slices.Concat(plan.Facts, op.inspected.Facts),
		Compare:  func() approval.Change { return compare(plan, version) },
		Approved: func() { op.turn = e.lanes.join(plan.Lane, plan.Profile) },
	})
	op.held = op.verdict.Decision == approval.Waiting
	if op.verdict.Err != nil && !overseen {
		e.inspect(op) // for the audit log
	}
	return op.verdict.Err
}

// inspect looks at the target of an effect that has not joined its lane.
func (e *Executor) inspect(op *operation) {
	if op.plan.Inspect == nil {
		return
	}
	_, behind := e.lanes.Last(op.plan.Lane)
	if op.inspected = op.plan.Inspect(); behind {
		// What is ahead may open the session, or start a program that asks for a password.
		op.inspected = action.Inspection{Version: op.inspected.Version}
	}
}

// compare says whether a plan's target still has a version.
func compare(plan action.Plan, version string) approval.Change {
	if plan.Inspect == nil {
		return approval.Unchanged
	}
	switch now := plan.Inspect(); {
	case now.Unanswered && version != "": // without a version, its start would check nothing
		return approval.ChangeUnknown
	case now.Unanswered, now.Version != version:
		return approval.Changed
	}
	return approval.Unchanged
}

func (e *Executor) reportHeld(op *operation) {
	e.recordAnyway(op.line(audit.EventAsk))
	result, err := e.config.Gate.Held(op.ticket, op.Caller)
	op.report(protocol.Outcome{Status: protocol.StatusAwaitingApproval, Result: result, Error: protocol.AsError(err)})
}

// awaitOwner returns nil once the operation has a turn in its lane. Whatever happens
// after that, it must take the turn, or the lane would stall.
func (e *Executor) awaitOwner(op *operation) error {
	if !op.held {
		return nil
	}
	var approved bool
	if op.verdict, approved = e.config.Gate.Await(op.ticket); !approved {
		return op.verdict.Err
	}
	op.began, op.Deadline = time.Now(), time.Now().Add(protocol.DeviceTimeout)
	op.report(protocol.Outcome{Status: protocol.StatusPending})
	return nil
}

// confirm prepares an operation in its turn, and then makes the last check before its effect.
func (e *Executor) confirm(ctx context.Context, op *operation) error {
	if op.held {
		if err := e.replan(op); err != nil {
			return err
		}
	}
	if op.plan.Prepare != nil {
		if err := op.plan.Prepare(ctx); err != nil {
			return err
		}
	}
	if plan := op.plan; op.isEffect() && plan.Audit == "" && plan.Inspect != nil && !plan.Urgent {
		op.inspected = plan.Inspect()
	}
	if op.ticket == nil {
		return nil
	}
	op.verdict = e.config.Gate.Start(op.ticket)
	return op.verdict.Err
}

// replan gives an approved operation a plan with its new deadline, and checks that it
// is still the one that the owner saw.
func (e *Executor) replan(op *operation) (err error) {
	e.planning.Lock()
	defer e.planning.Unlock()
	seen := op.plan
	op.ApprovedVersion, op.Lanes = op.inspected.Version, nil // nothing is ahead any more
	fresh, err := e.plan(op)
	if err != nil {
		return err
	}
	if compare(seen, op.ApprovedVersion) == approval.Changed || fresh.Summary != seen.Summary || !slices.Equal(fresh.Facts, seen.Facts) || fresh.Lane != seen.Lane || fresh.Profile != seen.Profile {
		op.verdict = e.config.Gate.Overtake(op.ticket)
		return op.verdict.Err
	}
	op.plan = fresh
	return nil
}
