package sessions

import (
	"context"
	"sort"

	"github.com/holdfast/holdfast/sessions/internal/text"
	"github.com/holdfast/holdfast/sessions/internal/transcript"
)

// searchLocked makes the view of a read with Grep. It drops the lock while the
// pattern runs.
func (op *Operation) searchLocked(ctx context.Context, why waitResult) View {
	s := op.session
	view, span := op.statusLocked()
	view.Cursor = span.To
	if view.State != StateIdle && view.State != StateExited {
		view.Cursor = max(span.From, s.log.LineStart(span.To))
	}
	from := min(s.log.Clamp(span.From), span.To)
	if from > span.From {
		view.Omitted = &Range{span.From, from}
	}
	notes := op.notesLocked(&view, why, false)

	search := op.grep.Search(op.budget, ctx.Done())
	whole := s.eachBlockLocked(transcript.Range{From: from, To: span.To}, func(text []byte, cursor func(int) int64) {
		s.mu.Unlock()
		defer s.mu.Lock()
		search.Add(text, cursor)
	})
	view.Output, view.Matches = string(search.Text), &search.Count
	if search.More {
		view.Cursor, view.More = search.Next, true
		notes = append(notes, Note{Fact: "More lines match than fit.", Next: StepSearchOn, Cursor: search.Next})
	}
	if !whole || search.Abandoned() {
		notes = append(notes, Note{Fact: "Some output was not searched, because the pattern is too slow or the output came too fast."})
	}
	view.setNotes(notes)
	return view
}

// eachBlockLocked renders a range a piece at a time. visit may drop the lock, so
// it reports whether all of the range was still kept when its turn came.
func (s *Session) eachBlockLocked(span transcript.Range, visit func(text []byte, cursor func(int) int64)) (whole bool) {
	var block []byte
	var indexes []int
	var cursors []int64
	add := func(line *text.Line) {
		indexes, cursors = append(indexes, len(block)), append(cursors, line.Start)
		block = line.Append(block)
	}
	cursor := func(index int) int64 { return cursors[sort.SearchInts(indexes, index+1)-1] }
	renderer := s.log.Renderer(span.From, add)
	whole = true
	for at := span.From; at < span.To; block, indexes, cursors = block[:0], indexes[:0], cursors[:0] {
		from := min(s.log.Clamp(at), span.To)
		whole, at = whole && from == at, min(span.To, s.log.Align(from+stride))
		if s.log.Render(renderer, from, at, nil); at == span.To {
			for _, line := range renderer.Pending() {
				add(line)
			}
		}
		visit(block, cursor)
	}
	return whole
}
