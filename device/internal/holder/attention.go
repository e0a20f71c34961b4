package holder

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// ControlNotices answers with the owner.Notices about sessions that still hold
// and have not been sent. The holder keeps them, so they outlast a device's process.
// It also serves owner.ControlNoticesSent.
const ControlNotices = "notices"

// EventNotices says that the answer to ControlNotices has changed.
const EventNotices EventKind = "notices"

const (
	askPatience = 30 * time.Second
	longCommand = time.Minute
	// pollGap allows for a caller that is between two reads when its command ends.
	pollGap = 10 * time.Second
)

// attention tells when a remote client's session needs the owner, because no
// caller is looking at it.
type attention struct {
	mu            sync.Locker // the holder's
	publishLocked func(Event)
	sessions      map[string]*attended // by id
	unsent        []owner.Notice       // oldest first
}

type attended struct {
	remote   bool // a relay's client began the latest command
	calls    int  // under way
	lastCall time.Time
	// due is the notice to give if nobody comes, and told says that it has been given.
	due   owner.NoticeKind
	told  bool
	timer *time.Timer
}

func (a *attention) ofLocked(id string) *attended {
	if a.sessions[id] == nil {
		a.sessions[id] = new(attended)
	}
	return a.sessions[id]
}

// attend notes a call on some sessions, until done is called.
func (a *attention) attend(watched ...*sessions.Session) (done func()) {
	var ids []string
	for _, session := range watched {
		if session != nil {
			ids = append(ids, session.ID())
		}
	}
	return a.attendIDs(ids...)
}

func (a *attention) attendIDs(ids ...string) (done func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, id := range ids {
		s := a.ofLocked(id)
		if s.calls++; s.due == owner.NoticeFinished {
			a.expectLocked(id, s, "")
		} else if !s.told { // a look does not answer a question, so the owner is told once
			a.expectLocked(id, s, s.due)
		}
	}
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		for _, id := range ids {
			if s := a.sessions[id]; s != nil {
				if s.calls, s.lastCall = s.calls-1, time.Now(); !s.told {
					a.expectLocked(id, s, s.due)
				}
			}
		}
	}
}

func (a *attention) stateLocked(id string, state sessions.State) {
	if state == sessions.StateInput || state == sessions.StateSecret {
		a.expectLocked(id, a.ofLocked(id), owner.NoticeQuestion)
	} else if s := a.sessions[id]; s != nil && s.due == owner.NoticeQuestion {
		a.expectLocked(id, s, "")
	}
}

func (a *attention) commandLocked(command action.Command) {
	s := a.ofLocked(command.SessionID)
	s.remote = command.Remote
	if command.ExitCode != nil && command.EndedAt.Sub(command.StartedAt) > longCommand && s.calls == 0 && s.lastCall.Before(command.EndedAt) {
		a.expectLocked(command.SessionID, s, owner.NoticeFinished)
	}
}

func (a *attention) forgetLocked(id string) {
	if s := a.sessions[id]; s != nil {
		a.expectLocked(id, s, "")
		delete(a.sessions, id)
	}
}

// expectLocked starts the wait for a notice afresh, or for "" ends it.
func (a *attention) expectLocked(id string, s *attended, due owner.NoticeKind) {
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.told {
		a.dropLocked(func(notice owner.Notice) bool { return notice.SessionID == id })
	}
	if s.due, s.told, s.timer = due, false, nil; due == "" || s.calls > 0 {
		return
	}
	delay := askPatience
	if due == owner.NoticeFinished {
		delay = pollGap
	}
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if s.timer == timer && s.remote {
			s.told = true
			a.unsent = append(a.unsent, owner.Notice{ID: rand.Text(), Kind: due, SessionID: id})
			a.publishLocked(Event{Kind: EventNotices})
		}
	})
	s.timer = timer
}

func (a *attention) dropLocked(over func(owner.Notice) bool) {
	before := len(a.unsent)
	if a.unsent = slices.DeleteFunc(a.unsent, over); len(a.unsent) < before {
		a.publishLocked(Event{Kind: EventNotices})
	}
}

// notices serves ControlNotices.
func (a *attention) notices(context.Context, control.None) ([]owner.Notice, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.unsent), nil
}

// noteSent serves owner.ControlNoticesSent.
func (a *attention) noteSent(_ context.Context, ids []string) (control.None, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.dropLocked(func(notice owner.Notice) bool { return slices.Contains(ids, notice.ID) })
	return control.None{}, nil
}
