package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/tools/terminal/jobs"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// jobPrefix makes a job's name stand where a session's id does, in read and forget.
const jobPrefix = "job:"

// jobView is a view of a job's log.
type jobView struct {
	sessions.View
	Interrupted bool `json:"interrupted,omitempty"`
}

// jobNamed returns the job that word addresses. A session of that name wins.
func (s *Service) jobNamed(word string) (name string, isJob bool) {
	if name, isJob = strings.CutPrefix(word, jobPrefix); isJob {
		_, err := s.manager.Get(word)
		isJob = err != nil
	}
	return strings.ToLower(name), isJob
}

// startLogged starts a command and, if it is a job, copies its output to a log
// until it ends. A log that cannot be opened means that nothing runs.
func (s *Service) startLogged(p *place, job string, start func() (*sessions.Operation, error)) (*sessions.Operation, error) {
	if job == "" {
		return start()
	}
	job = strings.ToLower(job)
	log, err := s.jobs.Begin(job)
	if err != nil {
		return nil, err
	}
	operation, err := start()
	if err != nil {
		return nil, errors.Join(err, log.Abandon())
	}
	logged := make(chan struct{})
	p.logged = logged
	s.mu.Lock()
	s.logging[job] = logged
	changed := s.changed
	s.mu.Unlock()
	if changed != nil {
		changed()
	}
	s.copying.Go(func() {
		defer s.jobs.Prune()
		defer close(logged)
		outcome, err := operation.Copy(s.life, log)
		if err := errors.Join(err, log.Finish(outcome.ExitCode)); err != nil {
			s.events.Warn("the log of job %s is incomplete: %v", job, err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.logging[job] == logged {
			delete(s.logging, job)
		}
	})
	return operation, nil
}

// awaitLog waits until a job's log is complete, if there is one.
func awaitLog(ctx context.Context, logged <-chan struct{}) {
	if logged != nil {
		select {
		case <-logged:
		case <-ctx.Done():
		}
	}
}

func (s *Service) readJob(name string, args readArgs) (action.Plan, error) {
	switch {
	case args.WaitFor != "" || cmp.Or(args.Format, sessions.FormatText) != sessions.FormatText:
		return action.Plan{}, protocol.Errorf(protocol.InvalidArgument, "a job's log is plain text. For waitFor or format, read the session that runs it.")
	case args.MaxBytes < 0 || args.MaxBytes > sessions.MaxMaxBytes:
		return action.Plan{}, protocol.Errorf(protocol.InvalidArgument, "maxBytes is %d; give 1 to %d.", args.MaxBytes, sessions.MaxMaxBytes)
	}
	return action.Query(args.SessionID, func(ctx context.Context) (*protocol.Result, error) {
		s.mu.Lock()
		logged := s.logging[name]
		s.mu.Unlock()
		ctx, cancel := context.WithTimeout(ctx, args.wait().Timeout)
		defer cancel()
		awaitLog(ctx, logged)
		page, err := s.jobs.Read(name, args.Cursor, cmp.Or(args.MaxBytes, sessions.DefaultMaxBytes))
		if err != nil {
			return nil, err
		}
		view := viewOfJob(page)
		return protocol.NewResult(view, viewText(view.View))
	}), nil
}

func viewOfJob(page jobs.Page) jobView {
	view := jobView{Interrupted: page.State == jobs.Interrupted, View: sessions.View{
		SessionID: jobPrefix + page.Name, State: sessions.StateExited, ExitCode: page.ExitCode,
		Output: page.Text, Cursor: page.To, More: page.To < page.End,
	}}
	var hints []string
	switch page.State {
	case jobs.Running:
		view.State = sessions.StateRunning
		hints = append(hints, "The job is still running; terminal_read with this cursor and waitMs follows it.")
	case jobs.Interrupted:
		hints = append(hints, "The job was interrupted: its session or the device ended first, so it has no exit code. It was not run again.")
	case jobs.Exited:
	}
	if page.Asked < page.From {
		view.Omitted = &sessions.Range{From: page.Asked, To: page.From}
		hints = append(hints, fmt.Sprintf("The log is kept from cursor %d.", page.Kept))
	}
	if page.Problem != "" {
		hints = append(hints, "The disk refused a write, and "+page.Problem+".")
	}
	view.Hint = strings.Join(hints, " ")
	return view
}

func (s *Service) forgetJob(name string) action.Plan {
	summary := "delete the log of job " + name
	return action.Plan{Summary: summary, Audit: summary, Start: func(context.Context) (action.Wait, error) {
		if err := s.jobs.Forget(name); err != nil {
			return nil, err
		}
		return action.Finished(forgottenResult(jobPrefix + name)), nil
	}}
}

func (s *Service) listJobs() []owner.Job {
	var list []owner.Job
	for _, status := range s.jobs.List() {
		list = append(list, owner.Job{ID: jobPrefix + status.Name, State: string(status.State), ExitCode: status.ExitCode, StartedAt: tidy(status.StartedAt)})
	}
	return list
}
