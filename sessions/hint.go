package sessions

import (
	"cmp"
	"fmt"

	"github.com/holdfast/holdfast/sessions/proctree"
)

// notesLocked says why a wait ended, what else the caller should know, and how
// to go on.
func (op *Operation) notesLocked(view *View, why waitResult, screenCut bool) []Note {
	s, c := op.session, op.command
	var notes []Note
	note := func(format string, args ...any) { notes = append(notes, Note{Fact: fmt.Sprintf(format, args...)}) }
	if state := op.stateNoteLocked(view, why); state.Fact != "" {
		notes = append(notes, state)
	}
	notes = append(notes, op.nestedNotesLocked(view)...)
	if !op.atPrompt && c.id != 0 && c.done && !c.started {
		note("The command did not run: the shell never took it.")
	}
	if c.pending() && !s.prompt.seen && view.State.asks() {
		note("The command has not started: it runs at the shell's first prompt.")
	}
	if op.ownOutput && !op.reading && c.erased {
		note("A line that had been typed at the prompt without Enter was erased, and did not run.")
	}
	if !op.atPrompt && c.restarted {
		note("The error ended the shell, so it was restarted with its folder, variables and functions; its background jobs and options were not kept.")
	}
	if discarded := op.discardNoteLocked(); discarded != "" {
		note("%s", discarded)
	} else if op.ahead && view.ExitCode != nil && !c.draining && !c.interrupted && view.State == StateIdle {
		note("The exit code is that of the command that was already running. If that did not read this input, it runs next as a command.")
	}
	if why == settled && s.queue.size > 0 {
		note("The program has not yet read %d bytes of input.", s.queue.size)
	}
	if s.agentAdvice != "" && missesAgent(view) {
		note("%s", s.agentAdvice)
	}
	if view.State == StateExited {
		notes = append(notes, sparedNotes(s.term.Spared())...)
	}
	if view.Omitted != nil {
		notes = append(notes, omittedNote(*view.Omitted, s.log.Clamp(view.Omitted.From)))
	}
	if screenCut {
		notes = append(notes, Note{Fact: "The screen was cut short.", Next: StepRaiseBudget})
	}
	if view.More {
		notes = append(notes, Note{Fact: "There is more.", Next: StepPage, Cursor: view.Cursor})
	}
	return notes
}

// sparedNotes names what was left running when the session's processes were ended.
func sparedNotes(spared []proctree.Spared) (notes []Note) {
	for _, program := range spared {
		notes = append(notes, Note{Fact: fmt.Sprintf("Left running, because the user may be using it: %s.", program)})
	}
	return notes
}

// omittedNote describes omitted output, of which the part from kept on can still be read.
func omittedNote(omitted Range, kept int64) Note {
	switch {
	case kept >= omitted.To:
		return Note{Fact: fmt.Sprintf("Output before cursor %d is no longer kept.", omitted.To)}
	case kept > omitted.From:
		return Note{Fact: "Output was omitted, and only a part of it is still kept.", Next: StepPage, Cursor: kept}
	}
	return Note{Fact: "Output was omitted.", Next: StepPage, Cursor: kept}
}

func (op *Operation) stateNoteLocked(view *View, why waitResult) Note {
	s := op.session
	switch view.State {
	case StateIdle:
		if why == timedOut && op.pattern != nil {
			return Note{Fact: "The wait ended before the pattern matched."}
		}
	case StateExited:
	case StateSecret:
		return Note{Fact: fmt.Sprintf("It seems to wait for a password, which the user must type on %s.", cmp.Or(s.machine, "this machine")), Next: StepSecret}
	case StateInput:
		if s.waitingShellLocked() != nil {
			return Note{Fact: "A shell is at its prompt, and a run in this session goes to it."}
		}
		if view.Screen != "" {
			return Note{Fact: "The program on the screen waits for keys.", Next: StepType}
		}
		return Note{Fact: "It seems to wait for typing.", Next: StepAnswer}
	case StateRunning:
		if view.More {
			break
		}
		fact := "The command is still running."
		if !s.prompt.seen && s.shell != nil {
			fact = "The shell is still starting."
		}
		switch {
		case why == matched:
			fact = "The pattern matched. " + fact
		case why == settled:
			fact = "The output has settled. " + fact
		case op.pattern != nil:
			fact = "The wait ended before the pattern matched. " + fact
		}
		return Note{Fact: fact, Next: StepWait, Cursor: view.Cursor}
	}
	return Note{}
}
