package sessions

import "github.com/holdfast/holdfast/sessions/internal/transcript"

// Kept returns the range of the output that the session still has.
func (s *Session) Kept() Range {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Range{s.log.Clamp(0), s.log.End()}
}

// LineStart returns the cursor at which the line around a cursor begins, within
// what is kept. In a line of several thousand bytes it may be a later one.
func (s *Session) LineStart(cursor int64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cursor = s.log.Clamp(max(cursor, 0)); cursor > s.log.End() {
		return s.log.End()
	}
	return s.log.LineStart(s.log.Align(cursor))
}

// Text returns what a person would read of the kept output in a range, up to
// [MaxMaxBytes]. Unlike a read, it can end before the output does.
func (s *Session) Text(r Range) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	to := min(r.To, s.log.End())
	if s.log.Clamp(max(r.From, 0)) >= to {
		return ""
	}
	return s.log.Text(transcript.Query{Range: transcript.Range{From: max(r.From, 0), To: to}, Budget: MaxMaxBytes, Page: true}).Text
}

// FullScreen reports whether a program such as vim or top draws on the whole
// screen. [Session.Repaint] then shows more than the text does.
func (s *Session) FullScreen() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.display.shown && s.state != StateIdle && s.state != StateExited
}
