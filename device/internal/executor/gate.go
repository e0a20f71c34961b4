package executor

import (
	"context"
	"time"

	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
)

// judge puts a planned effect to the gate. Queries pass, and so do the ways to
// stop something.
func (e *Executor) judge(ctx context.Context, job *job) error {
	if e.config.Gate == nil || !job.isEffect() {
		return nil
	}
	plan := job.plan
	if plan.Urgent {
		job.verdict.Decision = approval.Allowed
		return nil
	}
	if plan.Doomed != nil {
		return plan.Doomed
	}
	job.ticket, job.verdict = e.config.Gate.Admit(ctx, approval.Effect{
		Operation: job.Operation, Entry: job.entry, Session: plan.Session, Profile: plan.Profile, Text: plan.Summary, Unchanged: plan.Unchanged,
		Approved: func() { job.turn = e.lanes.join(plan.Lane) },
	})
	job.held = job.verdict.Decision == approval.Waiting
	return job.verdict.Err
}

func (e *Executor) reportHeld(job *job) {
	e.recordAnyway(job.line(audit.EventAsk))
	result, err := e.config.Gate.Held(job.ticket, job.Caller)
	job.report(protocol.Outcome{Status: protocol.StatusAwaitingApproval, Result: result, Error: protocol.AsError(err)})
}

// awaitOwner returns nil once the job has a turn in its lane. Whatever happens
// after that, it must take the turn, or the lane would stall.
func (e *Executor) awaitOwner(job *job) error {
	if !job.held {
		return nil
	}
	var approved bool
	if job.verdict, approved = e.config.Gate.Await(job.ticket); !approved {
		return job.verdict.Err
	}
	job.began, job.Deadline = time.Now(), time.Now().Add(protocol.DeviceTimeout)
	job.report(protocol.Outcome{Status: protocol.StatusPending})
	return nil
}

// confirm prepares a job in its turn, and then makes the last check before its effect.
func (e *Executor) confirm(ctx context.Context, job *job) error {
	if job.held {
		if err := e.replan(job); err != nil {
			return err
		}
	}
	if job.plan.Prepare != nil {
		if err := job.plan.Prepare(ctx); err != nil {
			return err
		}
	}
	if job.ticket == nil {
		return nil
	}
	job.verdict = e.config.Gate.Start(job.ticket)
	return job.verdict.Err
}

// replan gives an approved job a plan with its new deadline, and checks that it
// is still the one that the owner saw.
func (e *Executor) replan(job *job) (err error) {
	e.planning.Lock()
	defer e.planning.Unlock()
	seen := job.plan
	fresh, err := e.plan(job)
	if err != nil {
		return err
	}
	if seen.Unchanged != nil && !seen.Unchanged() || fresh.Summary != seen.Summary || fresh.Lane != seen.Lane || fresh.Profile != seen.Profile {
		fresh.Drop()
		job.verdict = e.config.Gate.Overtake(job.ticket)
		return job.verdict.Err
	}
	job.plan = fresh
	return nil
}
