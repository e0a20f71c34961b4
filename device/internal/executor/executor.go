// Package executor runs operations on the device, for remote and stdio callers
// alike. It checks that the action is on offer, has its handler plan it, puts
// effects through the approval gate, starts plans in admission order, and
// records each step for the owner.
package executor

import (
	"context"
	"errors"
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
	"github.com/holdfast/holdfast/protocol/stack"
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
func (e *Executor) Submit(ctx context.Context, submitted protocol.Operation, report func(protocol.Outcome)) {
	op := &operation{
		Call:  action.Call{Operation: submitted, Received: time.Now(), Deadline: time.Now().Add(protocol.DeviceTimeout), Lanes: &e.lanes},
		entry: e.config.Catalogue.Lookup(submitted.Action), serial: e.serial.Add(1), began: time.Now(), report: report,
	}
	if err := e.admit(ctx, op); err != nil {
		e.finish(op, protocol.Failure(err))
		return
	}
	if op.held {
		e.reportHeld(op)
	}
	e.inFlight.Add(1)
	e.running.Go(func() {
		stack.Grow()
		var outcome protocol.Outcome
		if err := e.awaitOwner(op); err != nil {
			outcome = protocol.Failure(err)
		} else {
			outcome = e.run(ctx, op)
		}
		e.inFlight.Add(-1)
		e.finish(op, outcome)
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

// operation is one call on its way through the executor.
type operation struct {
	action.Call
	entry  *protocol.Entry // nil for an unknown action
	serial uint64
	began  time.Time
	report func(protocol.Outcome)
	plan   action.Plan
	turn   *turn
	// inspected is the latest look at the target, if one was needed.
	inspected action.Inspection

	ticket  *approval.Ticket // nil if the gate has no say, or has refused
	verdict approval.Verdict
	held    bool
}

func (op *operation) isEffect() bool { return op.entry != nil && op.entry.Kind == protocol.Effect }

func (e *Executor) admit(ctx context.Context, op *operation) (err error) {
	e.planning.Lock()
	defer e.planning.Unlock()
	if op.plan, err = e.plan(op); err != nil {
		return err
	}
	if e.inFlight.Load() >= maxInFlight && !op.plan.Urgent {
		return protocol.Errorf(protocol.Capacity, "%d operations are already under way on this device. Try again when some have ended.", maxInFlight)
	}
	if err := e.judge(ctx, op); err != nil {
		return err
	}
	if !op.held {
		op.turn = e.lanes.join(op.plan.Lane, op.plan.Profile)
	}
	return nil
}

func (e *Executor) plan(op *operation) (plan action.Plan, err error) {
	defer e.recoverPanic(op, &err)
	handler := e.config.Handlers[op.Action]
	if op.entry == nil || handler == nil {
		return plan, protocol.Errorf(protocol.InvalidArgument, "this device has no action %.80q. The user can upgrade Holdfast on it.", op.Action)
	}
	if !slices.Contains(e.config.Capabilities(), op.entry.Capability) {
		return plan, protocol.Errorf(protocol.Forbidden, "this device's configuration does not allow %s (capability %q). Only the user can change that, in its config.json.",
			op.Action, op.entry.Capability)
	}
	return handler(op.Call)
}

func (e *Executor) run(ctx context.Context, op *operation) protocol.Outcome {
	var outcome protocol.Outcome
	err := func() (err error) {
		defer e.recoverPanic(op, &err)
		// A panic from here on may have had its effect, so it counts as done.
		outcome.Status = protocol.StatusDone
		wait, err := e.start(ctx, op)
		if err != nil {
			outcome.Status = protocol.StatusFailed
			return err
		}
		outcome.Result, err = wait(ctx)
		if errors.As(err, new(action.NotStarted)) {
			outcome.Status = protocol.StatusFailed
		}
		return err
	}()
	if size := outcome.Result.Size(); size > protocol.MaxResultBytes {
		outcome.Result = nil
		err = protocol.Errorf(protocol.Capacity, "the result is %d bytes, and the limit is %d. Ask for less at a time.", size, protocol.MaxResultBytes)
	}
	outcome.Error = protocol.AsError(err)
	return outcome
}

func (e *Executor) start(ctx context.Context, op *operation) (action.Wait, error) {
	op.turn.wait()
	defer op.turn.leave()
	if ctx.Err() != nil {
		return nil, protocol.Errorf(protocol.NotExecuted, "the call was cancelled, or the device was stopping, before the operation started.")
	}
	if err := e.confirm(ctx, op); err != nil {
		return nil, err
	}
	if err := e.recordStart(op); err != nil {
		return nil, err
	}
	if op.isEffect() && e.config.Gate != nil {
		defer e.config.Gate.Touch() // it may overtake a request that waits
	}
	return op.plan.Start(action.WithOrigin(ctx, op.origin()))
}

// recoverPanic turns a handler's panic into an error, so that it ends no shell.
func (e *Executor) recoverPanic(op *operation, err *error) {
	if cause := recover(); cause != nil {
		e.config.Log.Error("handler panicked", "action", op.Action, "cause", cause, "stack", string(debug.Stack()))
		*err = protocol.Errorf(protocol.Internal, "%s hit a fault in Holdfast. The device's console has the details.", op.Action)
	}
}

func (e *Executor) finish(op *operation, outcome protocol.Outcome) {
	if op.ticket != nil {
		e.config.Gate.Finish(op.ticket, outcome)
	}
	e.recordEnd(op, outcome)
	op.report(outcome)
}
