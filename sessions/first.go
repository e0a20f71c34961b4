package sessions

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// First waits until one of the sessions is not running: its command has ended or
// asks something, or its shell has exited. If that is so of several, it returns
// the one that got there first. It returns nil if ctx ends before any has.
func First(ctx context.Context, sessions ...*Session) *Session {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	since := make([]time.Time, len(sessions))
	var waits sync.WaitGroup
	for i, s := range sessions {
		waits.Go(func() {
			defer cancel()
			since[i] = s.awaitRest(ctx)
		})
	}
	waits.Wait()
	first := -1
	for i, at := range since {
		if !at.IsZero() && (first < 0 || at.Before(since[first])) {
			first = i
		}
	}
	if first < 0 {
		return nil
	}
	return sessions[first]
}

// awaitRest returns since when the session has not been running, or zero if ctx ends first.
func (s *Session) awaitRest(ctx context.Context) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.addWaiterLocked()()
	for s.state == StateRunning {
		if ctx.Err() != nil {
			return time.Time{}
		}
		s.sleepLocked(ctx, s.changed.next(), forever)
	}
	return s.stateAt
}

// LastLine returns the last line of the latest command's output that is not
// blank, or of the screen while a full-screen program is up. Of a long line it
// returns only the end.
func (s *Session) LastLine() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text string
	if s.display.shown && s.state != StateExited {
		text = s.screenLocked().Text()
	} else if s.command.started {
		text = s.log.Tail(s.command.start, 2<<10)
	}
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		if line = strings.TrimSpace(line); line != "" {
			return line
		}
	}
	return ""
}
