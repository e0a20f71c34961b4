package session

import (
	"context"
	"image"
	"strings"
	"time"
	"unicode"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/keyboard"
	"github.com/holdfast/holdfast/protocol"
)

// The limits of one action, which keep it within a client's timeout.
const (
	MaxText   = 2000
	MaxChords = 20
	MaxHold   = 10 * time.Second

	typingInterval = 8 * time.Millisecond
	chordInterval  = 50 * time.Millisecond
)

// Click clicks at a point of the capture.
type Click struct {
	At     image.Point
	Button keyboard.Key
	Count  int
}

func (c Click) record() record   { return record{Action: "click", At: []int{c.At.X, c.At.Y}} }
func (Click) movesPointer() bool { return true }

func (c Click) perform(_ context.Context, s *session, seen *display.Capture) error {
	if c.Count < 1 || c.Count > 3 {
		return protocol.Errorf(protocol.InvalidArgument, "count must be 1, 2 or 3.")
	}
	point, err := s.aim(seen, c.At)
	if err != nil {
		return err
	}
	return s.holding(keyboard.Chord{c.Button}, func() error { return s.Input.Click(point, c.Button, c.Count) })
}

// Move moves the pointer to a point of the capture, and turns the wheel there.
type Move struct {
	At     image.Point
	Scroll int
}

func (m Move) record() record   { return record{Action: "move", At: []int{m.At.X, m.At.Y}} }
func (Move) movesPointer() bool { return true }

func (m Move) perform(_ context.Context, s *session, seen *display.Capture) error {
	const most = 50
	if m.Scroll < -most || m.Scroll > most {
		return protocol.Errorf(protocol.InvalidArgument, "scroll must be from -%d to %d.", most, most)
	}
	point, err := s.aim(seen, m.At)
	if err != nil || m.Scroll == 0 {
		return err
	}
	return s.Input.Scroll(point, m.Scroll)
}

func (s *session) aim(seen *display.Capture, at image.Point) (image.Point, error) {
	point, ok := seen.ToScreen(at)
	if !ok {
		return point, protocol.Errorf(OutsideWindow, "(%d, %d) is outside the capture, which is %d by %d pixels.", at.X, at.Y, seen.Size.X, seen.Size.Y)
	}
	if err := s.guard(true); err != nil {
		return point, err
	}
	if err := s.reachable(point); err != nil {
		return point, err
	}
	return point, s.moveTo(point)
}

// Press presses chords in turn, and keeps the last one down for Hold.
type Press struct {
	Keys []string
	Hold time.Duration
}

func (Press) record() record     { return record{Action: "press_keys"} }
func (Press) movesPointer() bool { return false }

func (p Press) perform(ctx context.Context, s *session, _ *display.Capture) error {
	if len(p.Keys) == 0 || len(p.Keys) > MaxChords || p.Hold < 0 || p.Hold > MaxHold {
		return protocol.Errorf(protocol.InvalidArgument, "keys takes 1 to %d entries, and holdMs is at most %d.", MaxChords, MaxHold.Milliseconds())
	}
	chords := make([]keyboard.Chord, len(p.Keys))
	for i, name := range p.Keys {
		var err error
		if chords[i], err = keyboard.Parse(name); err != nil {
			return err
		}
	}
	return s.sequence(ctx, len(chords), "keys", chordInterval, func(i int) error {
		return s.holding(chords[i], func() error {
			if p.Hold > 0 && i == len(chords)-1 {
				return s.keepDown(ctx, chords[i], p.Hold)
			}
			return s.Input.Tap(chords[i])
		})
	})
}

func (s *session) keepDown(ctx context.Context, chord keyboard.Chord, duration time.Duration) error {
	err := s.Input.Press(chord)
	for deadline := time.Now().Add(duration); err == nil && time.Now().Before(deadline); {
		if err = display.Sleep(ctx, min(chordInterval, time.Until(deadline))); err == nil {
			err = s.stillInside(false)
		}
	}
	if err == nil {
		s.Input.Release(chord)
	}
	return err
}

// holding runs press with the watchdog ready to release the chord, and releases
// it here if press is cut short.
func (s *session) holding(chord keyboard.Chord, press func() error) error {
	if s.watchdog.Hold(chord) != nil {
		return s.permitted()
	}
	err := press()
	if err != nil {
		s.Input.Release(chord)
	}
	_ = s.watchdog.Hold(nil) // the next guard reports an ended session
	return err
}

// Type types text, whatever the keyboard layout. A line break is Enter.
type Type struct{ Text string }

func (Type) record() record     { return record{Action: "type_text"} }
func (Type) movesPointer() bool { return false }

func (t Type) perform(ctx context.Context, s *session, _ *display.Capture) error {
	const lineBreak, tab = '\n', '\t'
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(t.Text)
	text := []rune(plain)
	if len(text) > MaxText {
		return protocol.Errorf(protocol.InvalidArgument, "text is limited to %d characters. Send it in parts.", MaxText)
	}
	if strings.ContainsFunc(plain, func(r rune) bool { return unicode.IsControl(r) && r != lineBreak && r != tab }) {
		return protocol.Errorf(protocol.InvalidArgument, "text has a control character. Use press_keys for those.")
	}
	return s.sequence(ctx, len(text), "characters", typingInterval, func(i int) error {
		var chord keyboard.Chord
		switch text[i] {
		case lineBreak:
			chord = keyboard.Chord{keyboard.Enter}
		case tab:
			chord = keyboard.Chord{keyboard.Tab}
		default:
			return s.Input.Type(text[i])
		}
		return s.holding(chord, func() error { return s.Input.Tap(chord) })
	})
}

// sequence runs the guards before every step. It stops when another dialog takes the focus,
// which the caller cannot have seen, and says how far it got.
func (s *session) sequence(ctx context.Context, steps int, unit string, interval time.Duration, step func(int) error) error {
	focus := s.System.Focus()
	for i := range steps {
		err := s.guard(false)
		if err == nil && s.System.Focus() != focus {
			err = protocol.Errorf(WindowChanged, "a dialog opened or closed. Capture the window again.")
		}
		if err == nil {
			err = ctx.Err()
		}
		if err != nil && i > 0 {
			failure := protocol.AsError(err)
			return protocol.Errorf(failure.Code, "%s The first %d of %d %s were sent.", failure.Message, i, steps, unit)
		}
		if err == nil {
			err = step(i)
		}
		if err != nil {
			return err
		}
		time.Sleep(interval)
	}
	return nil
}
