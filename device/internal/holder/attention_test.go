package holder

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/sessions"
)

// watchedSession drives the attention of one session, in fake time.
type watchedSession struct {
	*attention
	events []EventKind
}

func (w *watchedSession) become(state sessions.State) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stateLocked("s", state)
}

// run starts a command, and returns the function that ends it.
func (w *watchedSession) run(remote bool) (end func()) {
	command := action.Command{Origin: action.Origin{Remote: remote}, SessionID: "s", StartedAt: time.Now()}
	report := func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.commandLocked(command)
	}
	report()
	return func() {
		command.EndedAt, command.ExitCode = time.Now(), new(0)
		report()
	}
}

func (w *watchedSession) call(lasting time.Duration) {
	defer w.attendIDs("s")()
	time.Sleep(lasting)
}

func TestTheOwnerIsNeededOnlyWhenNoCallerAttends(t *testing.T) {
	const s = time.Second
	asks := func(w *watchedSession, remote bool, lasting time.Duration) {
		w.run(remote)
		w.become(sessions.StateSecret)
		time.Sleep(lasting)
	}
	ends := func(w *watchedSession, after time.Duration) {
		defer w.run(true)()
		time.Sleep(after)
	}
	for name, c := range map[string]struct {
		steps func(*watchedSession)
		want  []EventKind
	}{
		"asks for 29 s":             {func(w *watchedSession) { asks(w, true, 29*s) }, nil},
		"asks for 31 s":             {func(w *watchedSession) { asks(w, true, 31*s) }, []EventKind{EventAsksUnattended}},
		"asks a local client":       {func(w *watchedSession) { asks(w, false, 99*s) }, nil},
		"a call restarts the wait":  {func(w *watchedSession) { asks(w, true, 20*s); w.call(50 * s); time.Sleep(29 * s) }, nil},
		"looked at, and left again": {func(w *watchedSession) { asks(w, true, 31*s); w.call(s); time.Sleep(99 * s) }, []EventKind{EventAsksUnattended}},
		"answered late":             {func(w *watchedSession) { asks(w, true, 31*s); w.become(sessions.StateRunning) }, []EventKind{EventAsksUnattended, EventAttended}},
		"ends after 59 s":           {func(w *watchedSession) { ends(w, 59*s); time.Sleep(99 * s) }, nil},
		"ends after 61 s":           {func(w *watchedSession) { ends(w, 61*s); w.become(sessions.StateIdle); time.Sleep(11 * s) }, []EventKind{EventEndedUnattended}},
		"ends between two reads":    {func(w *watchedSession) { ends(w, 61*s); time.Sleep(5 * s); w.call(0); time.Sleep(99 * s) }, nil},
		"ends during a read":        {func(w *watchedSession) { done := w.attendIDs("s"); ends(w, 61*s); done(); time.Sleep(99 * s) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := &watchedSession{attention: &attention{mu: new(sync.Mutex), sessions: map[string]*attended{}}}
				w.publishLocked = func(event Event) { w.events = append(w.events, event.Kind) }
				c.steps(w)
				w.mu.Lock()
				defer w.mu.Unlock()
				if !slices.Equal(w.events, c.want) {
					t.Errorf("got %v, want %v", w.events, c.want)
				}
			})
		})
	}
}
