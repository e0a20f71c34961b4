package holder

import (
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/sessions"
)

// The events about sessions that no caller attends. Each has the one session in Sessions.
const (
	// EventAsksUnattended says that a question or a password prompt has waited for askPatience.
	EventAsksUnattended EventKind = "asks-unattended"
	// EventEndedUnattended says that a long command has ended.
	EventEndedUnattended EventKind = "ended-unattended"
	// EventAttended withdraws either.
	EventAttended EventKind = "attended"
)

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
}

type attended struct {
	remote   bool // a relay's client began the latest command
	calls    int  // under way
	lastCall time.Time
	// due is what to publish if nobody comes, and told says that it has been.
	due   EventKind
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
		if s.calls++; s.due == EventEndedUnattended {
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
		a.expectLocked(id, a.ofLocked(id), EventAsksUnattended)
	} else if s := a.sessions[id]; s != nil && s.due == EventAsksUnattended {
		a.expectLocked(id, s, "")
	}
}

func (a *attention) commandLocked(command action.Command) {
	s := a.ofLocked(command.SessionID)
	s.remote = command.Remote
	if command.ExitCode != nil && command.EndedAt.Sub(command.StartedAt) > longCommand && s.calls == 0 && s.lastCall.Before(command.EndedAt) {
		a.expectLocked(command.SessionID, s, EventEndedUnattended)
	}
}

func (a *attention) forgetLocked(id string) {
	if s := a.sessions[id]; s != nil {
		a.expectLocked(id, s, "")
		delete(a.sessions, id)
	}
}

// expectLocked starts the wait for an event afresh, or for "" ends it.
func (a *attention) expectLocked(id string, s *attended, due EventKind) {
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.told {
		a.publishLocked(Event{Kind: EventAttended, Sessions: []Entry{{ID: id}}})
	}
	if s.due, s.told, s.timer = due, false, nil; due == "" || s.calls > 0 {
		return
	}
	delay := askPatience
	if due == EventEndedUnattended {
		delay = pollGap
	}
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if s.timer == timer && s.remote {
			s.told = true
			a.publishLocked(Event{Kind: due, Sessions: []Entry{{ID: id}}})
		}
	})
	s.timer = timer
}
