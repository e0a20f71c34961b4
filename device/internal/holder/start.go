package holder

import (
	"cmp"
	"context"
	"fmt"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// Start implements Shells. Every failure is a refusal.
func (h *Holder) Start(ctx context.Context, request Request) (Started, Wait, error) {
	ctx, cancel := context.WithDeadline(ctx, request.Deadline)
	defer cancel()
	entry, wait, err := h.start(ctx, request)
	if err != nil {
		return Started{Refusal: refusalOf(err)}, nil, nil
	}
	return Started{Session: entry}, func(ctx context.Context) (Reply, error) {
		ctx, cancel := context.WithDeadline(ctx, request.Deadline)
		defer cancel()
		return wait(ctx)
	}, nil
}

func (h *Holder) start(ctx context.Context, request Request) (Entry, Wait, error) {
	if request.Expect.Version != "" && h.inspect(request).Version != request.Expect.Version {
		return Entry{}, nil, refuse(protocol.ApprovalCancelled, "its session had other input or moved on just as it was approved, so nothing ran. "+
			"If it is still wanted, send it again as a new operation")
	}
	if job, isJob := h.jobNamed(request); isJob {
		wait, err := h.startOnJob(job, request)
		return Entry{}, wait, err
	}
	if request.Action == protocol.TerminalForget {
		wait, err := h.forget(request)
		return Entry{}, wait, err
	}
	operation, logged, err := h.startLogged(request.Args.Job, func() (*sessions.Operation, error) { return h.startOperation(ctx, request) })
	if err != nil {
		return Entry{}, nil, err
	}
	return h.add(operation.Session()), func(ctx context.Context) (Reply, error) {
		view := operation.Wait(ctx)
		if view.State == sessions.StateIdle || view.State == sessions.StateExited {
			awaitLog(ctx, logged)
		}
		view.Hint = ""
		return Reply{View: view, Notes: view.Notes()}, nil
	}, nil
}

func (h *Holder) startOperation(ctx context.Context, request Request) (*sessions.Operation, error) {
	args := request.Args
	switch {
	case request.Action == protocol.TerminalOpen:
		return h.manager.StartOpen(ctx, request.Expect.Profile, args.openOptions())
	case request.opens():
		return h.runByName(ctx, request)
	}
	session, err := h.manager.Get(args.SessionID)
	if err != nil {
		return nil, err
	}
	switch request.Action {
	case protocol.TerminalRun:
		if err := request.checkProfile(session); err != nil {
			return nil, err
		}
		return session.StartRunIn(args.Cwd, args.Command, args.wait())
	case protocol.TerminalInput:
		if err := request.checkProfile(session); err != nil && !args.OnlyInterrupts() {
			return nil, err
		}
		return session.StartInput(args.input(), args.wait())
	case protocol.TerminalRead:
		return session.StartRead(sessions.ReadOptions{Cursor: args.Cursor, Format: args.Format}, args.wait())
	case protocol.TerminalResize:
		return session.StartResize(args.Cols, args.Rows)
	case protocol.TerminalClose:
		return session.StartClose(), nil
	}
	return nil, refuse(protocol.InvalidArgument, "there is no terminal action %.80q", request.Action)
}

// runByName reuses the live session that has the name, or opens one.
func (h *Holder) runByName(ctx context.Context, request Request) (*sessions.Operation, error) {
	args := request.Args
	args.Name = request.Word()
	if session, err := h.manager.Get(args.Name); err == nil && session.Info().State != sessions.StateExited {
		if err := request.checkProfile(session); err != nil {
			return nil, err
		}
	}
	return h.manager.StartRun(ctx, args.Command, sessions.RunOptions{Profile: request.Expect.Profile, OpenOptions: args.openOptions()}, args.wait())
}

func (h *Holder) forget(request Request) (Wait, error) {
	session, err := h.manager.Get(request.Args.SessionID)
	if err != nil {
		return nil, err
	}
	if err := h.manager.Forget(session.ID()); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.removeLocked(session.ID())
	return forgotten(session.ID()), nil
}

func forgotten(id string) Wait {
	return func(context.Context) (Reply, error) { return Reply{View: sessions.View{SessionID: id}}, nil }
}

// Inspect implements Shells.
func (h *Holder) Inspect(_ context.Context, request Request) (Inspection, error) {
	return h.inspect(request), nil
}

func (h *Holder) inspect(request Request) Inspection {
	inspection := Inspection{Version: "none"}
	session, err := h.manager.Get(request.Word())
	if err != nil {
		if _, isJob := h.jobNamed(request); !isJob && !request.opens() {
			inspection.Refusal = refusalOf(err)
		}
		return inspection
	}
	info := session.Info()
	state := info.State
	if inspection.Cwd = info.Cwd; state != sessions.StateIdle && state != sessions.StateExited {
		inspection.Running = info.Command
	}
	inspection.Version = fmt.Sprint(session.ID(), " ", session.InputCount(), " ", state == sessions.StateExited)
	if request.Action == protocol.TerminalInput {
		// An answer whose program has ended would be run by the shell.
		inspection.Version += fmt.Sprint(" ", state == sessions.StateIdle)
		inspection.State = state
		inspection.Command = session.CommandText(request.Args.input())
	}
	return inspection
}

// Word returns the id or name by which the request means its session.
func (r Request) Word() string {
	if r.Action == protocol.TerminalRun {
		return cmp.Or(r.Args.SessionID, r.Args.Name, r.Expect.Profile)
	}
	return cmp.Or(r.Args.SessionID, r.Args.Name)
}

// opens reports whether the request opens its session if there is none.
func (r Request) opens() bool {
	return r.Action == protocol.TerminalOpen || r.Action == protocol.TerminalRun && r.Args.SessionID == ""
}

// checkProfile refuses to type into another kind of shell than was asked or planned for.
func (r Request) checkProfile(session *sessions.Session) error {
	switch profile := session.Info().Profile; {
	case r.Args.Profile != "" && r.Args.Profile != profile:
		return refuse(protocol.InvalidArgument, "session %.64q is a %s shell, not %.64q. Use another session, or leave out profile", r.Word(), profile, r.Args.Profile)
	case r.Expect.Profile != profile:
		return refuse(protocol.SessionBusy, "session %.64q was opened or closed while this call waited its turn, so nothing was typed. Send it again", r.Word())
	}
	return nil
}
