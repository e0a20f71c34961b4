package sessions

import (
	"strings"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/hook"
	"github.com/holdfast/holdfast/sessions/internal/screen"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

// win32InputMode is how ConPTY asks its terminal for Windows key events, which a
// viewer must not send.
const win32InputMode = 9001

// receive takes one read from the terminal.
func (s *Session) receive(p []byte) {
	if len(p) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watch.printedAt = time.Now()
	before := s.log.End()
	s.scanner.SetWidth(s.log.Current().Cols)
	s.scanner.Write(p)
	s.startUnmarkedLocked()
	if s.state.asks() && !s.display.shown && s.log.End() > before {
		s.setStateLocked(StateRunning)
	}
	if s.state != StateIdle || s.redactor.Holding() || s.scanner.Holding() || s.prompt.repainting || s.mayReturnLocked() {
		s.armLocked(quietTime)
	}
	s.keepScreenLocked()
	s.printed.fire()
}

// sink is the session as its scanner sees it, with the lock held.
type sink Session

func (k *sink) Text(p []byte) {
	k.display.console.hasText, k.display.console.justCleared = true, false
	k.redactor.Text(p)
}

func (k *sink) Styled(p []byte) {
	k.display.console.hasText, k.display.console.justCleared = true, false
	k.redactor.Styled(p)
}

func (k *sink) Repeat(char []byte) {
	k.log.SetPainted(true)
	k.redactor.Repeat(char)
}

func (k *sink) Note(p []byte) { k.redactor.Note(p) }

func (k *sink) Mark(body string) {
	s := (*Session)(k)
	mark, ok := s.routeMarkLocked(body)
	if !ok || s.repaintedLocked(mark) {
		return
	}
	if mark.Kind == hook.Done && !s.channel.Painted {
		s.log.SetPainted(false) // ssh has left the Windows machine
	}
	paste := s.display.modes.Paste
	if s.markLocked(mark); s.paintsLocked() {
		s.afterPaintedMarkLocked(mark, paste)
	}
}

// Sequence answers queries and keeps them out of the stream, so that no
// viewer's terminal answers them again.
func (k *sink) Sequence(seq []byte) {
	s, modes := (*Session)(k), &k.display.modes
	s.followConsoleLocked(seq)
	if seq[1] == '[' && seq[len(seq)-1] == 'm' {
		s.redactor.Sequence(seq)
		return
	}
	var reply string
	var dropped bool
	wasAlternate := modes.Alternate
	if c, ok := escape.ParseCSI(seq); ok {
		reply, dropped = screen.Answer(&c, modes, k)
		modes.Apply(&c)
		_, _, isNote := c.Note() // only the session may write one
		dropped = dropped || isNote || c.Private == '?' && c.Params()[0] == win32InputMode
		if !wasAlternate {
			s.log.Follow(&c)
		}
	} else if reply, dropped = screen.AnswerString(seq); string(seq) == "\x1bc" {
		modes.Alternate = false
		s.log.Follow(nil)
	}
	switch {
	case dropped:
		s.replyLocked(reply)
		if strings.HasSuffix(reply, "R") { // the program is about to address rows
			_, row := k.Position()
			s.redactor.Note(escape.Note{Kind: escape.NoteRow, Y: row}.Append(nil, ""))
		}
	case modes.Alternate == wasAlternate:
		s.redactor.Sequence(seq)
	default:
		s.switchScreenLocked(seq)
	}
}

func (k *sink) Size() (cols, rows int) { return k.log.Options.Cols, k.log.Options.Rows }

// Position follows the cursor with a renderer that shows nothing. PowerShell asks
// at every prompt, which must not cost an emulator.
func (k *sink) Position() (col, row int) {
	d := &k.display
	from := (*Session)(k).recentLocked(d.cursorAt)
	if d.cursor == nil || from > d.cursorAt {
		d.cursor = k.log.Renderer(from, func(*text.Line) {})
		d.cursor.Hide()
	}
	for at, p := range k.log.Chunks(from, k.log.End()) {
		d.cursor.Write(at, p)
	}
	d.cursorAt = k.log.End()
	return d.cursor.Cursor()
}
