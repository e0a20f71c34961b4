package holder

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/holder/jobs"
	"github.com/holdfast/holdfast/device/internal/holder/recordings"
	"github.com/holdfast/holdfast/device/internal/home/reserve"
	"github.com/holdfast/holdfast/sessions"
)

// lastOutputGrace is how long jobs' logs get to catch up at Close.
const lastOutputGrace = 2 * time.Second

// Options say where a Holder keeps its files.
type Options struct {
	Home string
	// Scope names the folder in which the holder keeps what callers were told of
	// their shells. The next holder with the same scope tells them of the end. No
	// two running holders may share one.
	Scope string
	// ClientsEnd says that an orderly Close means that the clients have left, as on
	// stdio. The next holder then cannot tell whether its callers are the same.
	ClientsEnd bool
	// IdleLimit is how long a caller's own shell may go unused. It is a day if zero.
	IdleLimit time.Duration
	// MoveDelay is how long the news of a move is held back. It is half a second if zero.
	MoveDelay time.Duration
	// LogCommand, if set, is given the start and end of each command that a shell runs.
	LogCommand func(action.Command) error
}

// Holder is the Shells of this process. It is safe for concurrent use.
type Holder struct {
	options     Options
	manager     *sessions.Manager
	jobs        jobs.Store
	recorder    *recordings.Recorder
	unsubscribe func()
	headings    headings
	reserve     *reserve.Reserve
	origins     *origins
	commandLog  commandLog

	life    context.Context // ends at Close
	stop    context.CancelFunc
	copying sync.WaitGroup // the jobs whose logs are being written

	mu          sync.Mutex // taken before the manager's
	config      Config
	directory   Directory
	store       store
	records     map[Slot]*record
	kept        map[string]*record // by id: the sessions that the manager has, live or ended
	moves       map[callerSlot]move
	attention   attention
	reaper      *time.Timer // nil unless it is running
	subscribers []*func(Event)
	logging     map[string]runningJob // by name
	questions   map[string]question   // by session id: the latest that the owner was shown
}

var _ Shells = (*Holder)(nil)

// New returns a Holder that has no profiles until Configure.
func New(options Options) (*Holder, error) {
	manager, err := sessions.NewManager(sessions.Config{})
	if err != nil {
		return nil, err
	}
	h := &Holder{
		options: options, manager: manager, jobs: jobs.Open(options.Home), records: map[Slot]*record{}, kept: map[string]*record{},
		logging: map[string]runningJob{}, questions: map[string]question{}, moves: map[callerSlot]move{},
	}
	h.store = store{folder: filepath.Join(shellsFolder(options.Home), cmp.Or(options.Scope, "device")), warn: func(err error) {
		h.publishLocked(Event{Kind: EventWarning, Text: fmt.Sprintf("after a restart, callers will not be told that their shells are gone: %v", err)})
	}}
	for _, r := range h.store.load() {
		if h.records[r.Slot] = r; !r.Forgotten {
			h.directory.Add(r.Entry)
		}
		h.loadMoves(r)
	}
	h.life, h.stop = context.WithCancel(context.Background())
	h.recorder = recordings.New(manager, recordings.Config{Home: options.Home, Wanted: h.isRecorded, Warn: h.warn})
	h.reserve, h.origins = reserve.In(options.Home), newOrigins()
	h.attention = attention{mu: &h.mu, publishLocked: h.publishLocked, sessions: map[string]*attended{}}
	h.watchCommands()
	h.unsubscribe = manager.Subscribe(h.observe)
	return h, nil
}

// Close ends every shell, and completes the logs and recordings. If ctx ends
// before the shells have, it returns ctx's error.
func (h *Holder) Close(ctx context.Context) error {
	h.noteStopping()
	err := h.manager.Shutdown(ctx)
	h.unsubscribe()
	defer time.AfterFunc(lastOutputGrace, h.stop).Stop()
	h.copying.Wait()
	h.stop()
	h.commandLog.close()
	h.recorder.Close()
	return err
}

// noteStopping records that the live shells end with this holder.
func (h *Holder) noteStopping() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.reaper != nil {
		h.reaper.Stop()
	}
	for _, r := range h.records {
		if h.refreshLocked(r) != sessions.StateExited {
			r.End, r.Lost = endStopped, true
			h.store.save(r, false)
		}
		if h.options.ClientsEnd && len(r.Callers) > 0 {
			h.partLocked(r)
		}
	}
}

// partLocked makes the callers of a record strangers to it. The next client is
// most likely a new conversation, so it is spared the news of a shell that was
// closed on purpose or never left its starting folder.
func (h *Holder) partLocked(r *record) {
	start := sessions.ExpandHome(cmp.Or(h.config.Sessions.Profiles[r.Profile].Cwd, "~"))
	if r.End == endClosed || r.Cwd == "" || filepath.Clean(r.Cwd) == filepath.Clean(start) {
		h.dropLocked(r)
		return
	}
	clear(r.Callers)
	r.EndTold = false
	h.store.save(r, false)
}

// OwnsProcess reports whether a process belongs to any session.
func (h *Holder) OwnsProcess(pid int) bool { return h.manager.OwnsProcess(pid) }

// Empty reports whether it has no session, nor the output of one that has ended.
func (h *Holder) Empty() bool { return len(h.manager.List()) == 0 }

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

func (h *Holder) isRecorded(profile string) bool {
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
	h.recorder.Observe(event)
	h.mu.Lock()
	defer h.mu.Unlock()
	info := event.Session
	if r := h.recordOfLocked(info.ID); r != nil {
		h.refreshLocked(r)
	}
	h.attention.stateLocked(info.ID, info.State)
	switch event.Kind {
	case sessions.EventOpened: // the start that opened it adds it
	case sessions.EventForgotten:
		h.releaseLocked(info.ID)
		h.headings.forget(info.ID)
		h.attention.forgetLocked(info.ID)
		h.origins.forget(info.ID)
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

func (h *Holder) removeLocked(id string) {
	if entry, known := h.directory.byID[id]; known {
		h.directory.Remove(id)
		h.publishLocked(Event{Kind: EventRemoved, Sessions: []Entry{entry}})
	}
}
