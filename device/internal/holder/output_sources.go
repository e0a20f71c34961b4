package holder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/holder/jobs"
	"github.com/holdfast/holdfast/protocol/clip"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/sessions"
	"github.com/holdfast/holdfast/sessions/mask"
)

const (
	// A session keeps so many headings, each cut to headingBytes.
	maxHeadings  = 2000
	headingBytes = 400
)

// headings remembers where commands began and ended, which a session's text leaves out.
type headings struct {
	mu        sync.Mutex
	bySession map[string]*sessionHeadings
}

type sessionHeadings struct {
	parts []owner.Part // by cursor
	added int64
}

// noteCommand adds the heading for the start or end of a command.
func (h *Holder) noteCommand(event sessions.CommandEvent) {
	all := &h.headings
	all.mu.Lock() // before the look-up, so that a session being forgotten leaves nothing
	defer all.mu.Unlock()
	session, err := h.manager.Get(event.SessionID)
	if err != nil || event.StartedAt.IsZero() {
		return
	}
	if all.bySession == nil {
		all.bySession = map[string]*sessionHeadings{}
	}
	list := cmp.Or(all.bySession[event.SessionID], new(sessionHeadings))
	all.bySession[event.SessionID] = list

	part := owner.Part{Kind: owner.PartCommand, Cursor: event.Cursor}
	if event.EndedAt.IsZero() {
		part.Text = visible.Block(mask.Short(event.Text, headingBytes))
	} else {
		part = endHeading(event, session.Kept().To)
	}
	// An end is heard of a little late, so it may have been placed inside the next command.
	for i := len(list.parts) - 1; i >= 0 && list.parts[i].Cursor > part.Cursor; i-- {
		list.parts[i].Cursor = part.Cursor
	}
	list.parts = append(list.parts[max(0, len(list.parts)+1-maxHeadings):], part)
	list.added++
}

func endHeading(event sessions.CommandEvent, cursor int64) owner.Part {
	part := owner.Part{Kind: owner.PartFailure, Cursor: cursor, Text: "interrupted"}
	if event.ExitCode != nil {
		if part.Text = fmt.Sprint("exit ", *event.ExitCode); *event.ExitCode == 0 {
			part.Kind = owner.PartEnd
		}
	}
	if took := event.EndedAt.Sub(event.StartedAt); took >= time.Second {
		part.Text += " after " + took.Round(time.Second).String()
	}
	return part
}

func (all *headings) forget(sessionID string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.bySession, sessionID)
}

// between returns a session's headings at the cursors [from, to).
func (all *headings) between(sessionID string, from, to int64) []owner.Part {
	all.mu.Lock()
	defer all.mu.Unlock()
	parts := cmp.Or(all.bySession[sessionID], new(sessionHeadings)).parts
	at := func(cursor int64) int {
		i, _ := slices.BinarySearchFunc(parts, cursor, func(p owner.Part, cursor int64) int { return cmp.Compare(p.Cursor, cursor) })
		return i
	}
	return slices.Clone(parts[at(from):at(max(from, to))])
}

// latest returns the cursor of a session's latest command, and counts its headings.
func (all *headings) latest(sessionID string) (cursor, count int64) {
	all.mu.Lock()
	defer all.mu.Unlock()
	list := cmp.Or(all.bySession[sessionID], new(sessionHeadings))
	for _, part := range slices.Backward(list.parts) {
		if part.Kind == owner.PartCommand {
			return part.Cursor, list.added
		}
	}
	return 0, list.added
}

type sessionSource struct {
	session  *sessions.Session
	headings *headings
}

func (s sessionSource) status() (owner.OutputStatus, int64, error) {
	state, kept := s.session.Info().State, s.session.Kept()
	latest, count := s.headings.latest(s.session.ID())
	return owner.OutputStatus{
		SessionID: s.session.ID(), State: string(state), First: kept.From / owner.BlockSize, Last: kept.To / owner.BlockSize,
		Dropped: kept.From > 0, Latest: latest, FullScreen: s.session.FullScreen(),
	}, kept.To + count, nil
}

func (s sessionSource) parts(block int64) ([]owner.Part, error) {
	end := s.session.Kept().To
	from, to, headingsTo := s.session.LineStart(block*owner.BlockSize), end, end+1
	if next := (block + 1) * owner.BlockSize; next <= end {
		to = s.session.LineStart(next)
		headingsTo = to
	}
	var parts []owner.Part
	addText := func(until int64) {
		if text := s.session.Text(sessions.Range{From: from, To: until}); text != "" {
			parts = append(parts, owner.Part{Cursor: from, Text: text})
		}
		from = until
	}
	for _, heading := range s.headings.between(s.session.ID(), from, headingsTo) {
		addText(heading.Cursor)
		parts = append(parts, heading)
	}
	addText(to)
	return parts, nil
}

type jobSource struct {
	jobs jobs.Store
	name string
}

func (j jobSource) status() (owner.OutputStatus, int64, error) {
	page, err := j.jobs.Read(j.name, nil, 1)
	status := owner.OutputStatus{
		SessionID: JobPrefix + j.name, State: StateExited, First: page.Kept / owner.BlockSize, Last: page.End / owner.BlockSize,
		Dropped: page.Kept > page.Start, Latest: page.Kept,
	}
	if page.State == jobs.Running {
		status.State = StateRunning
	}
	return status, page.End, err
}

// parts reads from a little before the block, to find where its first line begins.
func (j jobSource) parts(block int64) ([]owner.Part, error) {
	const reach = 4 << 10
	first, next := block*owner.BlockSize, (block+1)*owner.BlockSize
	page, err := j.jobs.Read(j.name, new(max(0, first-reach)), owner.BlockSize+2*reach)
	if err != nil {
		return nil, err
	}
	lineStart := func(cursor int64) int {
		if cursor <= page.From || cursor > page.To {
			return int(min(max(cursor, page.From), page.To) - page.From)
		}
		at := int(cursor - page.From)
		from := max(0, at-reach)
		if i := strings.LastIndexByte(page.Text[from:at], '\n'); i >= 0 {
			return from + i + 1
		}
		return len(clip.Head(page.Text, at))
	}
	from, to := lineStart(first), lineStart(next)
	if from >= to {
		return nil, nil
	}
	return []owner.Part{{Cursor: page.From + int64(from), Text: page.Text[from:to]}}, nil
}
