package sessions

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast/holdfast/sessions/internal/pty"
)

// Closed sessions stay readable until there are too many, or they hold too much.
const (
	maxClosed      = 64
	maxClosedBytes = 4 * KeptOutput
)

// Config configures a Manager.
type Config struct {
	// Profiles are the shells that can be opened, such as [Discover] finds.
	Profiles map[string]Profile
	// DefaultProfile is used when none is named. If empty, [DefaultProfile] picks.
	DefaultProfile string
	// MaxSessions bounds the live sessions. It is DefaultMaxSessions if zero.
	MaxSessions int
	// Machine names this machine in hints that ask its operator to act.
	Machine string
	// AllowElevated lets a WSL shell run as root.
	AllowElevated bool
}

// Manager owns a set of sessions.
type Manager struct {
	events   bus[Event]
	commands bus[CommandEvent]
	running  sync.WaitGroup // shells that are starting or alive
	// painted and wrap say how marks travel. Tests replace them to play ConPTY.
	painted bool
	wrap    func(t pty.Terminal, cols, rows int) pty.Terminal

	mu       sync.Mutex // taken before any session's
	config   Config
	sessions []*Session // oldest first
	starting []*launching
	shutDown bool
}

// NewManager returns a manager with no sessions.
func NewManager(config Config) (*Manager, error) {
	m := &Manager{painted: runtime.GOOS == "windows", wrap: func(t pty.Terminal, _, _ int) pty.Terminal { return t }}
	if err := m.Reconfigure(config); err != nil {
		return nil, err
	}
	return m, nil
}

// Reconfigure replaces the configuration. Open sessions are left as they are.
func (m *Manager) Reconfigure(config Config) error {
	config.Profiles = maps.Clone(config.Profiles)
	for _, name := range slices.Sorted(maps.Keys(config.Profiles)) {
		if err := config.Profiles[name].Validate(); err != nil {
			return refuse(ErrInvalidArgument, "profile %q: %w", name, err)
		}
	}
	if config.MaxSessions < 0 {
		return refuse(ErrInvalidArgument, "the limit on sessions is %d; it cannot be negative", config.MaxSessions)
	}
	config.MaxSessions = cmp.Or(config.MaxSessions, DefaultMaxSessions)
	if config.DefaultProfile == "" {
		config.DefaultProfile = DefaultProfile(config.Profiles)
	} else if _, err := config.profile(config.DefaultProfile); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.config = config
	return nil
}

func (c *Config) profile(name string) (Profile, error) {
	p, ok := c.Profiles[name]
	switch {
	case ok:
		return p, nil
	case len(c.Profiles) == 0:
		return p, refuse(ErrUnknownProfile, "there are no profiles; install bash, zsh or PowerShell, or configure a profile")
	}
	return p, refuse(ErrUnknownProfile, "there is no profile %.64q; use one of: %s", name, strings.Join(slices.Sorted(maps.Keys(c.Profiles)), ", "))
}

// Profiles returns the profiles' names in order, and the default one.
func (m *Manager) Profiles() (names []string, defaultProfile string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.config.Profiles)), m.config.DefaultProfile
}

// Get finds a session by id or name. A name means the live session that has it
// or, failing that, the last one that did.
func (m *Manager) Get(idOrName string) (*Session, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.getLocked(idOrName)
}

func (m *Manager) getLocked(idOrName string) (*Session, error) {
	// A name is reused only once its session has exited, so only the newest
	// session with a name can be live.
	for _, s := range slices.Backward(m.sessions) {
		if s.id == idOrName || s.name == idOrName && idOrName != "" {
			return s, nil
		}
	}
	return nil, refuseWith(StepList, ErrUnknownSession, "there is no session %.64q", idOrName)
}

func (m *Manager) all() []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.sessions)
}

// List describes every session, live or closed, oldest first.
func (m *Manager) List() []Info {
	infos := []Info{}
	for _, s := range m.all() {
		infos = append(infos, s.Info())
	}
	return infos
}

// OwnsProcess reports whether a process belongs to any session.
func (m *Manager) OwnsProcess(pid int) bool {
	return slices.ContainsFunc(m.all(), func(s *Session) bool { return !s.exited() && s.term.Owns(pid) })
}

// Forget drops a closed session and its output.
func (m *Manager) Forget(idOrName string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, err := m.getLocked(idOrName)
	if err != nil {
		return err
	}
	if s.live() {
		return refuse(ErrSessionBusy, "session %s is still open; close it first", s.id)
	}
	m.forgetLocked(s)
	return nil
}

func (m *Manager) forgetLocked(s *Session) {
	m.sessions = slices.DeleteFunc(m.sessions, func(other *Session) bool { return other == s })
	info := s.Info()
	m.publish(EventForgotten, func() Info { return info })
}

// prune forgets the sessions that closed first, once there are too many.
func (m *Manager) prune() {
	m.mu.Lock()
	defer m.mu.Unlock()
	var closed []Info
	for _, s := range m.sessions {
		if s.exited() {
			closed = append(closed, s.Info())
		}
	}
	slices.SortStableFunc(closed, func(a, b Info) int { return b.ExitedAt.Compare(a.ExitedAt) })
	var size int64
	for i, info := range closed {
		if size += min(info.Cursor, KeptOutput); i >= maxClosed || size > maxClosedBytes {
			s, _ := m.getLocked(info.ID) // it was listed under this lock
			m.forgetLocked(s)
		}
	}
}

// Shutdown closes every session and refuses new ones. It returns when their
// processes are gone. If ctx ends first, the closing goes on without the caller.
func (m *Manager) Shutdown(ctx context.Context) error {
	m.mu.Lock()
	m.shutDown = true
	for _, s := range m.sessions {
		s.StartClose()
	}
	m.mu.Unlock()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		m.running.Wait()
		m.events.shutdown()
		m.commands.shutdown()
	}()
	select {
	case <-finished:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
