package terminal

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/tools/terminal/jobs"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// lastOutputGrace is how long jobs' logs get to catch up at Close.
const lastOutputGrace = 2 * time.Second

// Service offers a manager's sessions to callers and to the owner.
type Service struct {
	manager     *sessions.Manager
	events      *control.Feed
	jobs        jobs.Store
	unsubscribe func()

	life    context.Context // ends at Close
	stop    context.CancelFunc
	copying sync.WaitGroup // the jobs whose logs are being written

	mu        sync.Mutex
	changed   func()
	logging   map[string]chan struct{} // by job: closed when its log is complete
	queued    map[string]*place        // by lane: the latest plan, until it has started
	questions map[string]question      // by session id: the latest that the owner was shown
}

// New returns a Service that tells events when a session waits for a secret.
func New(manager *sessions.Manager, logs jobs.Store, events *control.Feed) *Service {
	s := &Service{manager: manager, events: events, queued: map[string]*place{}, questions: map[string]question{}}
	s.jobs, s.logging = logs, map[string]chan struct{}{}
	s.life, s.stop = context.WithCancel(context.Background())
	s.unsubscribe = manager.Subscribe(s.observe)
	return s
}

// Close stops the Service's events and completes its jobs' logs. It leaves the
// manager as it is; shut that down first, and the logs have all the output.
func (s *Service) Close() {
	s.unsubscribe()
	defer time.AfterFunc(lastOutputGrace, s.stop).Stop()
	s.copying.Wait()
	s.stop()
}

// Handlers returns the terminal actions, by catalogue name.
func (s *Service) Handlers() map[string]action.Handler {
	return map[string]action.Handler{
		protocol.TerminalOpen:   action.Typed(s.open),
		protocol.TerminalRun:    action.Typed(s.run),
		protocol.TerminalInput:  action.Typed(s.input),
		protocol.TerminalRead:   action.Typed(s.read),
		protocol.TerminalList:   s.list,
		protocol.TerminalResize: action.Typed(s.resize),
		protocol.TerminalClose:  action.Typed(s.close),
		protocol.TerminalForget: action.Typed(s.forget),
	}
}

// Controls returns the controls that the relay may call. None can type.
func (s *Service) Controls() map[string]action.Control {
	return map[string]action.Control{owner.ControlSessions: control.Typed(s.listForOwner), owner.ControlClose: control.Typed(s.closeForOwner)}
}

// Streams returns the streams that the relay may open.
func (s *Service) Streams() map[string]action.Stream {
	return map[string]action.Stream{owner.StreamWatch: s.watch}
}

// LocalControls returns the controls that carry secrets. They are for local
// control alone, and must never be offered to the relay.
func (s *Service) LocalControls() map[string]action.Control {
	return map[string]action.Control{ControlAskSecret: control.Typed(s.askSecret), ControlSendSecret: control.Typed(s.sendSecret)}
}

// Duplexes returns the streams that take a keyboard, for local control alone.
func (s *Service) Duplexes() map[string]control.Duplex {
	return map[string]control.Duplex{DuplexAttach: s.attach}
}

// Names returns, in order, every id and name that finds a session or a job.
func (s *Service) Names() []string {
	var names []string
	for _, info := range s.manager.List() {
		if names = append(names, info.ID); info.Name != "" {
			names = append(names, info.Name)
		}
	}
	for _, job := range s.listJobs() {
		names = append(names, job.ID)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// OnChange sets the function to call, on another goroutine, after Names has changed.
func (s *Service) OnChange(changed func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed = changed
}

func (s *Service) observe(event sessions.Event) {
	s.mu.Lock()
	changed := s.changed
	if event.Session.State == sessions.StateExited {
		delete(s.questions, event.Session.ID)
	}
	s.mu.Unlock()
	switch {
	case event.Kind == sessions.EventState && event.Session.State == sessions.StateSecret:
		s.events.Publish(control.Event{Kind: control.KindSecret, Session: event.Session.ID, Text: event.Session.Command})
	case changed != nil && (event.Kind == sessions.EventOpened || event.Kind == sessions.EventForgotten):
		changed()
	}
}
