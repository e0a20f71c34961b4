package transcript

// Last returns the text of a range if it fits the budget, and otherwise only its
// last size bytes.
func (l *Log) Last(q Query, size int) Excerpt {
	q.Page = true
	if whole := l.Text(q); !whole.More {
		return whole
	}
	last := l.tail(&q, min(l.Clamp(q.From), q.To), size)
	e := Excerpt{Text: string(last.text), Next: q.To, Omitted: Range{q.From, last.start}}
	if q.Growing {
		e.Next = max(last.lastLine, last.start)
	}
	return e
}
