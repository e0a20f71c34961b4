package terminal

import (
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// hintLifetime is how long a caller is trusted to remember advice. A client that
// names no conversation is the same caller in its next one.
const hintLifetime = 30 * time.Minute

// stepReadSince is for a remote caller, whose receipt may be read long after it was made.
const stepReadSince sessions.Step = "read-since"

// hintMemory knows which advice each caller has had in full. The zero value is ready to use.
type hintMemory struct {
	mu    sync.Mutex
	given map[givenAdvice]time.Time
}

type givenAdvice struct {
	caller holder.CallerID
	step   sessions.Step
}

// of returns a function that reports whether a step is new to a caller, and notes that it no longer is.
func (m *hintMemory) of(caller holder.CallerID) func(sessions.Step) bool {
	return func(step sessions.Step) bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		key := givenAdvice{caller, step}
		if time.Since(m.given[key]) < hintLifetime {
			return false
		}
		if m.given == nil {
			m.given = map[givenAdvice]time.Time{}
		}
		maps.DeleteFunc(m.given, func(_ givenAdvice, at time.Time) bool { return time.Since(at) >= hintLifetime })
		m.given[key] = time.Now()
		return true
	}
}

// hint words a view's notes on one line. Advice that the caller has had is left
// out, except for a password's, and for a cursor that the view does not give.
func hint(notes []sessions.Note, view sessions.View, caller protocol.Caller, isNew func(sessions.Step) bool) string {
	var sentences []string
	for _, note := range notes {
		sentence := note.Fact
		otherCursor := note.Next == sessions.StepPage && note.Cursor != view.Cursor && view.Omitted != nil && note.Cursor != view.Omitted.From
		if note.Next != "" && (isNew(note.Next) || note.Next == sessions.StepSecret || note.Next == stepRemoteSecret || otherCursor) {
			sentence += " " + advice(note, view.SessionID, caller)
		}
		if sentence = strings.TrimSpace(sentence); sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	return strings.Join(sentences, " ")
}
