// Package executor runs operations on the device, for remote and stdio callers
// alike. It checks that the action is on offer, has its handler plan it, puts
// effects through the approval gate, starts plans in admission order, and
// records each step for the owner.
package executor

import (
	"context"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/protocol"
)

// maxInFlight bounds the operations under way, and so their memory.
const maxInFlight = 1024

// Config is what an Executor needs.
type Config struct {
	Catalogue protocol.Catalogue
	// Handlers has one for each entry that can be on offer.
	Handlers map[string]action.Handler
	// Capabilities gives what is on offer now. It is asked on every call, since
	// clients cache tool lists.
	Capabilities func() []protocol.Capability
	// Without a Gate every effect may run, and without Audit none is logged.
	Gate   *approval.Gate
	Audit  *audit.Log
	Events *control.Feed
	Log    *slog.Logger
}

// Executor is safe for concurrent use.
type Executor struct {
	config   Config
	running  sync.WaitGroup
	inFlight atomic.Int64
	serial   atomic.Uint64

	planning sync.Mutex // held from planning until the plan has its place in its lane, or is held
	lanes    lanes
}

// New returns an Executor.
func New(config Config) *Executor { return &Executor{config: config} }

// Submit takes an operation's place in order and returns at once. report is
// then called, on any goroutine, with its outcome. If ctx ends before the
// operation starts it never does; later, its wait is cut short.
//
// An effect that is held for the owner is first reported as awaiting_approval,
// before Submit returns, and as pending if it is then approved.
func (e *Executor) Submit(ctx context.Context, operation protocol.Operation, report func(protocol.Outcome)) {
	job := &job{
		Call:  action.Call{Operation: operation, Deadline: time.Now().Add(protocol.DeviceTimeout)},
		entry: e.config.Catalogue.Lookup(operation.Action), serial: e.serial.Add(1), began: time.Now(), report: report,
	}
	if err := e.admit(ctx, job); err != nil {
		e.finish(job, protocol.Failure(err))
		return
	}
	if job.held {
		e.reportHeld(job)
	}
	e.inFlight.Add(1)
	e.running.Go(func() {
		var outcome protocol.Outcome
		if err := e.awaitOwner(job); err != nil {
			outcome = protocol.Failure(err)
		} else {
			outcome = e.run(ctx, job)
		}
		e.inFlight.Add(-1)
		e.finish(job, outcome)
	})
}

// Repeatable reports whether an action may run without being journalled.
func (e *Executor) Repeatable(name string) bool {
	entry := e.config.Catalogue.Lookup(name)
	return entry == nil || entry.Kind == protocol.Query || entry.Annotations.Idempotent
}

// Between runs change while no call is being planned, so that none is planned
// under one configuration and judged under another.
func (e *Executor) Between(change func()) {
	e.planning.Lock()
	defer e.planning.Unlock()
	change()
}

// Wait returns when no operation is under way.
func (e *Executor) Wait() { e.running.Wait() }

// job is one operation on its way through the executor.
type job struct {
	action.Call
	entry  *protocol.Entry // nil for an unknown action
	serial uint64
	began  time.Time
	report func(protocol.Outcome)
	plan   action.Plan
	turn   turn

	ticket  *approval.Ticket // nil if the gate has no say, or has refused
	verdict approval.Verdict
	held    bool
}

func (j *job) isEffect() bool { return j.entry != nil && j.entry.Kind == protocol.Effect }

func (e *Executor) admit(ctx context.Context, job *job) (err error) {
	e.planning.Lock()
	defer e.planning.Unlock()
	if job.plan, err = e.plan(job); err != nil {
		return err
	}
	if e.inFlight.Load() >= maxInFlight && !job.plan.Urgent {
		return protocol.Errorf(protocol.Capacity, "%d operations are already under way on this device. Try again when some have ended.", maxInFlight)
	}
	if err := e.judge(ctx, job); err != nil {
		return err
	}
	if job.held {
		job.plan.Drop()
	} else {
		job.turn = e.lanes.join(job.plan.Lane)
	}
	return nil
}

func (e *Executor) plan(job *job) (plan action.Plan, err error) {
	defer e.contain(job, &err)
	handler := e.config.Handlers[job.Action]
	if job.entry == nil || handler == nil {
		return plan, protocol.Errorf(protocol.InvalidArgument, "this device has no action %.80q. The user can upgrade Holdfast on it.", job.Action)
	}
	if !slices.Contains(e.config.Capabilities(), job.entry.Capability) {
		return plan, protocol.Errorf(protocol.Forbidden, "this device's configuration does not allow %s (capability %q). Only the user can change that, in its config.json.",
			job.Action, job.entry.Capability)
	}
	return handler(job.Call)
}

func (e *Executor) run(ctx context.Context, job *job) protocol.Outcome {
	var outcome protocol.Outcome
	err := func() (err error) {
		defer e.contain(job, &err)
		// A panic from here on may have had its effect, so it counts as done.
		outcome.Status = protocol.StatusDone
		wait, err := e.start(ctx, job)
		if err != nil {
			outcome.Status = protocol.StatusFailed
			return err
		}
		outcome.Result, err = wait(ctx)
		return err
	}()
	if size := outcome.Result.Size(); size > protocol.MaxResultBytes {
		outcome.Result = nil
		err = protocol.Errorf(protocol.Capacity, "the result is %d bytes, and the limit is %d. Ask for less at a time.", size, protocol.MaxResultBytes)
	}
	outcome.Error = protocol.AsError(err)
	return outcome
}

func (e *Executor) start(ctx context.Context, job *job) (action.Wait, error) {
	job.turn.wait()
	defer job.turn.leave()
	if ctx.Err() != nil {
		return nil, protocol.Errorf(protocol.NotExecuted, "the call was cancelled, or the device was stopping, before the operation started.")
	}
	if err := e.confirm(ctx, job); err != nil {
		return nil, err
	}
	if err := e.recordStart(job); err != nil {
		return nil, err
	}
	if job.isEffect() && e.config.Gate != nil {
		defer e.config.Gate.Touch() // it may overtake a request that waits
	}
	return job.plan.Start(ctx)
}

// contain turns a handler's panic into an error, so that it ends no shell.
func (e *Executor) contain(job *job, err *error) {
	if cause := recover(); cause != nil {
		e.config.Log.Error("handler panicked", "action", job.Action, "cause", cause, "stack", string(debug.Stack()))
		*err = protocol.Errorf(protocol.Internal, "%s hit a fault in Holdfast. The device's console has the details.", job.Action)
	}
}

func (e *Executor) finish(job *job, outcome protocol.Outcome) {
	job.plan.Drop()
	if job.ticket != nil {
		e.config.Gate.Finish(job.ticket, summary(outcome))
	}
	e.recordEnd(job, outcome)
	job.report(outcome)
}
