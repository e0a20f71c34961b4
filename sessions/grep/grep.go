// Package grep collects the lines of a long text that match a pattern, within a
// budget. It writes them as grep -b does, with cursors for byte offsets:
//
//	1041-a line of context
//	1060:a line that matches
//	--
//	9200:a match further on
package grep

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"

	"github.com/holdfast/holdfast/sessions/match"
)

const (
	// MaxContext is the most lines that are given on each side of a match.
	MaxContext = 100
	maxPattern = 4 << 10
	// maxLine is how much of one line is given.
	maxLine = 1 << 10
)

// Pattern is a checked pattern and its context. It is safe for concurrent use.
type Pattern struct {
	lines   *match.Pattern
	locator *regexp.Regexp // finds the match within a long line
	context int
}

// Compile checks an RE2 pattern, which matches within one line, and a number of
// lines to give around each match.
func Compile(pattern string, context int) (*Pattern, error) {
	switch {
	case len(pattern) > maxPattern:
		return nil, fmt.Errorf("the pattern to search for is longer than %d bytes; give a shorter one", maxPattern)
	case context < 0 || context > MaxContext:
		return nil, fmt.Errorf("context is %d; give 0 to %d lines", context, MaxContext)
	}
	p := &Pattern{context: context}
	var err error
	if p.locator, err = regexp.Compile(pattern); err == nil {
		p.lines, err = match.Compile(pattern)
	}
	if err != nil {
		return nil, fmt.Errorf("the pattern to search for is not RE2 (%w); put a backslash before punctuation to match it as it is", err)
	}
	return p, nil
}

// Result is what a search has found.
type Result struct {
	Text []byte
	// Count is the number of matching lines, whether or not Text has them all.
	Count int
	// More says that some did not fit. Next is then the cursor of the first.
	More bool
	Next int64
}

// Search is one search of a text that comes in pieces.
type Search struct {
	Result
	pattern *Pattern
	matcher *match.Matcher
	budget  int

	after   int      // how many more lines belong to the last match's context
	before  [][]byte // the latest lines since, ready to be the next match's
	skipped bool     // there were other lines between
}

// Search begins a search whose Text will have at most budget bytes. Once done is
// closed, it may give up on a pattern that is slow.
func (p *Pattern) Search(budget int, done <-chan struct{}) *Search {
	return &Search{pattern: p, matcher: p.lines.Matcher(done), budget: budget}
}

// Abandoned reports whether the search has given up.
func (s *Search) Abandoned() bool { return s.matcher.Abandoned() }

// Add searches the next whole lines. cursor gives that of the line at an index of text.
func (s *Search) Add(text []byte, cursor func(index int) int64) {
	at := 0
	for start, end := range s.matcher.Lines(text) {
		if s.Count++; !s.More {
			s.pass(text, at, start, cursor)
			s.addMatch(text[start:end], cursor(start))
			at = min(end+1, len(text))
		}
	}
	if !s.More {
		s.pass(text, at, len(text), cursor)
	}
}

// pass takes the context out of text[from:to], in which no line matches.
func (s *Search) pass(text []byte, from, to int, cursor func(int) int64) {
	for ; s.after > 0 && from < to; s.after-- {
		line, _, _ := bytes.Cut(text[from:to], []byte{'\n'})
		shown := format(cursor(from), '-', Around(line, 0, maxLine))
		if len(s.Text)+len(shown) > s.budget {
			s.after = 0
			break
		}
		s.Text, from = append(s.Text, shown...), from+len(line)+1
	}
	start := to
	for n := 0; n < s.pattern.context && start > from; n++ {
		start = from + bytes.LastIndexByte(text[from:start-1], '\n') + 1
	}
	s.skipped = s.skipped || start > from
	for line := range bytes.Lines(text[start:to]) {
		s.before = append(s.before, format(cursor(start), '-', Around(bytes.TrimSuffix(line, []byte{'\n'}), 0, maxLine)))
		start += len(line)
	}
	if extra := len(s.before) - s.pattern.context; extra > 0 {
		s.before, s.skipped = s.before[extra:], true
	}
}

func (s *Search) addMatch(line []byte, cursor int64) {
	// The first match is given however small the budget, so that paging advances.
	room, at := min(maxLine, max(s.budget-32, 16)), 0
	if len(line) > room {
		if found := s.pattern.locator.FindIndex(line); found != nil {
			at = found[0]
		}
	}
	shown := format(cursor, ':', Around(line, at, room))
	var group []byte
	if s.skipped && s.pattern.context > 0 && len(s.Text) > 0 {
		group = []byte("--\n")
	}
	group = append(append(group, bytes.Join(s.before, nil)...), shown...)
	switch {
	case len(s.Text)+len(group) <= s.budget:
		s.Text = append(s.Text, group...)
	case len(s.Text) == 0:
		s.Text = shown
	default:
		s.More, s.Next = true, cursor
	}
	s.after, s.before, s.skipped = s.pattern.context, nil, false
}

func format(cursor int64, separator byte, line string) []byte {
	out := append(strconv.AppendInt(nil, cursor, 10), separator)
	return append(append(out, line...), '\n')
}

// Around returns about size bytes of a line, which include the index at. An
// ellipsis stands for what is left off at either end.
func Around(line []byte, at, size int) string {
	if len(line) <= size {
		return string(line)
	}
	from := max(0, min(at-size/4, len(line)-size))
	part := string(bytes.ToValidUTF8(line[from:from+size], nil))
	if from > 0 {
		part = "…" + part
	}
	if from+size < len(line) {
		part += "…"
	}
	return part
}
