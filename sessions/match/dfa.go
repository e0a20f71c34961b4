package match

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A state's id is the offset of its row in the table.
const (
	rowSize = 256

	unknown   int32 = -1 // a transition that is not worked out yet
	matched   int32 = -2
	lineStart int32 = 0
	afterCR   int32 = rowSize // as lineStart, but a \n here ends no line

	// maxCacheBytes bounds a DFA. Past it, the DFA starts afresh.
	maxCacheBytes = 4 << 20
	edge          = -1 // the rune before a line and after it
)

// dfa is built lazily from a program. It only says whether a line matches.
type dfa struct {
	program *syntax.Prog
	table   []int32            // by state and byte, for ASCII
	wide    map[[2]int32]int32 // by state and rune, for the rest
	states  []state
	ids     map[string]int32
	size    int
	seen    []bool

	// done is looked at whenever the cache is full, which is when matching is slow.
	done      <-chan struct{}
	abandoned bool
}

type state struct {
	// threads are the instructions that come next, before empty steps.
	threads []uint32
	// previous stands for the last rune: edge, 'a' for a word's, or ' '.
	previous rune
}

func newDFA(program *syntax.Prog, done <-chan struct{}) *dfa {
	d := &dfa{program: program, seen: make([]bool, len(program.Inst)), done: done}
	d.reset()
	return d
}

func (d *dfa) reset() {
	d.table, d.states, d.size = d.table[:0], nil, 0
	d.ids, d.wide = map[string]int32{}, map[[2]int32]int32{}
	d.add(state{previous: edge})
	d.add(state{previous: edge})
	d.table[afterCR+'\n'] = lineStart
}

func (d *dfa) add(s state) int32 {
	id := int32(len(d.table))
	for range rowSize {
		d.table = append(d.table, unknown)
	}
	d.states = append(d.states, s)
	d.size += 4*rowSize + 8*len(s.threads)
	return id
}

// find returns a place in the first matching line of text, or -1.
func (d *dfa) find(text []byte) int {
	current := lineStart
	for at := 0; !d.abandoned; {
		current, at = run(d.table, current, text, at)
		if at == len(text) {
			if current > afterCR && d.step(current, '\n') == matched {
				return at - 1
			}
			return -1
		}
		r, size := utf8.DecodeRune(text[at:])
		if current = d.step(current, r); current == matched {
			return at
		}
		at += size
	}
	return -1
}

// run follows known transitions for as long as there are any.
func run(table []int32, current int32, text []byte, from int) (int32, int) {
	for at, c := range text[from:] {
		next := table[int(current)+int(c)]
		if next < 0 {
			return current, from + at
		}
		current = next
	}
	return current, len(text)
}

// step takes one transition, working it out if need be.
func (d *dfa) step(current int32, r rune) int32 {
	if r < utf8.RuneSelf && d.table[current+r] != unknown {
		return d.table[current+r]
	}
	if next, ok := d.wide[[2]int32{current, r}]; ok {
		return next
	}
	if d.size > maxCacheBytes {
		select {
		case <-d.done:
			d.abandoned = true
		default:
		}
		s := d.states[current/rowSize]
		if d.reset(); current > afterCR {
			current = d.intern(s)
		}
	}
	next := d.successor(d.states[current/rowSize], r)
	if r < utf8.RuneSelf {
		d.table[current+r] = next
	} else {
		d.wide[[2]int32{current, r}] = next
		d.size += 32
	}
	return next
}

func (d *dfa) successor(from state, r rune) int32 {
	following := r
	if r == '\n' || r == '\r' {
		following = edge
	}
	context := syntax.EmptyOpContext(from.previous, following)
	next := state{previous: ' '}
	if syntax.IsWordChar(r) {
		next.previous = 'a'
	}
	clear(d.seen)
	for stack := append(slices.Clone(from.threads), uint32(d.program.Start)); len(stack) > 0; {
		pc := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if d.seen[pc] {
			continue
		}
		d.seen[pc] = true
		switch inst := &d.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				next.threads = append(next.threads, inst.Out)
			}
		}
	}
	switch r {
	case '\n':
		return lineStart
	case '\r':
		return afterCR
	}
	slices.Sort(next.threads)
	next.threads = slices.Compact(next.threads)
	return d.intern(next)
}

func (d *dfa) intern(s state) int32 {
	key := []byte{byte(s.previous)}
	for _, pc := range s.threads {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	id, ok := d.ids[string(key)]
	if !ok {
		id = d.add(s)
		d.ids[string(key)] = id
	}
	return id
}
