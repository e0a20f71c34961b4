package hook

import (
	"strconv"
	"strings"
)

// Kind says what a mark reports.
type Kind byte

// A command's marks come in this order: Typed or Taken, then Ended if what
// follows is not its output, then Done, PromptStart and PromptEnd.
const (
	Typed        Kind = 'C' // a line typed at the prompt starts to run
	Taken        Kind = 'R' // a handed-over command starts to run
	Ended        Kind = 'E' // the command's output is over
	Done         Kind = 'D' // the shell is about to prompt
	PromptStart  Kind = 'A'
	PromptEnd    Kind = 'B' // the shell reads a line
	Continuation Kind = 'P' // the typed line is incomplete
	Asking       Kind = 'Q' // the shell itself reads an answer, or has stopped
	Restarted    Kind = 'X' // a new shell is about to take this one's place
	Moved        Kind = 'M' // the hand-over's folder is entered; its command wants another trigger
	Unread       Kind = 'U' // the shell has discarded typing
)

// Mark is one report from a hook.
type Mark struct {
	Kind Kind
	// Serial counts the shell's prompts. It tells a mark from a repainted one.
	Serial int
	// ID is that of the latest hand-over (Taken and Done).
	ID int
	// Status is the last command's exit code (Done, and Typed with a Line).
	Status int
	// Line, unless 0, says that Channel.TypedLine has the line's text (Typed).
	Line int
	// Count is how many characters were discarded (Unread).
	Count int
	// Folder is the working folder if it changed, or InFile (Done).
	Folder string
	// Wants is "input", "secret" or empty (Asking).
	Wants string
}

// InFile as a mark's Folder means that Channel.Folder has it.
const InFile = "-"

// ParseMark reads a mark's body: its kind, serial and arguments, between semicolons.
func ParseMark(body string) (Mark, bool) {
	fields := append(strings.SplitN(body, ";", 5), "", "", "", "")
	if len(fields[0]) != 1 {
		return Mark{}, false
	}
	ok := true
	number := func(i int) int {
		n, err := strconv.Atoi(fields[i])
		ok = ok && err == nil
		return n
	}
	m := Mark{Kind: Kind(body[0]), Serial: number(1)}
	switch m.Kind {
	case Taken:
		m.ID = number(2)
	case Done:
		m.Status, m.ID, m.Folder = number(2), number(3), unescape(fields[4])
	case Typed:
		if fields[2] != "" {
			m.Line, m.Status = number(2), number(3)
		}
	case Unread:
		m.Count = number(2)
	case Asking:
		m.Wants = fields[2]
	case Ended, PromptStart, PromptEnd, Continuation, Restarted, Moved:
	default:
		ok = false
	}
	return m, ok
}

func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	return strings.NewReplacer("%25", "%", "%0A", "\n", "%07", "\a", "%1B", "\x1b").Replace(s)
}
