package sessions

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/sessions/grep"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

const (
	// matchOverlap is how much earlier text is searched again with the new, so
	// that a pattern can span reads.
	matchOverlap = 8 << 10
	// stride is how much output is rendered at a time with the lock held.
	stride = 128 << 10
	// maxMatchLag is how far a matcher may fall behind before the terminal waits for it.
	maxMatchLag = KeptOutput / 2
	// catchUpTime is how long past its wait a matcher may take to reach the end.
	catchUpTime  = time.Second
	maxMatchLine = 1 << 10
)

// matcher looks for an operation's pattern in its output, as that grows.
type matcher struct {
	op       *Operation
	renderer *text.Renderer
	start    int64
	at       int64    // how far the renderer has read
	seen     []byte   // the latest finished lines
	echo     []string // typed lines whose echo has not been passed yet
	line     string   // the one that matched
}

// matchResult is what a wait's pattern found.
type matchResult struct {
	line string
	// unsearched, if set, is where the search stopped short of the end.
	unsearched *int64
}

// waitForPatternLocked waits, and searches all the output that came meanwhile.
func (op *Operation) waitForPatternLocked(ctx context.Context, deadline time.Time) (waitResult, matchResult) {
	s := op.session
	m := &matcher{op: op, at: s.log.End()}
	s.matchers = append(s.matchers, m)
	s.matching.Store(true)
	defer func() {
		s.matchers = slices.DeleteFunc(s.matchers, func(other *matcher) bool { return other == m })
		s.matching.Store(len(s.matchers) > 0)
		s.searched.fire()
	}()
	why := op.waitLocked(ctx, deadline, m)
	if why == matched {
		return why, matchResult{line: m.line}
	}
	_, span := op.statusLocked()
	for limit := time.Now().Add(catchUpTime); !m.foundLocked(span.To); {
		if m.at >= span.To {
			return why, matchResult{}
		}
		if ctx.Err() != nil || time.Now().After(limit) {
			return why, matchResult{unsearched: &m.at}
		}
	}
	if why == timedOut {
		why = matched
	}
	return why, matchResult{line: m.line}
}

// awaitMatchers keeps the reader from dropping output that a wait has yet to
// search. The program is then slowed to the pattern's pace until that wait ends.
func (s *Session) awaitMatchers() {
	if !s.matching.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.closing && slices.ContainsFunc(s.matchers, func(m *matcher) bool { return s.log.End()-m.at > maxMatchLag }) {
		s.sleepLocked(context.Background(), s.searched.next(), quietTime)
	}
}

// startLocked returns where the search begins and what was typed there, and
// false while that is not known.
func (m *matcher) startLocked() (start int64, typed string, known bool) {
	op := m.op
	start, known = op.startLocked()
	switch {
	case op.after != nil && op.after.from >= start && !op.after.entered:
		return op.after.from, op.after.echo, known
	case start == op.from:
		return start, op.echo, known
	}
	return start, "", known
}

// matchIn reports whether the pattern matches text, and keeps the line if so.
func (m *matcher) matchIn(text []byte) bool {
	if len(text) == 0 || !m.op.filter.MayMatch(text) || !m.op.pattern.Match(text) {
		return false
	}
	at := m.op.pattern.FindIndex(text)
	start, end := bytes.LastIndexByte(text[:at[0]], '\n')+1, max(at[0], at[1]-1)
	if n := bytes.IndexByte(text[end:], '\n'); n >= 0 {
		text = text[:end+n]
	}
	m.line = grep.Around(text[start:], at[0]-start, maxMatchLine)
	return true
}

// foundLocked searches the next piece of the output before end. It drops the
// lock while the pattern runs.
func (m *matcher) foundLocked(end int64) bool {
	s, op := m.op.session, m.op
	defer s.searched.fire()
	start, typed, known := m.startLocked()
	if !known {
		m.at = s.log.End()
		return false
	}
	if m.renderer == nil || start != m.start {
		m.start, m.at, m.seen = start, s.log.Clamp(start), nil
		m.echo = strings.FieldsFunc(typed, func(r rune) bool { return r < ' ' && r != '\t' })
		m.renderer = s.log.Renderer(m.at, func(line *text.Line) { m.seen, m.echo = withoutEcho(m.seen, line, m.echo) })
	}
	from := s.log.Clamp(m.at)
	m.at = max(from, s.log.Align(min(end, from+stride)))
	s.log.Render(m.renderer, from, m.at, nil)
	all, echo := m.seen, m.echo
	for _, line := range m.renderer.Pending() {
		all, echo = withoutEcho(all, line, echo)
	}
	var picture string
	if s.display.shown && (op.reading && typed == "" || s.log.End() > start) {
		picture = s.screenLocked().Text()
		for _, line := range typedLines(cmp.Or(typed, op.echo)) {
			picture = strings.Replace(picture, line, "", 1)
		}
	}

	s.mu.Unlock()
	defer s.mu.Lock()
	found := m.matchIn(all) || m.matchIn([]byte(picture))
	if extra := len(m.seen) - matchOverlap; extra > 0 {
		m.seen = append(m.seen[:0], m.seen[extra+bytes.IndexByte(m.seen[extra:len(m.seen)-1], '\n')+1:]...)
	}
	return found
}

// typedLines returns what a full-screen program may show of the typing. A key or two
// is a command to it, not text.
func typedLines(typed string) []string {
	var lines []string
	for line := range strings.FieldsFuncSeq(typed, func(r rune) bool { return r < ' ' }) {
		if len(line) > 2 && len(lines) < MaxRows {
			lines = append(lines, line)
		}
	}
	return lines
}

// withoutEcho appends a line's text, less the echo of the next typed line, and
// returns the typed lines that are still expected.
func withoutEcho(dst []byte, line *text.Line, echo []string) ([]byte, []string) {
	n := len(dst)
	if dst = line.Append(dst); len(echo) == 0 {
		return dst, echo
	}
	shown, typed := string(dst[n:]), echo[0]
	if before, after, ok := strings.Cut(shown, strings.TrimSpace(typed)); ok {
		return append(append(dst[:n], before...), after...), echo[1:]
	}
	if line.Ended {
		return dst, echo
	}
	for i := range len(shown) { // the echo may have come only in part
		if rest, ok := strings.CutPrefix(typed, shown[i:]); ok {
			return dst[:n+i], append([]string{rest}, echo[1:]...)
		}
	}
	return dst, echo
}
