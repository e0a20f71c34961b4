package sessions

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/holdfast/holdfast/sessions/internal/hook"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

const maxName = 64

// OpenOptions describe a new session. All are optional.
type OpenOptions struct {
	// Name works wherever an id does. No two live sessions share one.
	Name string
	// Cwd is the folder to start in.
	Cwd        string
	Cols, Rows int
}

func (o *OpenOptions) check() error {
	if len(o.Name) > maxName || strings.ContainsFunc(o.Name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return refuse(ErrInvalidArgument, "a session's name is at most %d bytes of printable text; choose another", maxName)
	}
	if strings.ContainsRune(o.Cwd, 0) {
		return refuse(ErrInvalidArgument, "cwd contains a NUL character, which no folder's name can")
	}
	o.Cols, o.Rows = cmp.Or(o.Cols, DefaultCols), cmp.Or(o.Rows, DefaultRows)
	return checkSize(o.Cols, o.Rows)
}

func checkSize(cols, rows int) error {
	if cols < 2 || cols > MaxCols || rows < 1 || rows > MaxRows {
		return refuse(ErrInvalidArgument, "a terminal cannot be %d by %d; give cols from 2 to %d and rows from 1 to %d", cols, rows, MaxCols, MaxRows)
	}
	return nil
}

// Open starts a session and waits until its shell is ready, asks something, or
// has taken DefaultTimeout. An empty profile means the default one.
func (m *Manager) Open(ctx context.Context, profile string, opts OpenOptions) (*Session, error) {
	op, err := m.StartOpen(ctx, profile, opts)
	if err != nil {
		return nil, err
	}
	op.Wait(ctx)
	return op.Session(), nil
}

// StartOpen is Open without the wait. It returns once the shell's process
// exists; ctx bounds only that.
func (m *Manager) StartOpen(ctx context.Context, profile string, opts OpenOptions) (*Operation, error) {
	s, _, err := m.obtain(ctx, profile, opts, false)
	if err != nil {
		return nil, err
	}
	return &Operation{session: s, terms: terms{timeout: DefaultTimeout, budget: DefaultMaxBytes}, command: s.startup}, nil
}

// RunOptions say where [Manager.Run] runs a command.
type RunOptions struct {
	// Profile is that of the session, if one has to be opened.
	Profile string
	// Name defaults to the profile's. Cwd is entered first, in an existing
	// session too.
	OpenOptions
	// Unnamed opens a new session that has no name, whatever sessions there are.
	Unnamed bool
}

// Run runs a command in the live session with the given name, which it opens if
// there is none.
func (m *Manager) Run(ctx context.Context, command string, opts RunOptions, wait Wait) (View, error) {
	return await(ctx)(m.StartRun(ctx, command, opts, wait))
}

// StartRun is Run without the wait. It does not wait for a new shell to be
// ready: the command runs when it is.
func (m *Manager) StartRun(ctx context.Context, command string, opts RunOptions, wait Wait) (*Operation, error) {
	if _, err := checkRun(command, wait); err != nil {
		return nil, err
	}
	if opts.Unnamed {
		opts.Name = ""
	}
	s, isNew, err := m.obtain(ctx, opts.Profile, opts.OpenOptions, !opts.Unnamed)
	if err != nil {
		return nil, err
	}
	if isNew {
		opts.Cwd = ""
	}
	return s.StartRunIn(opts.Cwd, command, wait)
}

// launching reserves a name, and one of the MaxSessions, while a shell is being
// started, so that concurrent opens can neither share a name nor pass the limit.
type launching struct {
	name string
	done chan struct{} // closed by its starter
}

// obtain opens a session or, with reuse, first looks for a live one of that name.
func (m *Manager) obtain(ctx context.Context, profile string, opts OpenOptions, reuse bool) (s *Session, isNew bool, err error) {
	if err := opts.check(); err != nil {
		return nil, false, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	chosen := cmp.Or(profile, m.config.DefaultProfile)
	if reuse {
		opts.Name = cmp.Or(opts.Name, chosen)
	}
	if err := m.awaitNameLocked(ctx, opts.Name); err != nil {
		return nil, false, err
	}
	switch s, _ = m.getLocked(opts.Name); {
	case m.shutDown:
		return nil, false, ErrShutDown
	case s == nil || !s.live() && s.id != opts.Name:
		s, err = m.startLocked(ctx, chosen, opts)
		return s, true, err
	case !reuse:
		return nil, false, refuse(ErrInvalidArgument, "session %s is already called %q; use it, or choose another name", s.id, opts.Name)
	case profile != "" && profile != s.profile:
		return nil, false, refuse(ErrInvalidArgument, "session %q is a %s shell, not %.64q; choose another name, or leave out profile", opts.Name, s.profile, profile)
	}
	return s, false, nil
}

// awaitNameLocked waits, without the lock, until no shell of that name is starting.
func (m *Manager) awaitNameLocked(ctx context.Context, name string) error {
	for ctx.Err() == nil {
		i := slices.IndexFunc(m.starting, func(l *launching) bool { return l.name == name })
		if i < 0 || name == "" {
			break
		}
		done := m.starting[i].done
		m.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
		m.mu.Lock()
	}
	return ctx.Err()
}

// startLocked starts a shell. It drops the lock meanwhile, since WSL takes seconds.
func (m *Manager) startLocked(ctx context.Context, profileName string, opts OpenOptions) (*Session, error) {
	config := m.config
	profile, err := config.profile(profileName)
	if err != nil {
		return nil, err
	}
	live := len(m.starting)
	for _, s := range m.sessions {
		if s.live() {
			live++
		}
	}
	if live >= config.MaxSessions {
		return nil, refuse(ErrCapacity, "%d sessions are open, which is the limit; close one, or use one that is idle", live)
	}
	place := &launching{opts.Name, make(chan struct{})}
	defer close(place.done)
	m.starting = append(m.starting, place)
	m.running.Add(1)
	m.mu.Unlock()
	s := newSession(m, &config, profileName, opts)
	err = s.launch(ctx, launchRequest{profile: profile, cwd: opts.Cwd, cols: opts.Cols, rows: opts.Rows, allowElevated: config.AllowElevated})
	m.mu.Lock()
	m.starting = slices.DeleteFunc(m.starting, func(l *launching) bool { return l == place })
	if err != nil {
		m.running.Done()
		return nil, err
	}
	m.sessions = append(m.sessions, s)
	s.begin()
	if m.shutDown {
		s.StartClose()
		return nil, ErrShutDown
	}
	return s, nil
}

// newID returns 40 random bits, in letters and digits that are hard to misread.
func newID() string { return strings.ToLower(rand.Text()[:8]) }

// launch starts the session's shell, with a hook if it is of a kind that takes one.
func (s *Session) launch(ctx context.Context, req launchRequest) error {
	channel, err := hook.NewChannel(s.manager.painted)
	if err != nil {
		return err
	}
	req.dir, s.channel, s.wsl = channel.Dir, channel, req.profile.WSL != nil
	req.session, s.agentAdvice = s.id, req.profile.agentAdvice()
	req.cwd = s.prepareNested(req.profile, req.cwd)
	s.start.request = req
	term, err := s.startShell(ctx)
	if err != nil {
		_ = channel.Close() // the start's error is the one to tell
		if errors.Is(err, ErrNoFolder) {
			return &Refusal{Kind: ErrInvalidArgument, Cause: err}
		}
		return err
	}
	s.start.terminal.set(term)
	s.term = &s.start.terminal
	return nil
}

// startShell makes one attempt at starting the session's shell.
func (s *Session) startShell(ctx context.Context) (pty.Terminal, error) {
	req := s.start.request
	term, err := launch(ctx, req, func(info shellInfo) (args, env []string, err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		guard, restore := s.guardStart(&info)
		s.chosenFolder = req.chosenFolder(info)
		if s.shell, err = s.installHook(info, restore); s.shell == nil {
			return info.args, nil, err
		}
		s.nest.args = s.shell.Args
		return s.shell.Args, slices.Concat(s.shell.Env, guard), err
	})
	if err != nil {
		return nil, err
	}
	return s.manager.wrap(term, req.cols, req.rows), nil
}
