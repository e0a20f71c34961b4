package terminal

import (
	"cmp"
	"context"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// place is where a call will act, as far as that is known when it is planned.
// The session may not exist yet, since the call that opens it may only be
// queued, so each start looks it up again.
type place struct {
	call action.Call
	// word is the id or name that the call gave or implied.
	word string
	// label is the session's name or, if it has none, its id. Every way to
	// address a session gives the same one, so it also names the lane.
	label string
	// profile is the one that the session will have. The owner's policy may go
	// by it, so a start that finds another does nothing.
	profile string

	session *sessions.Session // nil if there is none yet
	state   sessions.State
	inputs  uint64
	// behind means that an earlier plan in the lane has not started.
	behind bool
	// missing is set if there is no such session, and no earlier plan could open it.
	missing error
	// logged, once a job has started, is closed when its log is complete.
	logged <-chan struct{}
}

func (s *Service) locate(call action.Call, word string) *place {
	p := &place{call: call, word: word, label: word}
	// Locked first, or a queued open could start unseen between the two lookups.
	s.mu.Lock()
	defer s.mu.Unlock()
	session, err := s.manager.Get(word)
	if err == nil {
		info := session.Info()
		p.session, p.state, p.inputs = session, info.State, session.InputCount()
		p.label, p.profile = cmp.Or(info.Name, info.ID), info.Profile
	}
	if earlier := s.queued[p.label]; earlier == nil {
		p.missing = refusal(err, call.Caller)
	} else {
		p.behind = true
		if p.session == nil || word == p.label {
			p.profile = earlier.profile
		}
	}
	return p
}

// plan makes the plan of a call that start carries out.
func (s *Service) plan(p *place, summary string, start func(context.Context) (action.Wait, error)) action.Plan {
	plan := action.Plan{Session: p.label, Profile: p.profile, Summary: summary, Release: func() { s.dequeue(p) }}
	plan.Unchanged = func() bool {
		now, _ := s.manager.Get(p.word)
		return now == p.session && (now == nil || now.InputCount() == p.inputs && exited(now) == (p.state == sessions.StateExited))
	}
	plan.Start = func(ctx context.Context) (action.Wait, error) {
		defer s.dequeue(p)
		wait, err := start(ctx)
		return wait, refusal(err, p.call.Caller)
	}
	if p.label != "" {
		plan.Lane = "terminal " + p.label
		s.mu.Lock()
		defer s.mu.Unlock()
		s.queued[p.label] = p
	}
	return plan
}

func (s *Service) dequeue(p *place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queued[p.label] == p {
		delete(s.queued, p.label)
	}
}

// planView plans an operation whose result is a view. Its start and its wait
// both end by the call's deadline.
func (s *Service) planView(p *place, summary string, start func(context.Context) (*sessions.Operation, error)) action.Plan {
	return s.plan(p, summary, func(ctx context.Context) (action.Wait, error) {
		deadline := p.call.Deadline
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		operation, err := start(ctx)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context) (*protocol.Result, error) {
			ctx, cancel := context.WithDeadline(ctx, deadline)
			defer cancel()
			view := operation.Wait(ctx)
			if finished(view) {
				awaitLog(ctx, p.logged)
			}
			return viewResult(view, p.call)
		}, nil
	})
}

// planOn plans an operation on a session that must exist by the time it starts.
func (s *Service) planOn(p *place, summary string, start func(*sessions.Session) (*sessions.Operation, error)) action.Plan {
	plan := s.planView(p, summary, func(context.Context) (*sessions.Operation, error) {
		session, err := s.manager.Get(p.word)
		if err != nil {
			return nil, err
		}
		return start(session)
	})
	plan.Doomed = p.missing
	return plan
}

// expect refuses to type into a shell other than the one that was planned for.
func (p *place) expect(profile string) error {
	if profile != p.profile {
		return protocol.Errorf(protocol.SessionBusy,
			"session %.64q was opened or closed while this call waited its turn, so nothing was typed. Send it again.", p.word)
	}
	return nil
}

func exited(session *sessions.Session) bool { return session.Info().State == sessions.StateExited }
