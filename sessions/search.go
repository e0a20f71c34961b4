package sessions

import (
	"context"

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
	whole := true
	for block := range s.log.Blocks(from, span.To) {
		whole = whole && block.Missed == transcript.Range{}
		s.mu.Unlock()
		search.Add(block.Text, block.Cursor)
		s.mu.Lock()
	}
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
