// Package terminal is the capability of persistent shells. It plans the terminal
// actions as requests to a holder, words the replies for the caller, and passes
// on the controls through which the owner sees and steps into a session.
package terminal

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// lookTimeout bounds a question to the holder that no caller's deadline covers.
const lookTimeout = 2 * time.Second

// Config is what a Service needs.
type Config struct {
	Shells holder.Shells
	// Events is told of warnings, and when a session waits for a secret.
	Events *control.Feed
	// Seat, if set, stands for the grant of a client on stdio.
	Seat *holder.Seat
	// HostFolder, if set, turns a cwd in a workspace root into the machine's path.
	HostFolder func(cwd string) (string, error)
	// RemoteSecrets, if set, reports whether the owner may type passwords on the dashboard.
	RemoteSecrets func() bool
	// NamesChanged, if set, is called after Names has changed. It must not block or call Names.
	NamesChanged func()
	// SessionChanged, if set, is called after any change to a session. It must not block.
	SessionChanged func()
}

// Service offers a holder's sessions to callers and to the owner.
type Service struct {
	config      Config
	shells      holder.Shells
	unsubscribe func()
	hints       hintMemory

	mu             sync.Mutex
	directory      holder.Directory // a copy of the holder's
	profiles       map[string]sessions.Profile
	defaultProfile string
}

// New returns a Service that has no profiles until Configure.
func New(config Config) *Service {
	s := &Service{config: config, shells: config.Shells}
	s.unsubscribe = s.shells.Subscribe(s.observe)
	return s
}

// Close stops the Service's events. It leaves the holder as it is.
func (s *Service) Close() { s.unsubscribe() }

// Configure replaces the configuration. Open shells are left as they are.
func (s *Service) Configure(ctx context.Context, config holder.Config) error {
	if config.Sessions.DefaultProfile == "" {
		config.Sessions.DefaultProfile = sessions.DefaultProfile(config.Sessions.Profiles)
	}
	if err := s.shells.Configure(ctx, config); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.profiles, s.defaultProfile = config.Sessions.Profiles, config.Sessions.DefaultProfile
	return nil
}

// Profiles returns the profiles' names, in order.
func (s *Service) Profiles() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.profiles))
}

// Handlers returns the terminal actions, by catalogue name.
func (s *Service) Handlers() map[string]action.Handler {
	plan := action.Typed(s.plan)
	return map[string]action.Handler{
		protocol.TerminalOpen: plan, protocol.TerminalRun: plan, protocol.TerminalInput: plan, protocol.TerminalRead: plan,
		protocol.TerminalResize: plan, protocol.TerminalClose: plan, protocol.TerminalForget: plan,
		protocol.TerminalList: s.list,
	}
}

// Controls returns the controls that the relay may call. None can type.
func (s *Service) Controls() map[string]action.Control {
	return s.forward(owner.ControlSessions, owner.ControlClose, owner.ControlOutputBlocks, owner.ControlOutputFind)
}

// LocalControls returns the controls that carry secrets. They are for local
// control alone, and must never be offered to the relay.
func (s *Service) LocalControls() map[string]action.Control {
	return s.forward(holder.ControlAskSecret, holder.ControlSendSecret)
}

func (s *Service) forward(names ...string) map[string]action.Control {
	controls := map[string]action.Control{}
	for _, name := range names {
		controls[name] = func(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
			return s.shells.Control(ctx, name, args)
		}
	}
	return controls
}

// Streams returns the streams that the relay may open.
func (s *Service) Streams() map[string]action.Stream {
	streams := map[string]action.Stream{}
	for _, name := range []string{owner.StreamWatch, owner.StreamOutput} {
		streams[name] = func(ctx context.Context, args json.RawMessage, out io.Writer) error {
			return s.shells.Stream(ctx, name, args, nil, out)
		}
	}
	return streams
}

// Duplexes returns the streams that take a keyboard, for local control alone.
func (s *Service) Duplexes() map[string]control.Duplex {
	return map[string]control.Duplex{holder.DuplexAttach: func(ctx context.Context, args json.RawMessage, in io.Reader, out io.Writer) error {
		return s.shells.Stream(ctx, holder.DuplexAttach, args, in, out)
	}}
}

// Listing returns the owner's list of sessions and jobs.
func (s *Service) Listing() (owner.Listing, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookTimeout)
	defer cancel()
	return s.shells.List(ctx, "")
}

// Names returns, in order, every id and name that finds a session or a job.
func (s *Service) Names() []string {
	var names []string
	listing, _ := s.Listing() // without the names, a caller only has to name the device
	for _, job := range listing.Jobs {
		names = append(names, job.ID)
	}
	for _, session := range listing.Sessions {
		names = append(names, session.ID, cmp.Or(session.Name, session.ID))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// observe follows the holder's events.
func (s *Service) observe(event holder.Event) {
	switch event.Kind {
	case holder.EventWarning:
		s.config.Events.Warn("%s", event.Text)
	case holder.EventSecret:
		s.config.Events.Publish(control.Event{Kind: control.KindSecret, Session: event.Sessions[0].ID, Text: event.Text})
	case holder.EventSnapshot, holder.EventAdded, holder.EventRemoved, holder.EventJobs:
		s.namesChanged() // first, since a start does not tell of a session that is in the directory
		s.updateDirectory(event)
	case holder.EventState:
	}
	if s.config.SessionChanged != nil {
		s.config.SessionChanged()
	}
}

func (s *Service) namesChanged() {
	if s.config.NamesChanged != nil {
		s.config.NamesChanged()
	}
}

func (s *Service) updateDirectory(event holder.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.directory.Apply(event)
}
