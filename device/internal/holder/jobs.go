package holder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/holdfast/holdfast/device/internal/holder/jobs"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
	"github.com/holdfast/holdfast/sessions/grep"
)

// JobPrefix makes a job's name stand where a session's id does, in read and forget.
const JobPrefix = "job:"

// StepFollowJob is to wait for more of a job's log, from the note's cursor.
const StepFollowJob sessions.Step = "follow-job"

// runningJob is a job whose log this holder is writing.
type runningJob struct {
	logged  chan struct{} // closed when the log is complete
	session *sessions.Session
}

// runningJob returns the zero value for any other job.
func (h *Holder) runningJob(name string) runningJob {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.logging[name]
}

// jobNamed returns the job that a request addresses. A session of that name wins.
func (h *Holder) jobNamed(request Request) (name string, isJob bool) {
	name, isJob = strings.CutPrefix(request.Args.SessionID, JobPrefix)
	if !isJob || request.Action != protocol.TerminalRead && request.Action != protocol.TerminalForget {
		return "", false
	}
	_, err := h.manager.Get(request.Args.SessionID)
	return strings.ToLower(name), err != nil
}

// unknownSessionOrJob refuses a word that names no session, and may be a job's name without its prefix.
func (h *Holder) unknownSessionOrJob(word string) *Refusal {
	if _, err := h.jobs.Read(word, nil, 1); err == nil {
		return refuse(protocol.UnknownSession, "there is no session %q. The job of that name is read as %q", word, JobPrefix+word)
	}
	return unknownSession(word)
}

// startLogged starts a command and, if it is a job, copies its output to a log
// until it ends. The channel is closed when that log is complete. A log that
// cannot be opened means that nothing runs.
func (h *Holder) startLogged(job string, start func() (*sessions.Operation, error)) (*sessions.Operation, <-chan struct{}, error) {
	if job == "" {
		operation, err := start()
		return operation, nil, err
	}
	job = strings.ToLower(job)
	log, err := h.jobs.Begin(job)
	if err != nil {
		return nil, nil, err
	}
	operation, err := start()
	if err != nil {
		return nil, nil, errors.Join(err, log.Abandon())
	}
	logged := make(chan struct{})
	h.mu.Lock()
	h.logging[job] = runningJob{logged, operation.Session()}
	h.publishLocked(Event{Kind: EventJobs})
	h.mu.Unlock()
	h.copying.Go(func() {
		defer h.jobs.Prune()
		defer close(logged)
		outcome, err := operation.Copy(h.life, log)
		if err := errors.Join(err, log.Finish(outcome.ExitCode)); err != nil {
			h.warn("the log of job %s is incomplete: %v", job, err)
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.logging[job].logged == logged {
			delete(h.logging, job)
		}
	})
	return operation, logged, nil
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

func (h *Holder) startOnJob(name string, request Request) (Wait, error) {
	if request.Action == protocol.TerminalForget {
		return forgotten(JobPrefix + name), h.jobs.Forget(name)
	}
	args := request.Args
	switch {
	case args.WaitFor != "" || cmp.Or(args.Format, sessions.FormatText) != sessions.FormatText:
		return nil, refuse(protocol.InvalidArgument, "a job's log is plain text. For waitFor or format, read the session that runs it")
	case args.MaxBytes < 0 || args.MaxBytes > sessions.MaxMaxBytes:
		return nil, refuse(protocol.InvalidArgument, "maxBytes is %d; give 1 to %d", args.MaxBytes, sessions.MaxMaxBytes)
	}
	pattern, err := args.pattern()
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (Reply, error) {
		waiting, cancel := context.WithTimeout(ctx, args.wait().Timeout)
		defer cancel()
		job := h.runningJob(name)
		defer h.attention.attend(job.session)()
		awaitLog(waiting, job.logged)
		if pattern != nil {
			return h.searchJob(ctx, name, pattern, args)
		}
		return h.readJob(name, args)
	}, nil
}

func (h *Holder) readJob(name string, args Args) (Reply, error) {
	page, err := h.jobs.Read(name, args.Cursor, cmp.Or(args.MaxBytes, sessions.DefaultMaxBytes))
	paging := args.Cursor != nil && args.wait().Timeout <= 0
	if err == nil && page.State == jobs.Running && args.MaxBytes == 0 && !paging && page.End-page.Asked > sessions.DefaultMaxBytes {
		asked := page.Asked
		page, err = h.jobs.Read(name, nil, sessions.RunningTail)
		page.Asked = asked
	}
	return replyOfJob(page), err
}

func (h *Holder) searchJob(ctx context.Context, name string, pattern *grep.Pattern, args Args) (Reply, error) {
	const wholeLog = 2 * sessions.KeptOutput
	page, err := h.jobs.Read(name, args.Cursor, wholeLog)
	if err != nil {
		return Reply{}, err
	}
	search := pattern.Search(cmp.Or(args.MaxBytes, sessions.DefaultMaxBytes), ctx.Done())
	search.Add([]byte(page.Text), func(index int) int64 { return page.From + int64(index) })
	if search.Abandoned() {
		return Reply{}, protocol.Errorf(protocol.InvalidArgument, "the pattern was too slow for this log. Give a simpler one.")
	}
	reply := replyOfJob(page)
	reply.View.Output, reply.View.Matches = string(search.Text), &search.Count
	if search.More {
		reply.View.Cursor, reply.View.More = search.Next, true
		reply.Notes = append(reply.Notes, sessions.Note{Fact: "More lines match than fit.", Next: sessions.StepSearchOn, Cursor: search.Next})
	}
	return reply, nil
}

func replyOfJob(page jobs.Page) Reply {
	reply := Reply{Interrupted: page.State == jobs.Interrupted, View: sessions.View{
		SessionID: JobPrefix + page.Name, State: sessions.StateExited, ExitCode: page.ExitCode,
		Output: page.Text, Cursor: page.To, More: page.To < page.End,
	}}
	note := func(fact string) { reply.Notes = append(reply.Notes, sessions.Note{Fact: fact}) }
	switch page.State {
	case jobs.Running:
		reply.View.State = sessions.StateRunning
		reply.Notes = []sessions.Note{{Fact: "The job is still running.", Next: StepFollowJob, Cursor: page.To}}
	case jobs.Interrupted:
		note("The job was interrupted: its session or the device ended first, so it has no exit code. It was not run again.")
	case jobs.Exited:
	}
	if page.Asked < page.From {
		reply.View.Omitted = &sessions.Range{From: page.Asked, To: page.From}
		reply.Notes = append(reply.Notes, omittedFromJob(page))
	}
	if page.Problem != "" {
		note("The disk refused a write, and " + page.Problem + ".")
	}
	return reply
}

func omittedFromJob(page jobs.Page) sessions.Note {
	if page.Kept > page.Asked {
		return sessions.Note{Fact: fmt.Sprintf("The log is kept from cursor %d.", page.Kept)}
	}
	return sessions.Note{Fact: "Output was omitted.", Next: sessions.StepPage, Cursor: page.Asked}
}

func (h *Holder) listJobs() []owner.Job {
	var list []owner.Job
	for _, status := range h.jobs.List() {
		list = append(list, owner.Job{ID: JobPrefix + status.Name, State: string(status.State), ExitCode: status.ExitCode, StartedAt: wholeSeconds(status.StartedAt)})
	}
	return list
}
