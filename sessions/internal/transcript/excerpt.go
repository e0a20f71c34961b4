package transcript

import (
	"slices"
	"unicode/utf8"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

// Query asks for part of the stream.
type Query struct {
	Range
	// Budget is the most bytes to return.
	Budget int
	// Page asks for the first Budget bytes, not the head and the tail.
	Page bool
	// Growing says that the last line may be unfinished.
	Growing bool
	// OffScreen leaves out the lines that are still on the screen, for a reader who
	// is shown that too. With Growing, Next stays before them.
	OffScreen bool
}

// rest returns the lines that a renderer still holds at the end of the range.
func (q *Query) rest(r *text.Renderer) []*text.Line {
	if q.OffScreen {
		return r.OffScreen()
	}
	return r.Pending()
}

// Excerpt answers a Query.
type Excerpt struct {
	Text string
	// Next is where to go on reading.
	Next int64
	// Omitted is what was skipped, or is no longer kept. It may be empty.
	Omitted Range
	// More says that a page ended before the range did.
	More bool
}

// minPage is room for any character and a line end, so that a page is never empty.
const minPage = utf8.UTFMax + 1

// gapLine separates a head from its tail.
const gapLine = "[... output omitted ...]\n"

// Text returns the text of a range.
func (l *Log) Text(q Query) Excerpt {
	if q.Page {
		q.Budget = max(q.Budget, minPage)
	}
	from := min(l.Clamp(q.From), q.To)
	first := l.head(&q, from, q.Budget)
	e := Excerpt{Text: string(first.text), Next: first.next, Omitted: Range{q.From, from}}
	switch {
	case !first.full && q.Growing:
		e.Next = first.lastLine
	case !first.full:
	case q.Page:
		e.More = true
	default:
		e = l.headAndTail(&q, from)
	}
	return e
}

func (l *Log) headAndTail(q *Query, from int64) Excerpt {
	gap := gapLine
	if q.Budget < 8*len(gap) {
		gap = ""
	}
	budget := q.Budget - len(gap) - 1
	first := page{budget: budget / 3, next: q.From}
	switch {
	case first.budget < minPage:
	case from == q.From:
		first = l.head(q, from, first.budget)
	case q.From == l.pinAt && l.pinned != nil:
		r := l.pinned.before.renderer(first.add)
		r.Write(q.From, l.pinned.stream)
		first.finish(r.Pending(), q.From+int64(len(l.pinned.stream)))
	}
	last := l.tail(q, max(from, first.next), budget-len(first.text))
	e := Excerpt{Next: q.To, Omitted: Range{first.next, max(first.next, last.start)}}
	if n := len(first.text); n > 0 && first.text[n-1] != '\n' {
		gap = "\n" + gap
	}
	e.Text = string(first.text) + gap + string(last.text)
	if q.Growing {
		e.Next = max(last.lastLine, e.Omitted.To)
	}
	return e
}

// page collects lines from the start until the budget is spent.
type page struct {
	budget   int
	text     []byte
	full     bool
	next     int64 // the first offset that text does not cover
	lastLine int64 // where the unfinished line starts, unless full
}

func (l *Log) head(q *Query, from int64, budget int) page {
	to := q.To
	p := page{budget: budget, next: to, lastLine: to}
	if from < to {
		r := l.rendererFor(from, to, p.add)
		l.Render(r, from, to, func() bool { return p.full })
		p.finish(q.rest(r), to)
		if p.full && p.next <= from {
			p.next = l.after(from, to)
		}
	}
	return p
}

// after returns the first boundary past from, so that paging always advances.
func (l *Log) after(from, to int64) int64 {
	p := l.Bytes(from, min(to, from+escape.MaxSequence))
	if p[0] == escape.Esc {
		n, _ := escape.Measure(p)
		return from + int64(max(n, 1))
	}
	n := 1
	for n < len(p) && escape.Whole(p[:n]) == 0 {
		n++
	}
	return from + int64(n)
}

func (p *page) add(line *text.Line) {
	if p.full {
		return
	}
	n := len(p.text)
	if p.text = line.Append(p.text); len(p.text) <= p.budget {
		return
	}
	p.full, p.next = true, line.Start
	index := 0
	if n == 0 { // one line exceeds the budget, so it has to be cut
		index, p.next = line.Cut(p.budget)
	}
	p.text = p.text[:n+index]
}

func (p *page) finish(rest []*text.Line, end int64) {
	for _, line := range rest {
		p.add(line)
		p.lastLine = line.Start
	}
	if !p.full {
		p.next = end
	}
}

// tailText is the last lines of a range.
type tailText struct {
	text     []byte
	start    int64
	lastLine int64
}

// tail renders ever more of the range's end, until that fills the budget.
func (l *Log) tail(q *Query, from int64, budget int) tailText {
	for reach := 2*int64(budget) + 1024; ; reach *= 8 {
		start := from
		if q.To-reach > from {
			start = max(from, l.Align(q.To-reach))
		}
		if e, full := l.lastLines(q, start, budget); full || start == from {
			return e
		}
	}
}

func (l *Log) lastLines(q *Query, from int64, budget int) (e tailText, full bool) {
	to := q.To
	type place struct {
		index int
		at    int64
	}
	// Lines are the places where the tail may start. Within a long line, so is
	// a character every few hundred bytes.
	var places []place
	add := func(line *text.Line) {
		n := len(e.text)
		e.text, e.lastLine = line.Append(e.text), line.Start
		places = append(places, place{n, line.Start})
		if size, step := len(e.text)-n, max(budget/8, 1); size > budget/2 {
			for cut := max(step, size-budget); cut < size; cut += step {
				index, at := line.Cut(cut)
				places = append(places, place{n + index, at})
			}
		}
	}
	r := l.rendererFor(from, to, add)
	l.Render(r, from, to, nil)
	for _, line := range q.rest(r) {
		add(line)
	}
	places = append(places, place{len(e.text), to})
	first := places[slices.IndexFunc(places, func(p place) bool { return len(e.text)-p.index <= max(budget, 0) })]
	full = first.index > 0
	e.text, e.start = e.text[first.index:], first.at
	return e, full
}

// Raw returns the bytes of a range.
func (l *Log) Raw(q Query) Excerpt {
	from, budget := min(l.Clamp(q.From), q.To), int64(q.Budget)
	e := Excerpt{Next: q.To, Omitted: Range{q.From, from}}
	switch {
	case q.To-from <= budget:
		e.Text = string(l.Bytes(from, q.To))
	case q.Page:
		e.Next = max(l.Align(from+budget), l.after(from, q.To))
		e.Text, e.More = string(l.Bytes(from, e.Next)), e.Next < q.To
	default:
		if from == q.From {
			e.Omitted.From = max(from, l.Align(from+budget/3))
			e.Text = string(l.Bytes(from, e.Omitted.From))
		}
		cut := q.To - budget + int64(len(e.Text))
		if e.Omitted.To = l.Align(cut); e.Omitted.To < cut {
			e.Omitted.To = l.after(e.Omitted.To, q.To)
		}
		e.Text += string(l.Bytes(e.Omitted.To, q.To))
	}
	return e
}
