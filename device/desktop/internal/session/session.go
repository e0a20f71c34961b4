// Package session decides whether input may be injected, and injects it.
//
// A session is for one window. It begins only when the user presses Allow on
// the watchdog's panel, so neither a new call nor a new process gets around
// Stop, a pause or the time limit. Every action passes the guards and the
// governor, and is audited without its text or keys.
package session

import (
	"context"
	"errors"
	"fmt"
	"image"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/time/rate"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/keyboard"
	"github.com/holdfast/holdfast/device/desktop/internal/watchdog"
	"github.com/holdfast/holdfast/protocol"
)

// The error codes of the tools that send input.
const (
	NoSession     protocol.Code = "NO_SESSION"
	NotAllowed    protocol.Code = "AWAITING_USER"
	Ended         protocol.Code = "SESSION_ENDED"
	OutsideWindow protocol.Code = "OUTSIDE_WINDOW"
	WindowChanged protocol.Code = "WINDOW_CHANGED"
	UserActive    protocol.Code = "USER_ACTIVE"
)

// The limits that governor.go puts on a session's actions.
const (
	actionsPerSecond = 4
	mostFailures     = 3
	lifetime         = 30 * time.Minute
)

// Input injects events. Each call is one batch, which the user's own input
// cannot split.
type Input interface {
	Move(image.Point) error
	Click(at image.Point, button keyboard.Key, count int) error
	Scroll(at image.Point, notches int) error
	// Tap presses and releases; Press only presses.
	Tap(keyboard.Chord) error
	Press(keyboard.Chord) error
	Release(keyboard.Chord)
	Type(rune) error
	// UserHolding reports that a modifier or mouse button is down.
	UserHolding() bool
	// Elevated reports that this process runs as administrator.
	Elevated() bool
}

// Config is what a Driver works with.
type Config struct {
	System    display.System
	Input     Input
	Camera    *display.Camera
	Launch    func() (watchdog.Process, error)
	AuditFile string
}

// Driver holds at most one session. It is safe for concurrent use.
type Driver struct {
	config Config
	// turn is locked for the whole of an action, so that actions run one at a time.
	turn sync.Mutex

	mu      sync.Mutex
	current *session
}

type session struct {
	Config
	target   display.Window
	watchdog *watchdog.Conn
	limiter  *rate.Limiter
	over     chan struct{} // closed when its end is audited and its watchdog has left

	animated []image.Rectangle // under Driver.mu

	// Under Driver.turn.
	failures int
	entered  bool        // the pointer has been moved into the window since the user last gave permission
	parked   image.Point // where the session last left the pointer
}

// NewDriver returns a driver with no session.
func NewDriver(config Config) *Driver { return &Driver{config: config} }

// Start asks the user for a session on a window, or goes on waiting for the
// answer, and then captures the window.
func (d *Driver) Start(ctx context.Context, handle display.Handle, animated []image.Rectangle, wait time.Duration) (*display.Capture, error) {
	s, err := d.open(handle, animated)
	if err != nil {
		return nil, err
	}
	if !s.watchdog.Allowed() {
		select {
		case <-s.watchdog.Permitted():
		case <-s.watchdog.Context().Done():
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	d.turn.Lock()
	defer d.turn.Unlock()
	if err := s.permitted(); err != nil {
		return nil, err
	}
	s.enter(ctx)
	return s.Camera.Settled(ctx, handle, display.DefaultBudget, animated)
}

func (d *Driver) open(handle display.Handle, animated []image.Rectangle) (*session, error) {
	target, err := display.Find(d.config.System, handle)
	if err != nil {
		return nil, err
	}
	if d.config.Input.Elevated() {
		return nil, protocol.Errorf(protocol.Forbidden, "holdfast-desktop is running as administrator, and sends no input that way. Ask the user to start it without elevation.")
	}
	if err := errors.Join(protected(target), checkAnimated(target, animated)); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.current; s == nil || s.watchdog.Err() != nil {
		if s != nil {
			<-s.over
		}
		if d.current, err = begin(d.config, target); err != nil {
			return nil, err
		}
	} else if s.target.Handle != handle {
		return nil, protocol.Errorf(protocol.SessionBusy, "a session is open on window %d. Call end_session first.", s.target.Handle)
	}
	d.current.animated = animated
	return d.current, nil
}

func begin(config Config, target display.Window) (*session, error) {
	s := &session{Config: config, target: target, limiter: rate.NewLimiter(actionsPerSecond, 1), over: make(chan struct{})}
	if err := s.audit(record{Action: "start_session", Outcome: "asked"}); err != nil {
		return nil, err
	}
	process, err := config.Launch()
	if err != nil {
		return nil, err
	}
	s.watchdog = watchdog.Attach(process, label(target), target.Handle)
	go func() {
		defer close(s.over)
		if display.Sleep(s.watchdog.Context(), lifetime) == nil {
			s.watchdog.End(fmt.Errorf("it reached the limit of %.0f minutes", lifetime.Minutes()))
		}
		_ = s.audit(record{Action: "end_session", Outcome: s.watchdog.Err().Error()}) // it is over either way
		<-s.watchdog.Gone()
	}()
	return s, nil
}

// label names a window on the panel. The program comes first and the title is
// one short line, because a page can choose its own title.
func label(window display.Window) string {
	title := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, window.Title)
	return fmt.Sprintf("%s: %.60s", window.Program, title)
}

// End ends any session, and waits for its keys to be released.
func (d *Driver) End() {
	if s, _ := d.session(); s != nil {
		s.watchdog.End(errors.New("the caller ended it"))
		d.turn.Lock()
		defer d.turn.Unlock()
		<-s.over
	}
}

// Animated returns the areas of a window whose changes its session overlooks.
func (d *Driver) Animated(handle display.Handle) []image.Rectangle {
	if s, animated := d.session(); s != nil && s.target.Handle == handle && s.watchdog.Err() == nil {
		return animated
	}
	return nil
}

func (d *Driver) session() (*session, []image.Rectangle) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.current == nil {
		return nil, nil
	}
	return d.current, d.current.animated
}

// permitted reports whether the user's permission stands at this moment.
func (s *session) permitted() error {
	if window, ok := s.System.Window(s.target.Handle); !ok || window.PID != s.target.PID {
		s.watchdog.End(errors.New("its window closed"))
	}
	if err := s.watchdog.Err(); err != nil {
		return protocol.Errorf(Ended, "the session is over: %v. Another needs start_session and the user's Allow; ask them first.", err)
	}
	if !s.watchdog.Allowed() {
		return protocol.Errorf(NotAllowed, "the user has to press Allow, or after a pause Resume, on the Holdfast panel at the top of their screen. "+
			"Tell them, and call start_session to wait for it.")
	}
	return nil
}

// enter brings the pointer from the panel's button into the window, once for
// each permission. If that fails, the guards say what is in the way.
func (s *session) enter(ctx context.Context) {
	if s.entered {
		return
	}
	s.entered = true
	// The watchdog is bringing the window to the front.
	for range 20 {
		if s.inside(s.System.Focus()) == nil || display.Sleep(ctx, 50*time.Millisecond) != nil {
			break
		}
	}
	window, _ := s.System.Window(s.System.Focus())
	middle := window.Bounds.Min.Add(window.Bounds.Size().Div(2))
	if s.permitted() == nil && s.reachable(middle) == nil && !s.Input.UserHolding() {
		_ = s.moveTo(middle)
	}
}
