package holder

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/holder/jobs"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// maxAwaited bounds the sessions and jobs in one read.
const maxAwaited = 64

// awaited is one of the sessions or jobs that a read waits on.
type awaited struct {
	word    string
	job     string
	session *sessions.Session // for a job, the one that runs it, if it is here

	// As last looked at. since is zero while it runs.
	state    sessions.State
	exitCode *int
	since    time.Time
}

// startFirst serves a read with sessionIds: it waits until one of them is not
// running, and reads that one.
func (h *Holder) startFirst(request Request) (Wait, error) {
	args := request.Args
	// Some models fill in every field.
	if args.SessionID != "" && !slices.Contains(args.SessionIDs, args.SessionID) {
		args.SessionIDs = append([]string{args.SessionID}, args.SessionIDs...)
	}
	switch {
	case args.Cursor != nil || args.WaitFor != "":
		return nil, refuse(protocol.InvalidArgument, "sessionIds goes with neither cursor nor waitFor, which are about one session")
	case len(args.SessionIDs) > maxAwaited:
		return nil, refuse(protocol.InvalidArgument, "sessionIds names %d sessions; give at most %d", len(args.SessionIDs), maxAwaited)
	}
	if _, err := args.pattern(); err != nil {
		return nil, err
	}
	var all []*awaited
	var running []*sessions.Session
	for _, word := range args.SessionIDs {
		one, err := h.findAwaited(request.readOf(word))
		if err != nil {
			return nil, err
		}
		if all = append(all, one); one.session != nil {
			running = append(running, one.session)
		}
	}
	return func(ctx context.Context) (Reply, error) {
		defer h.attention.attend(running...)()
		if h.rank(ctx, all); all[0].since.IsZero() {
			waiting, cancel := context.WithTimeout(ctx, cmp.Or(args.wait().Timeout, sessions.DefaultTimeout))
			defer cancel()
			sessions.First(waiting, running...)
			h.rank(ctx, all)
		}
		return h.readFirst(ctx, request, all)
	}, nil
}

// readOf returns the read of one of a request's sessions, without a wait.
func (r Request) readOf(word string) Request {
	r.Args.SessionID, r.Args.SessionIDs, r.Args.WaitMs = word, nil, nil
	return r
}

func (h *Holder) findAwaited(read Request) (*awaited, error) {
	one := &awaited{word: read.Args.SessionID}
	if job, isJob := h.jobNamed(read); isJob {
		one.job, one.session = job, h.runningJob(job).session
		_, err := h.jobs.Read(job, nil, 1)
		return one, err
	}
	entry, session := h.target(read)
	if one.session = session; entry.ID == "" {
		return nil, h.unknownSessionOrJob(one.word)
	}
	return one, nil
}

// rank looks at each, and puts them in the order in which they stopped running.
func (h *Holder) rank(ctx context.Context, all []*awaited) {
	for _, one := range all {
		one.state, one.exitCode, one.since = sessions.StateExited, nil, time.Unix(0, 0)
		if one.session != nil {
			info := one.session.Info()
			one.state, one.exitCode, one.since = info.State, info.ExitCode, info.StateAt
		}
		if one.job != "" {
			h.lookAtJob(ctx, one)
		}
		if one.state == sessions.StateRunning {
			one.since = time.Time{}
		}
	}
	never := time.Now().Add(time.Hour)
	slices.SortStableFunc(all, func(a, b *awaited) int { return cmp.Or(a.since, never).Compare(cmp.Or(b.since, never)) })
}

// lookAtJob replaces what a job's session showed, unless that session is asking for the job.
func (h *Holder) lookAtJob(ctx context.Context, one *awaited) {
	if one.session != nil && isFinished(one.state) {
		awaitLog(ctx, h.runningJob(one.job).logged)
	}
	page, err := h.jobs.Read(one.job, nil, 1)
	switch {
	case err != nil: // it has been forgotten, which reading it will say
	case page.State != jobs.Running:
		one.state, one.exitCode, one.since = sessions.StateExited, page.ExitCode, cmp.Or(page.EndedAt, page.StartedAt)
	case isFinished(one.state): // another process runs it
		one.state = sessions.StateRunning
	}
}

func isFinished(state sessions.State) bool {
	return state == sessions.StateIdle || state == sessions.StateExited
}

// readFirst reads the first of some ranked sessions, and says how the rest stand.
func (h *Holder) readFirst(ctx context.Context, request Request, all []*awaited) (Reply, error) {
	first := all[0]
	if first.job != "" && !isFinished(first.state) && !first.since.IsZero() {
		first.word = first.session.ID() // the question is in the session, not in the log
	}
	_, wait, err := h.start(ctx, request.readOf(first.word))
	if err != nil {
		return Reply{Refusal: refusalOf(err)}, nil
	}
	reply, err := wait(ctx)
	var rest []string
	for _, one := range all {
		h.noteSeen(one, request.Caller)
		if one != first {
			rest = append(rest, fmt.Sprintf("%.64q %s", one.word, describeState(one.state, one.exitCode)))
		}
	}
	if len(rest) > 0 {
		reply.Notes = append(reply.Notes, sessions.Note{Fact: "Of the rest, in order: " + strings.Join(rest, "; ") + "."})
	}
	return reply, err
}

// noteSeen keeps a command's end or question from being reported a second time.
func (h *Holder) noteSeen(one *awaited, caller CallerID) {
	if one.session == nil || one.state == sessions.StateRunning {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.recordOfLocked(one.session.ID()); r != nil && r.Callers[caller] != nil && r.End == "" {
		if r.Callers[caller].state = one.state; one.state == sessions.StateExited {
			r.Callers[caller].state = sessions.StateIdle // only the job has exited
		}
	}
}
