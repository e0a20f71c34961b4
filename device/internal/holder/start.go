package holder

import (
	"context"
	"errors"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// Start implements Shells. Every failure is a refusal.
func (h *Holder) Start(ctx context.Context, request Request) (Started, Wait, error) {
	ctx, cancel := context.WithDeadline(ctx, request.Deadline)
	defer cancel()
	entry, wait, err := h.start(ctx, request)
	if err != nil {
		refusal := refusalOf(err)
		if refusal.Others = h.others(request.Caller); h.newsHeldFor(request.Caller) == 0 {
			return Started{Refusal: refusal}, nil, nil
		}
		wait = func(context.Context) (Reply, error) { return Reply{Refusal: refusal}, nil } // held below
	}
	return Started{Session: entry}, func(ctx context.Context) (Reply, error) {
		defer h.holdNews(ctx, request.Caller) // even past the deadline
		ctx, cancel := context.WithDeadline(ctx, request.Deadline)
		defer cancel()
		reply, err := wait(ctx)
		if err == nil && reply.Refusal == nil && !errors.Is(ctx.Err(), context.Canceled) {
			reply.Others = h.others(request.Caller)
		}
		return reply, err
	}, nil
}

func (h *Holder) start(ctx context.Context, request Request) (Entry, Wait, error) {
	if request.Expect.Version != "" && h.inspect(request).Version != request.Expect.Version {
		return Entry{}, nil, refuse(protocol.ApprovalCancelled, "its session had other input or moved on just as it was approved, so nothing ran. "+
			"If it is still wanted, send it again as a new operation")
	}
	if request.Action == protocol.TerminalRead && len(request.Args.SessionIDs) > 0 {
		wait, err := h.startFirst(request)
		return Entry{}, wait, err
	}
	if job, isJob := h.jobNamed(request); isJob {
		wait, err := h.startOnJob(job, request)
		return Entry{}, wait, err
	}
	var place Entry
	var session *sessions.Session
	if request.Action != protocol.TerminalRun {
		place, session = h.target(request)
	}
	switch {
	case request.Action == protocol.TerminalRun, request.Action == protocol.TerminalOpen:
	case place.ID == "":
		return Entry{}, nil, h.unknownSessionOrJob(request.Word())
	case request.Action == protocol.TerminalForget:
		return Entry{}, forgotten(place.ID), h.forget(place, session, request.Caller)
	case session == nil:
		wait, err := h.startOnGone(place, request)
		return Entry{}, wait, err
	}
	start := func() (operation *sessions.Operation, err error) {
		switch request.Action {
		case protocol.TerminalRun:
			operation, place, err = h.run(ctx, request)
			return operation, err
		case protocol.TerminalOpen:
			return h.withRoom(ctx, func() (*sessions.Operation, error) {
				return h.manager.StartOpen(ctx, request.Expect.Profile, request.Args.openOptions())
			})
		}
		operation, err = h.startOn(session, place, request)
		return operation, h.tellIfEnded(err, place.ID, request)
	}
	operation, logged, err := h.startLogged(request.Args.Job, func() (*sessions.Operation, error) { return h.begin(request, session, start) })
	if err != nil {
		return Entry{}, nil, err
	}
	entry, wasLive, done := h.noteStart(operation, place, request)
	return entry, func(ctx context.Context) (Reply, error) {
		defer done()
		defer h.attention.attend(operation.Session())()
		view := operation.Wait(ctx)
		if isFinished(view.State) {
			awaitLog(ctx, logged)
		}
		if request.Action == protocol.TerminalRun && operation.Undelivered() {
			// The shell had been killed, and that had not been noticed yet.
			return Reply{Refusal: refusalOf(h.tellIfEnded(errEnded(entry.ID), entry.ID, request))}, nil
		}
		reply := replyOf(view, entry)
		if !errors.Is(ctx.Err(), context.Canceled) { // or nobody will read it
			h.noteReply(&reply, request, wasLive)
		}
		return reply, nil
	}, nil
}

// target returns what a request means, and the session if its output is still kept.
func (h *Holder) target(request Request) (Entry, *sessions.Session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	entry := h.directory.Target(request.Caller, request.Action, request.Args, request.Expect.Profile)
	if r := h.kept[entry.ID]; r != nil {
		return entry, r.session
	}
	return entry, nil
}

func (h *Holder) startOn(session *sessions.Session, entry Entry, request Request) (*sessions.Operation, error) {
	args := request.Args
	switch request.Action {
	case protocol.TerminalInput:
		if err := h.checkInput(entry, request); err != nil && !args.OnlyInterrupts() {
			return nil, err
		}
		return session.StartInput(args.input(), args.wait())
	case protocol.TerminalRead:
		options := sessions.ReadOptions{Cursor: args.Cursor, Format: args.Format, Grep: args.Grep, Context: args.Context, After: h.latestInput(entry.ID, request.Caller)}
		return session.StartRead(options, args.wait())
	case protocol.TerminalResize:
		return session.StartResize(args.Cols, args.Rows)
	case protocol.TerminalClose:
		h.noteClosing(entry.ID, endClosed)
		return session.StartClose(), nil
	}
	return nil, refuse(protocol.InvalidArgument, "there is no terminal action %.80q", request.Action)
}

// checkInput holds typing to the same rule as a run, since it may be a command.
func (h *Holder) checkInput(entry Entry, request Request) error {
	if err := request.checkProfile(entry.Profile); err != nil || request.Args.OnlyInterrupts() {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.checkMoveLocked(request, entry.Slot); err != nil {
		return err
	}
	if r := h.recordOfLocked(entry.ID); r != nil {
		if state := h.refreshLocked(r); state != sessions.StateExited {
			return h.checkLiveLocked(r, state, request)
		}
	}
	return nil
}

// startOnGone serves a session of which only the record is left.
func (h *Holder) startOnGone(entry Entry, request Request) (Wait, error) {
	if request.Action != protocol.TerminalRead && request.Action != protocol.TerminalClose {
		return nil, h.tellIfEnded(errEnded(entry.ID), entry.ID, request)
	}
	return func(context.Context) (Reply, error) {
		reply := replyOf(sessions.View{SessionID: entry.ID, State: sessions.StateExited}, entry)
		h.noteReply(&reply, request, false)
		reply.Notes = append(reply.Notes, sessions.Note{Fact: "Its output is no longer kept."})
		return reply, nil
	}, nil
}

func replyOf(view sessions.View, entry Entry) Reply {
	view.Hint = ""
	return Reply{View: view, Notes: view.Notes(), Name: entry.Name}
}

// forget drops a session. Its record stays for as long as another caller has
// yet to be told of its end.
func (h *Holder) forget(entry Entry, session *sessions.Session, caller CallerID) error {
	if session != nil {
		if err := h.manager.Forget(entry.ID); err != nil {
			return err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.recordOfLocked(entry.ID)
	h.releaseLocked(entry.ID)
	h.removeLocked(entry.ID)
	if r == nil {
		return nil
	}
	delete(r.Callers, caller)
	r.Command, r.EndTold, r.Forgotten = "", true, true
	if r.owesNews() {
		h.store.save(r, false)
	} else {
		h.dropLocked(r)
	}
	return nil
}

func forgotten(id string) Wait {
	return func(context.Context) (Reply, error) { return Reply{View: sessions.View{SessionID: id}}, nil }
}
