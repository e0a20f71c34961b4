// Package match finds the lines that an RE2 pattern matches.
//
// Package regexp is ten to a hundred times too slow for a source tree or a long log. This
// one skips to places that hold a literal which every match must contain, and
// decides each such line with a DFA built as it is needed.
package match

import (
	"bytes"
	"iter"
	"regexp/syntax"
	"slices"
)

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	program *syntax.Prog
	needles []needle // every match contains one; none means no shortcut
}

// Compile parses a pattern.
func Compile(pattern string) (*Pattern, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	tree = tree.Simplify()
	program, err := syntax.Compile(tree)
	if err != nil {
		return nil, err
	}
	return &Pattern{program, needlesOf(tree)}, nil
}

// MayMatch reports false if text lacks what every match contains. It holds for a
// pattern that spans lines too, and is much quicker than matching.
func (p *Pattern) MayMatch(text []byte) bool {
	return len(p.needles) == 0 || slices.ContainsFunc(p.needles, func(n needle) bool { return n.index(text, 0) < len(text) })
}

// Matcher searches for one goroutine.
type Matcher struct {
	needles []needle
	next    []int // where each needle next occurs in the current text
	dfa     *dfa
}

// Matcher returns a new Matcher. Once done is closed, it may give up on a text
// for which the pattern is slow.
func (p *Pattern) Matcher(done <-chan struct{}) *Matcher {
	return &Matcher{p.needles, make([]int, len(p.needles)), newDFA(p.program, done)}
}

// Abandoned reports whether the Matcher has given up.
func (m *Matcher) Abandoned() bool { return m.dfa.abandoned }

// Lines yields the start and end of each matching line, without its \n. To the
// pattern, a line ends at \r too.
func (m *Matcher) Lines(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for i := range m.next {
			m.next[i] = -1
		}
		for from := 0; from < len(text); {
			at := m.candidate(text, from)
			if at < 0 {
				return
			}
			start, end := from+bytes.LastIndexByte(text[from:at], '\n')+1, len(text)
			if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
				end = at + n
			}
			from = end + 1
			if (len(m.needles) == 0 || m.dfa.find(text[start:min(from, len(text))]) >= 0) && !yield(start, end) {
				return
			}
		}
	}
}

// candidate returns a place in the next line that may match, or -1.
func (m *Matcher) candidate(text []byte, from int) int {
	if len(m.needles) == 0 {
		if at := m.dfa.find(text[from:]); at >= 0 {
			return from + at
		}
		return -1
	}
	first := len(text)
	for i := range m.needles {
		if m.next[i] < from {
			m.next[i] = m.needles[i].index(text, from)
		}
		first = min(first, m.next[i])
	}
	if first == len(text) {
		return -1
	}
	return first
}
