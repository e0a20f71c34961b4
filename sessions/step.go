package sessions

import (
	"fmt"
	"strings"
)

// Step is something that a caller can do next. Hints and errors word it in the
// terms of this package; a program built on it can word it in its own.
type Step string

// The steps. Later releases may add more.
const (
	// StepWait is to wait for more from the note's cursor, or to interrupt.
	StepWait Step = "wait"
	// StepPage is to read on from the note's cursor.
	StepPage Step = "page"
	// StepSearchOn is to search again from the note's cursor.
	StepSearchOn Step = "search-on"
	// StepRaiseBudget is to allow a longer view.
	StepRaiseBudget Step = "raise-budget"
	// StepAnswer is to type an answer, or to interrupt.
	StepAnswer Step = "answer"
	// StepType is to type, where there is no prompt to run a command at.
	StepType Step = "type"
	// StepSecret is to have the operator type a password.
	StepSecret Step = "secret"
	// StepRead is to look without typing.
	StepRead Step = "read"
	// StepList is to see which sessions there are.
	StepList Step = "list"
	// StepReopen is to open a session in place of one that has ended.
	StepReopen Step = "reopen"
	// StepWaitOrSwitch is to wait, to interrupt, or to use another session.
	StepWaitOrSwitch Step = "wait-or-switch"
	// StepAnswerOrSwitch is to answer, to interrupt, or to use another session.
	StepAnswerOrSwitch Step = "answer-or-switch"
)

var stepAdvice = map[Step]string{
	StepWait:           "Read from cursor %d with a Timeout waits for more; ctrl-c through Input stops it.",
	StepPage:           "Read from cursor %d pages through it.",
	StepSearchOn:       "The same read from cursor %d gives the next.",
	StepRaiseBudget:    "Raise Wait.MaxBytes to see the rest.",
	StepAnswer:         `Answer with Input, ending Data with \n for Enter, or press ctrl-c.`,
	StepType:           "Type with Input.",
	StepSecret:         "Show them Question, and type their answer with WriteSecret.",
	StepRead:           "Read looks without typing.",
	StepList:           "Manager.List lists the sessions.",
	StepReopen:         "Manager.Open starts a new session.",
	StepWaitOrSwitch:   "Wait with Read, press ctrl-c with Input, or open a second session under another name.",
	StepAnswerOrSwitch: "Answer it or press ctrl-c with Input, or open a second session under another name.",
}

func (s Step) advice(cursor int64) string {
	if advice := stepAdvice[s]; strings.Contains(advice, "%d") {
		return fmt.Sprintf(advice, cursor)
	}
	return stepAdvice[s]
}

// Note is one part of a view's hint.
type Note struct {
	// Fact is a whole sentence that names nothing in this package.
	Fact string `json:"fact"`
	// Next is what the caller can do about it. It may be empty.
	Next Step `json:"next,omitempty"`
	// Cursor is where the step reads from.
	Cursor int64 `json:"cursor,omitempty"`
}

// Notes returns the parts from which the view's Hint was worded.
func (v View) Notes() []Note {
	if v.notes == nil {
		return nil
	}
	return *v.notes
}

// setNotes sets a view's notes, and words its Hint from them.
func (v *View) setNotes(notes []Note) {
	if len(notes) == 0 {
		return
	}
	var sentences []string
	for _, note := range notes {
		sentences = append(sentences, note.Fact)
		if note.Next != "" {
			sentences = append(sentences, note.Next.advice(note.Cursor))
		}
	}
	v.notes, v.Hint = &notes, strings.Join(sentences, " ")
}
