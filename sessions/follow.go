package sessions

import (
	"context"
	"fmt"
	"io"

	"github.com/holdfast/holdfast/sessions/internal/text"
)

// Frame is a piece of a session's redacted raw stream, fit for a terminal. It
// holds no queries, since the session answers those itself.
type Frame struct {
	// Data ends neither inside a character nor inside an escape sequence.
	Data []byte
	// Cursor is where the stream continues after Data.
	Cursor     int64
	Cols, Rows int
	// Missed counts the bytes before Data that were no longer kept. After a
	// miss, a viewer should start again from Repaint.
	Missed int64
}

// Repaint returns a frame that draws the current screen on a blank terminal.
// Following from its cursor keeps that terminal up to date.
func (s *Session) Repaint() Frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	paint := s.screenLocked().Paint() + s.display.modes.Restore()
	if s.display.modes.Alternate {
		paint = "\x1b[?1049h" + paint
	}
	return Frame{Data: []byte(paint), Cursor: s.log.End(), Cols: s.log.Options.Cols, Rows: s.log.Options.Rows}
}

// Follower reads a session's raw stream at its own pace. It never holds the
// session up, and needs no closing. It is not safe for concurrent use.
type Follower struct {
	session    *Session
	cursor     int64
	cols, rows int
}

// Follow returns a follower that starts at a cursor, or at the end of the
// stream if the cursor is beyond that.
func (s *Session) Follow(cursor int64) *Follower {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Follower{s, s.log.Align(min(max(cursor, 0), s.log.End())), s.log.Options.Cols, s.log.Options.Rows}
}

// Next waits for output or a change of size. It returns io.EOF once the session
// has exited and everything has been read, and ctx's error if that ends first.
func (f *Follower) Next(ctx context.Context) (Frame, error) {
	s := f.session
	s.mu.Lock()
	defer s.mu.Unlock()
	for ctx.Err() == nil {
		size := s.log.Options
		if f.cursor < s.log.End() || size.Cols != f.cols || size.Rows != f.rows {
			from := s.log.Clamp(f.cursor)
			to := s.log.Align(min(s.log.End(), from+stride/2))
			frame := Frame{Data: s.log.Bytes(from, to), Cursor: to, Cols: size.Cols, Rows: size.Rows, Missed: from - f.cursor}
			f.cursor, f.cols, f.rows = to, size.Cols, size.Rows
			return frame, nil
		}
		if s.state == StateExited {
			return Frame{}, io.EOF
		}
		s.sleepLocked(ctx, s.printed.next(), forever)
	}
	return Frame{}, ctx.Err()
}

// Outcome is how a command ended.
type Outcome struct {
	// ExitCode is nil if the command has none: it was cancelled before it
	// began, or its session was closed.
	ExitCode *int
	// SessionEnded says that the shell ended with the command.
	SessionEnded bool
	// Missed counts the bytes of output that were gone before they were copied.
	// A line in the copy says where.
	Missed int64
}

// Copy writes the text of a run's output to w, line by line as it comes, and
// returns when the command has ended, however long that takes. A slow w never
// holds the session up: it misses what falls KeptOutput behind.
func (op *Operation) Copy(ctx context.Context, w io.Writer) (Outcome, error) {
	s, c := op.session, op.command
	var outcome Outcome
	var out []byte
	s.mu.Lock()
	defer s.mu.Unlock()
	for !c.done && !c.started {
		if s.sleepLocked(ctx, s.printed.next(), forever); ctx.Err() != nil {
			return outcome, ctx.Err()
		}
	}
	add := func(line *text.Line) { out = line.Append(out) }
	renderer := s.log.Renderer(s.log.Clamp(c.start), add)
	addPending := func() {
		for _, line := range renderer.Pending() {
			add(line)
		}
	}
	for at, last := c.start, false; !last; out = out[:0] {
		for at >= s.log.End() && !c.done && ctx.Err() == nil {
			s.sleepLocked(ctx, s.printed.next(), forever)
		}
		if ctx.Err() != nil {
			return outcome, ctx.Err()
		}
		end := s.log.End()
		if c.done {
			end = c.end
		}
		from := min(s.log.Clamp(at), end)
		if from > at {
			addPending()
			renderer = s.log.Renderer(from, add)
			outcome.Missed += from - at
			out = fmt.Appendf(out, "[... %d bytes of output were lost ...]\n", from-at)
		}
		at = max(from, s.log.Align(min(end, from+stride)))
		s.log.Render(renderer, from, at, nil)
		if last = c.done && at >= end; last {
			addPending()
		} else if at >= end {
			renderer.Flush()
		}
		if err := s.writeUnlocked(w, out); err != nil {
			return outcome, err
		}
	}
	outcome.SessionEnded, outcome.ExitCode = c.killed, copyOf(c.exitCode)
	return outcome, nil
}

// writeUnlocked drops the session's lock while it writes.
func (s *Session) writeUnlocked(w io.Writer, p []byte) error {
	s.mu.Unlock()
	defer s.mu.Lock()
	if len(p) == 0 {
		return nil
	}
	_, err := w.Write(p)
	return err
}
