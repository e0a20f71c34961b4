package sessions

import (
	"sync"

	"github.com/holdfast/holdfast/sessions/internal/pty"
	"github.com/holdfast/holdfast/sessions/internal/screen"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

// maxScreenLag is how much a full-screen program may print before the emulator
// has to follow. The program may never draw again what it drew first.
const maxScreenLag = 1 << 20

// display is the terminal's side of a session. Its parts read the log only when
// they are asked something, so a flood costs them nothing.
type display struct {
	resizing sync.Mutex // taken before the session's lock, which guards the rest

	modes    screen.Modes
	console  consoleState
	cursor   *text.Renderer // nil until a program asks where the cursor is
	cursorAt int64          // how far cursor has read

	enteredAt int64          // where the alternate screen began
	shown     bool           // a program draws on the whole screen
	emulator  *screen.Screen // nil unless shown, and looked at
	drawnTo   int64          // how far emulator has read
}

func (d *display) reset() {
	d.modes.Alternate, d.modes.Addressed, d.modes.Rewound = false, false, false
	d.shown, d.emulator = false, nil
}

// recentLocked returns from, or a later offset from which a screenful follows.
func (s *Session) recentLocked(from int64) int64 {
	reach := int64(64<<10 + 4*s.log.Options.Cols*s.log.Options.Rows)
	if recent := s.log.End() - reach; recent > from {
		return s.log.Align(recent)
	}
	return from
}

// switchScreenLocked stores a sequence that enters or leaves the alternate
// screen. What is drawn there is no part of the text.
func (s *Session) switchScreenLocked(seq []byte) {
	s.redactor.Flush()
	d, at := &s.display, s.log.End()
	s.log.SwitchScreen(seq, d.modes.Alternate)
	d.shown, d.emulator = d.modes.Alternate, nil
	if d.modes.Alternate {
		d.enteredAt = at
		return
	}
	d.modes.Addressed, d.modes.Rewound = false, false
	if s.state.asks() {
		s.setStateLocked(StateRunning)
	}
}

// restoreMarginsLocked turns wrapping back on and ends a scroll region, which a
// progress display leaves behind if it is killed. Later output would overwrite
// itself. A console that paints has a grid of its own, which is out of reach.
func (s *Session) restoreMarginsLocked() {
	if opts := s.log.Current(); opts.Confines() && !opts.Painted {
		s.redactor.Flush()
		s.log.Follow(nil)
		s.log.Append([]byte("\x1b[?7h\x1b7\x1b[r\x1b8"))
	}
}

// noticeScreenLocked finds programs such as top, which take the whole screen
// without switching to the alternate one.
func (s *Session) noticeScreenLocked(probe pty.Probe) {
	d := &s.display
	raw := probe.Canonical == pty.No && (probe.ShellInFront != pty.Yes || probe.Reading == pty.Yes) ||
		probe.Canonical == pty.Unknown && d.modes.CursorKeys
	if d.shown = d.modes.Alternate || d.modes.Addressed && raw && (d.modes.CursorHidden || d.modes.CursorKeys); !d.shown {
		d.emulator = nil
	}
}

func (s *Session) keepScreenLocked() {
	d := &s.display
	if d.modes.Alternate && s.log.End()-max(d.drawnTo, d.enteredAt) > maxScreenLag {
		s.screenLocked()
	}
}

// screenLocked returns the emulator, up to date. It is kept only while a program
// draws on the whole screen.
func (s *Session) screenLocked() *screen.Screen {
	d := &s.display
	emulator, from := d.emulator, d.drawnTo
	if emulator == nil || s.log.End()-from > 2*maxScreenLag {
		emulator, from = screen.New(s.log.Options.Cols, s.log.Options.Rows), s.recentLocked(0)
		if d.modes.Alternate {
			from = s.log.Clamp(d.enteredAt)
		}
	}
	for _, p := range s.log.Chunks(from, s.log.End()) {
		emulator.Write(p)
	}
	if d.shown {
		d.emulator, d.drawnTo = emulator, s.log.End()
	}
	return emulator
}

func (s *Session) resizeLocked(cols, rows int) {
	if s.display.shown {
		s.screenLocked().Resize(cols, rows)
	}
	s.log.Options.Cols, s.log.Options.Rows = cols, rows
	// A console that paints has frames of the old size on their way. Its first one at
	// the new size starts in the top left corner.
	current := s.log.Current()
	if changed := cols != current.Cols || rows != current.Rows; changed && !s.paintsLocked() {
		s.applySizeLocked()
	} else {
		s.display.console.resizeDue = changed
	}
	if s.channel.Painted && s.state == StateIdle {
		// ConPTY may paint the whole screen again, which is not new output.
		s.prompt.repainting = true
		s.log.Hide(s.log.End())
		s.armLocked(quietTime)
	}
	s.printed.fire()
}
