package holder

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/holder/jobs"
	"github.com/holdfast/holdfast/device/internal/holder/recordings"
	"github.com/holdfast/holdfast/sessions"
)

// lastOutputGrace is how long jobs' logs get to catch up at Close.
const lastOutputGrace = 2 * time.Second

// Options say where a Holder keeps its files.
type Options struct {
	Home string
}

// Holder is the Shells of this process. It is safe for concurrent use.
type Holder struct {
	manager     *sessions.Manager
	jobs        jobs.Store
	recorder    *recordings.Recorder
	unsubscribe func()

	life    context.Context // ends at Close
	stop    context.CancelFunc
	copying sync.WaitGroup // the jobs whose logs are being written

	mu          sync.Mutex // taken before the manager's
	config      Config
	directory   Directory
	subscribers []*func(Event)
	logging     map[string]chan struct{} // by job: closed when its log is complete
	questions   map[string]question      // by session id: the latest that the owner was shown
}

var _ Shells = (*Holder)(nil)

// New returns a Holder that has no profiles until Configure.
func New(options Options) (*Holder, error) {
	manager, err := sessions.NewManager(sessions.Config{})
	if err != nil {
		return nil, err
	}
	h := &Holder{manager: manager, jobs: jobs.Open(options.Home), logging: map[string]chan struct{}{}, questions: map[string]question{}}
	h.life, h.stop = context.WithCancel(context.Background())
	h.recorder = recordings.Start(manager, recordings.Config{Home: options.Home, Wanted: h.records, Warn: h.warn})
	h.unsubscribe = manager.Subscribe(h.observe)
	return h, nil
}

// Close ends every shell, and completes the logs and recordings. If ctx ends
// before the shells have, it returns ctx's error.
func (h *Holder) Close(ctx context.Context) error {
	err := h.manager.Shutdown(ctx)
	h.unsubscribe()
	defer time.AfterFunc(lastOutputGrace, h.stop).Stop()
	h.copying.Wait()
	h.stop()
	h.recorder.Close()
	return err
}

// OwnsProcess reports whether a process belongs to any session.
func (h *Holder) OwnsProcess(pid int) bool { return h.manager.OwnsProcess(pid) }

// Configure implements Shells.
func (h *Holder) Configure(_ context.Context, config Config) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.manager.Reconfigure(config.Sessions); err != nil {
		return err
	}
	h.config = config
	return nil
}

func (h *Holder) records(profile string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Contains(h.config.Record, profile)
}

// Subscribe implements Shells.
func (h *Holder) Subscribe(notify func(Event)) (cancel func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	notify(Event{Kind: EventSnapshot, Sessions: h.directory.Entries()})
	h.subscribers = append(h.subscribers, &notify)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.subscribers = slices.DeleteFunc(h.subscribers, func(other *func(Event)) bool { return other == &notify })
	}
}

func (h *Holder) publishLocked(event Event) {
	for _, notify := range h.subscribers {
		(*notify)(event)
	}
}

func (h *Holder) warn(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.publishLocked(Event{Kind: EventWarning, Text: fmt.Sprintf(format, args...)})
}

// observe passes on the manager's events.
func (h *Holder) observe(event sessions.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	info := event.Session
	switch event.Kind {
	case sessions.EventOpened: // the start that opened it adds it
	case sessions.EventForgotten:
		h.removeLocked(info.ID)
	case sessions.EventExited:
		delete(h.questions, info.ID)
		h.publishLocked(Event{Kind: EventState})
	case sessions.EventState:
		if info.State == sessions.StateSecret {
			h.publishLocked(Event{Kind: EventSecret, Sessions: []Entry{{ID: info.ID}}, Text: info.Command})
		}
		h.publishLocked(Event{Kind: EventState})
	}
}

// add enters a session in the directory, unless it is there.
func (h *Holder) add(session *sessions.Session) Entry {
	h.mu.Lock()
	defer h.mu.Unlock()
	if entry, known := h.directory.byID[session.ID()]; known {
		return entry
	}
	info := session.Info()
	entry := Entry{ID: info.ID, Name: info.Name, Profile: info.Profile, OpenedAt: info.OpenedAt}
	entry.Slot = NamedSlot(entry.Label())
	h.directory.Add(entry)
	h.publishLocked(Event{Kind: EventAdded, Sessions: []Entry{entry}})
	return entry
}

func (h *Holder) removeLocked(id string) {
	if entry, known := h.directory.byID[id]; known {
		h.directory.Remove(id)
		h.publishLocked(Event{Kind: EventRemoved, Sessions: []Entry{entry}})
	}
}
