package sessions

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/hook"
	"github.com/holdfast/holdfast/sessions/internal/pty"
	"github.com/holdfast/holdfast/sessions/internal/redact"
	"github.com/holdfast/holdfast/sessions/internal/text"
	"github.com/holdfast/holdfast/sessions/internal/transcript"
)

// Session is one shell in a terminal.
//
//	running ⇄ idle          (it starts as running, until the first prompt)
//	running ⇄ input, secret
//	any state → exited
//
// One goroutine reads the terminal for as long as it lives. Another writes to
// it while there is something to write. A timer runs while a command does.
type Session struct {
	// Fixed once the shell has started.
	manager           *Manager
	id, name, profile string
	machine           string
	openedAt          time.Time
	term              pty.Terminal
	shell             *hook.Shell // nil without integration
	wsl               bool
	agentAdvice       string        // why the shell has no SSH agent, if it has none
	startup           *command      // a placeholder command that lasts until the first prompt
	done              chan struct{} // closed by the reader once the process tree is gone

	mu       sync.Mutex
	channel  *hook.Channel
	scanner  *escape.Scanner // terminal → scanner → redactor → log
	redactor *redact.Filter
	log      *transcript.Log
	display  display
	prompt   promptState
	queue    writeQueue
	watch    watchState
	report   reportState
	nest     nesting
	start    startState

	state    State
	stateAt  time.Time
	command  *command // the latest; never nil
	exitCode *int
	cwd      string
	closing  bool
	exitedAt time.Time
	runs     int    // how many commands Run has sent
	inputs   uint64 // see InputCount
	asked    int    // how often the state has become input or secret

	chosenFolder string // where the first command runs, if a cwd was given
	lastInput    *Operation
	matchers     []*matcher  // those of the waits under way
	matching     atomic.Bool // there are any; it may be read without the lock
	ownProcesses []int       // those that were there at the first prompt

	changed  signal // the state or the command
	printed  signal // either of those, or the log
	searched signal // a matcher has moved on or finished
}

// signal wakes waiters. It is used under the session's lock.
type signal struct{ ch chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) fire() {
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

func newSession(m *Manager, config *Config, profile string, opts OpenOptions) *Session {
	s := &Session{
		manager: m, id: newID(), name: opts.Name, profile: profile, machine: config.Machine, openedAt: time.Now(),
		log:     transcript.New(KeptOutput, text.Options{Cols: opts.Cols, Rows: opts.Rows, HardWrap: pty.BreaksLines()}),
		startup: &command{started: true}, done: make(chan struct{}), state: StateRunning, nest: newNesting(),
	}
	s.command, s.watch.printedAt, s.watch.typedAt = s.startup, s.openedAt, s.openedAt
	s.redactor = redact.New(s.log.Append)
	return s
}

// begin starts to read a launched session's terminal.
func (s *Session) begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scanner = escape.NewScanner((*sink)(s), s.channel.Nonce, s.channel.Painted)
	s.scanner.AcceptSecond(s.nest.nonce)
	s.manager.publish(EventOpened, s.infoLocked)
	s.armLocked(quietTime)
	go s.read()
}

// read drains the terminal to its end, and then ends the session.
func (s *Session) read() {
	defer s.manager.running.Done()
	buf := make([]byte, 16<<10)
	for {
		s.awaitMatchers()
		n, err := s.term.Read(buf)
		s.receive(buf[:n])
		if err == nil {
			continue
		}
		_ = s.term.Close() // nobody could act on a failure
		if !s.startAgain(s.term.Wait()) {
			break
		}
	}
	s.end(s.term.Wait())
	s.manager.prune()
}

func (s *Session) end(code int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scanner.Close()
	s.endNestedLocked()
	s.cwd, s.command.text = s.redactor.String(s.cwd), s.redactor.String(s.command.text)
	s.redactor.Close()
	s.log.Show(s.log.End())
	s.watch.timer.Stop()
	s.queue.clear()
	s.display.reset()
	_ = s.channel.Close() // at worst an empty temporary folder stays
	s.exitCode, s.exitedAt = &code, time.Now()
	if c := s.command; !c.done {
		c.done, c.killed, c.end = true, true, s.log.End()
		if c.started && !s.closing {
			c.exitCode = &code
		}
		s.reportFinishedLocked(c)
	}
	close(s.done)
	s.setStateLocked(StateExited)
}

func (s *Session) setStateLocked(state State) {
	if state != s.state {
		s.state, s.stateAt = state, time.Now()
		kind := EventState
		if state == StateExited {
			kind = EventExited
		} else if state.asks() {
			s.asked++
		}
		s.manager.publish(kind, s.infoLocked)
	}
	s.changed.fire()
	s.printed.fire()
}

// ID returns the session's id, which is short and random.
func (s *Session) ID() string { return s.id }

// Done returns a channel that is closed once the session has exited and its
// processes are gone.
func (s *Session) Done() <-chan struct{} { return s.done }

func (s *Session) exited() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// live reports whether the session has neither exited nor been told to.
func (s *Session) live() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state != StateExited && !s.closing
}

func (s *Session) checkLiveLocked() error {
	switch {
	case s.closing:
		return refuseWith(StepReopen, ErrSessionExited, "session %s was closed; its output can still be read", s.id)
	case s.state == StateExited:
		return refuseWith(StepReopen, ErrSessionExited, "session %s has exited with code %d; its output can still be read", s.id, *s.exitCode)
	}
	return nil
}

// Info describes the session.
func (s *Session) Info() Info {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.infoLocked()
}

func (s *Session) infoLocked() Info {
	place := s.placeLocked()
	return Info{
		ID: s.id, Name: s.name, Profile: s.profile, State: s.state, Cwd: place.cwd, Inside: place.inside, Shell: place.shell, Remote: place.remote,
		Command: s.summaryLocked(), ExitCode: s.exitCodeLocked(),
		OpenedAt: s.openedAt, CommandAt: s.command.at, StateAt: s.stateAt, ActiveAt: s.watch.activeAt(), ExitedAt: s.exitedAt,
		Cursor: s.log.End(), Cols: s.log.Options.Cols, Rows: s.log.Options.Rows,
	}
}

func (s *Session) exitCodeLocked() *int {
	if s.state != StateIdle && s.state != StateExited {
		return nil
	}
	return copyOf(s.exitCode)
}

// Resize changes the terminal's size, and gives a full-screen program a moment
// to redraw.
func (s *Session) Resize(ctx context.Context, cols, rows int) (View, error) {
	return await(ctx)(s.StartResize(cols, rows))
}

// StartResize is Resize without the wait.
func (s *Session) StartResize(cols, rows int) (*Operation, error) {
	if err := checkSize(cols, rows); err != nil {
		return nil, err
	}
	// ConPTY may paint before it returns, so the reader must be free to run.
	s.display.resizing.Lock()
	defer s.display.resizing.Unlock()
	s.mu.Lock()
	op, err := s.operationLocked(terms{timeout: 2 * time.Second, budget: DefaultMaxBytes}), s.checkLiveLocked()
	old := s.log.Options
	if err == nil {
		s.resizeLocked(cols, rows)
	}
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	err = s.term.Resize(cols, rows)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.resizeLocked(old.Cols, old.Rows)
		return nil, fmt.Errorf("resize session %s: %w", s.id, err)
	}
	s.watch.typedAt, op.settle = time.Now(), quietTime
	if s.state == StateIdle {
		op.timeout = NoWait
	}
	return op, nil
}

// Close ends the session's process tree, and waits until it is gone. The output
// stays readable. Closing a closed session does nothing.
func (s *Session) Close(ctx context.Context) View { return s.StartClose().Wait(ctx) }

// StartClose is Close without the wait.
func (s *Session) StartClose() *Operation {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.startCloseLocked()
	op := s.operationLocked(terms{timeout: DefaultTimeout, budget: DefaultMaxBytes})
	op.untilExit = true
	return op
}

func (s *Session) startCloseLocked() {
	if !s.closing && s.state != StateExited {
		s.closing = true
		s.queue.clear()
		go func() { _ = s.term.Close() }() // the reader sees the end
	}
}
