package terminal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

type waitArgs struct {
	WaitMs   *int64 `json:"waitMs"`
	WaitFor  string `json:"waitFor"`
	MaxBytes int    `json:"maxBytes"`
}

func (a waitArgs) wait() sessions.Wait {
	wait := sessions.Wait{For: a.WaitFor, MaxBytes: a.MaxBytes}
	switch {
	case a.WaitMs == nil:
	case *a.WaitMs <= 0:
		wait.Timeout = sessions.NoWait
	default:
		wait.Timeout = time.Duration(min(*a.WaitMs, protocol.DeviceTimeout.Milliseconds())) * time.Millisecond
	}
	return wait
}

type openArgs struct {
	Profile string `json:"profile"`
	Cwd     string `json:"cwd"`
	Name    string `json:"name"`
	Cols    int    `json:"cols"`
	Rows    int    `json:"rows"`
}

func (a openArgs) options() sessions.OpenOptions {
	return sessions.OpenOptions{Name: a.Name, Cwd: a.Cwd, Cols: a.Cols, Rows: a.Rows}
}

// in begins a summary with the folder that is entered first, if any.
func (a openArgs) in(text string) string {
	if a.Cwd == "" {
		return text
	}
	return "(in " + a.Cwd + ") " + text
}

func (s *Service) defaultProfile() string {
	_, name := s.manager.Profiles()
	return name
}

func (s *Service) open(call action.Call, args openArgs) (action.Plan, error) {
	p := s.locate(call, args.Name)
	profile := cmp.Or(args.Profile, s.defaultProfile())
	p.profile = profile
	plan := s.planView(p, args.in(profile), func(ctx context.Context) (*sessions.Operation, error) {
		return s.manager.StartOpen(ctx, profile, args.options())
	})
	plan.Audit = plan.Summary
	return plan, nil
}

type runArgs struct {
	Command string `json:"command"`
	Job     string `json:"job"`
	Target
	openArgs
	waitArgs
}

func (s *Service) run(call action.Call, args runArgs) (action.Plan, error) {
	plan := s.runByName
	if args.SessionID != "" {
		plan = s.runInSession
	}
	planned := plan(call, args)
	planned.Audit = planned.Summary
	return planned, nil
}

func (s *Service) runInSession(call action.Call, args runArgs) action.Plan {
	p := s.locate(call, args.SessionID)
	return s.planOn(p, args.in(args.Command), func(session *sessions.Session) (*sessions.Operation, error) {
		profile := session.Info().Profile
		if args.Profile != "" && args.Profile != profile {
			return nil, protocol.Errorf(protocol.InvalidArgument,
				"session %s is a %s shell, not %.64q. Leave out sessionId or profile.", session.ID(), profile, args.Profile)
		}
		if err := p.expect(profile); err != nil {
			return nil, err
		}
		return s.startLogged(p, args.Job, func() (*sessions.Operation, error) { return session.StartRunIn(args.Cwd, args.Command, args.wait()) })
	})
}

// runByName reuses the live session that has the name, or opens one.
func (s *Service) runByName(call action.Call, args runArgs) action.Plan {
	fallback := s.defaultProfile()
	args.Name = cmp.Or(args.Name, args.Profile, fallback)
	p := s.locate(call, args.Name)
	if p.state == sessions.StateExited && !p.behind {
		p.profile = ""
	}
	p.profile = cmp.Or(args.Profile, p.profile, fallback)
	return s.planView(p, args.in(args.Command), func(ctx context.Context) (*sessions.Operation, error) {
		profile := fallback
		if session, err := s.manager.Get(args.Name); err == nil && !exited(session) {
			profile = session.Info().Profile
		}
		if err := p.expect(cmp.Or(args.Profile, profile)); err != nil {
			return nil, err
		}
		return s.startLogged(p, args.Job, func() (*sessions.Operation, error) {
			return s.manager.StartRun(ctx, args.Command, sessions.RunOptions{Profile: p.profile, OpenOptions: args.options()}, args.wait())
		})
	})
}

type inputArgs struct {
	Target
	Data string   `json:"data"`
	Keys []string `json:"keys"`
	waitArgs
}

func (s *Service) input(call action.Call, args inputArgs) (action.Plan, error) {
	p := s.locate(call, args.SessionID)
	typed, urgent := sessions.Input{Data: args.Data, Keys: args.Keys}, args.onlyInterrupts()
	plan := s.planOn(p, args.summary(), func(session *sessions.Session) (*sessions.Operation, error) {
		if err := p.expect(session.Info().Profile); err != nil && !urgent {
			return nil, err
		}
		return session.StartInput(typed, args.wait())
	})
	plan.Urgent = urgent
	// What is typed at the shell's prompt is a command, or part of one. Behind
	// another call, that is known only in its turn.
	plan.AuditAtStart = func() string {
		session, err := s.manager.Get(args.SessionID)
		if err != nil || urgent {
			return ""
		}
		return session.CommandText(typed)
	}
	if !p.behind {
		plan.Audit = plan.AuditAtStart()
	}
	// An answer whose program has ended would be run by the shell.
	unchanged, forProgram := plan.Unchanged, p.session != nil && p.state != sessions.StateIdle
	plan.Unchanged = func() bool { return unchanged() && (!forProgram || p.session.Info().State != sessions.StateIdle) }
	return plan, nil
}

func (a inputArgs) summary() string {
	var parts []string
	if a.Data != "" {
		parts = append(parts, strconv.Quote(a.Data))
	}
	for _, key := range a.Keys {
		parts = append(parts, "<"+key+">")
	}
	return strings.Join(parts, " ")
}

// onlyInterrupts reports whether the input is Ctrl-C and nothing else.
func (a inputArgs) onlyInterrupts() bool {
	const interrupt = "\x03"
	spellings := []string{"ctrl-c", "ctrl+c", "control-c", "control+c", "c-c", "^c", interrupt}
	other := func(key string) bool { return !slices.Contains(spellings, strings.ToLower(key)) }
	return len(a.Data)+len(a.Keys) > 0 && strings.Trim(a.Data, interrupt) == "" && !slices.ContainsFunc(a.Keys, other)
}

type readArgs struct {
	Target
	Cursor *int64          `json:"cursor"`
	Format sessions.Format `json:"format"`
	waitArgs
}

func (s *Service) read(call action.Call, args readArgs) (action.Plan, error) {
	if job, isJob := s.jobNamed(args.SessionID); isJob {
		return s.readJob(job, args)
	}
	summary := string(cmp.Or(args.Format, sessions.FormatText))
	if args.Cursor != nil {
		summary += fmt.Sprintf(" from %d", *args.Cursor)
	}
	return s.planOn(s.locate(call, args.SessionID), summary, func(session *sessions.Session) (*sessions.Operation, error) {
		return session.StartRead(sessions.ReadOptions{Cursor: args.Cursor, Format: args.Format}, args.wait())
	}), nil
}

func (s *Service) list(action.Call) (action.Plan, error) {
	return action.Query("", func(context.Context) (*protocol.Result, error) { return listResult(s.listing()) }), nil
}

type resizeArgs struct {
	Target
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

func (s *Service) resize(call action.Call, args resizeArgs) (action.Plan, error) {
	summary := fmt.Sprintf("%d by %d", args.Cols, args.Rows)
	return s.planOn(s.locate(call, args.SessionID), summary, func(session *sessions.Session) (*sessions.Operation, error) {
		return session.StartResize(args.Cols, args.Rows)
	}), nil
}

func (s *Service) close(call action.Call, args Target) (action.Plan, error) {
	plan := s.planOn(s.locate(call, args.SessionID), "end it and its processes", func(session *sessions.Session) (*sessions.Operation, error) {
		return session.StartClose(), nil
	})
	plan.Urgent = true
	return plan, nil
}

func (s *Service) forget(call action.Call, args Target) (action.Plan, error) {
	if job, isJob := s.jobNamed(args.SessionID); isJob {
		return s.forgetJob(job), nil
	}
	return s.plan(s.locate(call, args.SessionID), "drop its output", func(context.Context) (action.Wait, error) {
		session, err := s.manager.Get(args.SessionID)
		if err != nil {
			return nil, err
		}
		if err := s.manager.Forget(session.ID()); err != nil {
			return nil, err
		}
		return action.Finished(forgottenResult(session.ID())), nil
	}), nil
}
