package terminal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// plan turns a call into a request, asking the holder only about a cwd in a root. The
// holder looks the session up again at the start, and refuses if it is not as
// expected.
func (s *Service) plan(call action.Call, args holder.Args) (action.Plan, error) {
	caller := s.callerID(call.Caller)
	target := s.locate(call, caller, args)
	request := holder.Request{Action: call.Action, Args: args, Caller: caller, Received: call.Received, Deadline: call.Deadline}
	request.Expect = holder.Expect{Profile: target.Profile, Version: call.ApprovedVersion}
	if folder, err := s.hostFolder(args.Cwd, target.Profile); folder != args.Cwd && !s.isRemote(request) {
		if err != nil {
			return action.Plan{}, err
		}
		args.Cwd, request.Args.Cwd = folder, folder
	}
	plan := action.Plan{
		Lane: lane(target), Session: target.Label(), Profile: target.Profile, Summary: summary(call.Action, args),
		Urgent:  call.Action == protocol.TerminalClose || call.Action == protocol.TerminalInput && args.OnlyInterrupts(),
		Inspect: func() action.Inspection { return s.inspect(call, request) },
		Start:   func(ctx context.Context) (action.Wait, error) { return s.start(ctx, call, request) },
	}
	job, isJob := strings.CutPrefix(args.SessionID, holder.JobPrefix)
	switch {
	case call.Action == protocol.TerminalOpen:
		plan.Summary, plan.Text, plan.Facts = target.Profile, target.Profile, factsOf(args)
		plan.Audit, plan.Entered = target.Profile, args.Cwd
	case call.Action == protocol.TerminalRun:
		plan.Audit, plan.Entered = args.Command, args.Cwd
		plan.Text, plan.Facts = args.Command, factsOf(args)
	case call.Action == protocol.TerminalRead && len(args.SessionIDs) > 0:
		plan.Prepare = s.afterQueued(call, caller, args.SessionIDs)
	case call.Action == protocol.TerminalRead && args.SessionID == "":
		return plan, protocol.Errorf(protocol.InvalidArgument, "read needs sessionId or sessionIds.")
	case call.Action == protocol.TerminalInput:
		plan.Console = typedForConsole(args, holder.Inspection{})
	case call.Action == protocol.TerminalResize:
		plan.Audit = plan.Summary
	case call.Action == protocol.TerminalForget && isJob && target.ID == "":
		plan.Summary = "delete the log of job " + strings.ToLower(job)
		plan.Audit = plan.Summary
	}
	return plan, nil
}

// locate says which session a call means, and the profile that it will have by
// the call's turn. The session need not exist yet: the call that opens it may be
// this one, or may wait ahead of it in the lane.
func (s *Service) locate(call action.Call, caller holder.CallerID, args holder.Args) holder.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	word := cmp.Or(args.SessionID, args.Name)
	// A start adds its session to the directory, under the lock, before it leaves
	// the lane. So a session that is being opened is found in one or the other.
	target := s.directory.Target(caller, call.Action, args, s.defaultProfile)
	if own := holder.Own(caller, word); call.Action != protocol.TerminalOpen && word != target.ID && target.Owner == "" {
		if _, opening := call.Ahead(lane(own)); opening {
			target = own
		}
	}
	if ahead, waits := call.Ahead(lane(target)); waits && word != target.ID {
		target.Profile = ahead
	}
	switch {
	case call.Action == protocol.TerminalOpen:
		target.Profile = cmp.Or(args.Profile, s.defaultProfile)
	case call.Action == protocol.TerminalRun && word == "":
		target.Profile = target.Name
	case call.Action == protocol.TerminalRun && args.SessionID == "":
		target.Profile = cmp.Or(args.Profile, target.Profile, s.defaultProfile)
	}
	return target
}

// afterQueued makes a read of several sessions wait for the calls that were
// admitted to them before it. It has no lane of its own.
func (s *Service) afterQueued(call action.Call, caller holder.CallerID, words []string) func(context.Context) error {
	var ahead []<-chan struct{}
	for _, word := range words {
		if call.Lanes != nil {
			ahead = append(ahead, call.Lanes.Started(lane(s.locate(call, caller, holder.Args{SessionID: word}))))
		}
	}
	return func(context.Context) error {
		for _, started := range ahead {
			<-started
		}
		return nil
	}
}

// callerID tells callers apart, in a way that holds across restarts.
func (s *Service) callerID(caller protocol.Caller) holder.CallerID {
	if !caller.Remote && s.config.Seat != nil {
		return s.config.Seat.CallerID(caller.Client, caller.Conversation)
	}
	return holder.NewCallerID(caller.Grant, caller.Conversation)
}

// linuxFolders are the top folders of a WSL distribution that a root may be named after.
var linuxFolders = []string{"bin", "boot", "dev", "etc", "home", "lib", "media", "mnt", "opt", "proc", "root", "run", "srv", "tmp", "usr", "var"}

// hostFolder lets a cwd be written as the file tools write it.
func (s *Service) hostFolder(cwd, profile string) (string, error) {
	if cwd == "" || s.config.HostFolder == nil {
		return cwd, nil
	}
	s.mu.Lock()
	inWSL := s.profiles[profile].WSL != nil
	s.mu.Unlock()
	// From here there is no seeing whether a distribution has such a folder itself.
	if first, _, _ := strings.Cut(strings.TrimPrefix(cwd, "/"), "/"); inWSL && slices.Contains(linuxFolders, first) {
		return cwd, nil
	}
	return s.config.HostFolder(cwd)
}

// isRemote reports whether a request goes to a shell on another machine, where
// this one's roots mean nothing.
func (s *Service) isRemote(request holder.Request) bool {
	s.mu.Lock()
	profile := s.profiles[request.Expect.Profile]
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), lookTimeout)
	defer cancel()
	seen, _ := s.shells.Inspect(ctx, request) // a holder that does not answer will not start it either
	return profile.IsRemote() || seen.Remote
}

// lane is the same for every way to address a session.
func lane(target holder.Entry) string {
	if target.Label() == "" {
		return ""
	}
	return "terminal " + string(target.Slot)
}

func (s *Service) start(ctx context.Context, call action.Call, request holder.Request) (action.Wait, error) {
	request.Origin = action.OriginOf(ctx)
	started, wait, err := s.shells.Start(ctx, request)
	if err != nil {
		return nil, err
	}
	if started.Refusal != nil {
		return nil, wordRefusal(started.Refusal, call.Caller)
	}
	if started.Session.ID != "" {
		s.mu.Lock()
		known := s.directory.Has(started.Session.ID)
		s.directory.Add(started.Session)
		s.mu.Unlock()
		if !known || request.Args.Job != "" {
			s.namesChanged() // the relay must hear of it before the result, and the holder's event may be late
		}
	}
	return func(ctx context.Context) (*protocol.Result, error) {
		reply, err := wait(ctx)
		switch {
		case err != nil:
			return nil, err
		case reply.Refusal != nil:
			return nil, action.NotStarted{Err: wordRefusal(reply.Refusal, call.Caller)}
		case call.Action == protocol.TerminalForget:
			return forgottenResult(reply)
		}
		s.offerDashboard(reply.Notes, call.Caller)
		return viewResult(reply, call, request.Args, s.hints.of(request.Caller))
	}, nil
}

func (s *Service) inspect(call action.Call, request holder.Request) action.Inspection {
	ctx, cancel := context.WithTimeout(context.Background(), lookTimeout)
	defer cancel()
	seen, err := s.shells.Inspect(ctx, request)
	if err != nil {
		return action.Inspection{Err: err, Unanswered: true}
	}
	if seen.Refusal != nil {
		err = wordRefusal(seen.Refusal, call.Caller)
	}
	inspection := action.Inspection{Version: seen.Version, Audit: seen.Command, Facts: observedFacts(seen), Err: err}
	if call.Action == protocol.TerminalInput {
		inspection.Console = typedForConsole(request.Args, seen)
		if seen.State == sessions.StateSecret {
			inspection.Summary = typedForApproval(request.Args)
		}
	}
	return inspection
}

func (s *Service) list(call action.Call) (action.Plan, error) {
	return action.Query("", func(ctx context.Context) (*protocol.Result, error) {
		listing, err := s.shells.List(ctx, s.callerID(call.Caller))
		if err != nil {
			return nil, err
		}
		return listResult(listing)
	}), nil
}

// summary is what the owner is shown of a call.
func summary(name string, args holder.Args) string {
	switch name {
	case protocol.TerminalRun:
		return args.Command
	case protocol.TerminalInput:
		return inputSummary(args)
	case protocol.TerminalRead:
		text := string(cmp.Or(args.Format, sessions.FormatText))
		if args.Cursor != nil {
			text += fmt.Sprintf(" from %d", *args.Cursor)
		}
		if args.Grep != "" {
			text += ", searched"
		}
		if len(args.SessionIDs) > 0 {
			text += fmt.Sprintf(", of the first of %d sessions to stop", len(args.SessionIDs))
		}
		return text
	case protocol.TerminalResize:
		return fmt.Sprintf("%d by %d", args.Cols, args.Rows)
	case protocol.TerminalClose:
		return "end it and its processes"
	case protocol.TerminalForget:
		return "drop its output"
	}
	return ""
}

func inputSummary(args holder.Args) string {
	var parts []string
	if args.Data != "" {
		parts = append(parts, strconv.Quote(args.Data))
	}
	for _, key := range args.Keys {
		parts = append(parts, "<"+key+">")
	}
	return strings.Join(parts, " ")
}
