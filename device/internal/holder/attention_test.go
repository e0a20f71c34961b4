package holder

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// watchedSession drives the attention of one session, in fake time.
type watchedSession struct {
	*attention
	// events has the kind of each notice that was given, and "" for each that was withdrawn.
	events []owner.NoticeKind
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

// send does as a device does once the relay has told the owner.
func (w *watchedSession) send() {
	unsent, _ := w.notices(context.Background(), control.None{})
	_, _ = w.noteSent(context.Background(), []string{unsent[0].ID})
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
		want  []owner.NoticeKind
	}{
		"asks for 29 s":             {func(w *watchedSession) { asks(w, true, 29*s) }, nil},
		"asks for 31 s":             {func(w *watchedSession) { asks(w, true, 31*s) }, []owner.NoticeKind{owner.NoticeQuestion}},
		"asks a local client":       {func(w *watchedSession) { asks(w, false, 99*s) }, nil},
		"a call restarts the wait":  {func(w *watchedSession) { asks(w, true, 20*s); w.call(50 * s); time.Sleep(29 * s) }, nil},
		"looked at, and left again": {func(w *watchedSession) { asks(w, true, 31*s); w.call(s); time.Sleep(99 * s) }, []owner.NoticeKind{owner.NoticeQuestion}},
		"answered late":             {func(w *watchedSession) { asks(w, true, 31*s); w.become(sessions.StateRunning) }, []owner.NoticeKind{owner.NoticeQuestion, ""}},
		"sent, and still asking":    {func(w *watchedSession) { asks(w, true, 31*s); w.send(); w.call(s); time.Sleep(99 * s) }, []owner.NoticeKind{owner.NoticeQuestion, ""}},
		"ends after 59 s":           {func(w *watchedSession) { ends(w, 59*s); time.Sleep(99 * s) }, nil},
		"ends after 61 s":           {func(w *watchedSession) { ends(w, 61*s); w.become(sessions.StateIdle); time.Sleep(11 * s) }, []owner.NoticeKind{owner.NoticeFinished}},
		"ends between two reads":    {func(w *watchedSession) { ends(w, 61*s); time.Sleep(5 * s); w.call(0); time.Sleep(99 * s) }, nil},
		"ends during a read":        {func(w *watchedSession) { done := w.attendIDs("s"); ends(w, 61*s); done(); time.Sleep(99 * s) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := &watchedSession{attention: &attention{mu: new(sync.Mutex), sessions: map[string]*attended{}}}
				w.publishLocked = func(Event) {
					var kind owner.NoticeKind
					if len(w.unsent) > 0 {
						kind = w.unsent[0].Kind
					}
					w.events = append(w.events, kind)
				}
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
