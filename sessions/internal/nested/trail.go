package nested

import (
	"regexp"
	"slices"
	"strings"
)

// maxShells bounds what a program that keeps printing new prompts can make a trail hold.
const maxShells = 16

var changesFolder = regexp.MustCompile(`(^|[;&|])\s*(cd|pushd)(\s|;|$)`)

// Shell is a shell whose prompt has been seen.
type Shell struct {
	Route
	// ID and Own are for the caller to set.
	ID     int
	Own    bool
	prompt string
	edits  bool // its line editor has been seen to be active at that prompt
}

// Login returns the user and host that the shell's prompt names, if it does.
func (s *Shell) Login() (user, host string) {
	user, host, _ = strings.Cut(login.FindString(s.prompt), "@")
	return user, host
}

// Trail follows what is typed into one running command, and so which of the
// prompts that it shows are those of shells. The zero Trail is ready for use.
type Trail struct {
	// Shells are those that seem to be running, outermost first.
	Shells []*Shell
	// Wandered says that a line typed at a prompt may have led to another folder or shell.
	Wandered bool

	entered bool   // a line has been entered at a prompt, so the command no longer says what comes next
	next    *Route // that line starts a shell, if not nil
	depth   int    // how many shells there were then
	moved   bool   // that line only changed the folder
	ahead   bool   // a line was entered when nothing asked, and may not have been read yet

	line    string // typed since the last Enter
	atShell bool   // it is being typed at a shell's prompt
	asked   bool   // or else after some other text
}

// Look is what a terminal shows.
type Look struct {
	// Line is the text before the cursor.
	Line string
	// Editing says that a line editor is active, which would have shown typing that waited.
	Editing bool
	// Screen says that a program draws on the whole screen.
	Screen bool
	// Started returns how the command, or what now holds the terminal, leads to a
	// shell. It is called only if Line may be a prompt.
	Started func() (Route, bool)
}

// Observe returns the shell that waits at an empty prompt, or nil.
func (t *Trail) Observe(look Look) *Shell {
	if t.ahead && !look.Editing {
		return nil
	}
	return t.shellAt(look)
}

// shellAt is Observe, whether or not a line may be waiting to be read.
func (t *Trail) shellAt(look Look) *Shell {
	if t.atShell && t.line != "" || !mayBePrompt(look.Line) {
		return nil
	}
	route, ok := look.Started()
	if !ok {
		return nil
	}
	known := t.find(look.Line)
	expected := !t.entered && !t.ahead || t.next != nil
	switch {
	// A prompt without a name in it cannot tell a new shell from the one that failed to start it.
	case expected && (known < 0 || known < t.depth && !login.MatchString(look.Line)) && t.depth < maxShells:
		if t.next != nil {
			route = Route{t.next.Program, t.next.Target, t.next.Remote || t.Shells[t.depth-1].Remote}
		}
		t.Shells = append(t.Shells[:t.depth], &Shell{Route: route, prompt: look.Line})
	case known >= 0 && !expected && t.Shells[known].edits && !look.Editing:
		return nil // a program asks something in the prompt's words
	case known >= 0:
		if t.Shells = t.Shells[:known+1]; known < t.depth {
			t.next = nil
		}
	case t.moved:
		t.Shells[len(t.Shells)-1].prompt = look.Line
	default:
		return nil
	}
	t.moved, t.line = false, "" // any keys were for a program that has ended
	shell := t.Shells[len(t.Shells)-1]
	shell.edits = look.Editing
	return shell
}

func (t *Trail) find(line string) int {
	for i, shell := range slices.Backward(t.Shells) {
		if samePrompt(shell.prompt, line) {
			return i
		}
	}
	return -1
}

// Knows reports whether line is the prompt of one of the shells.
func (t *Trail) Knows(line string) bool { return mayBePrompt(line) && t.find(line) >= 0 }

// Returned reports whether line is the prompt of a shell around the innermost
// one. If so, it forgets the shells inside that.
func (t *Trail) Returned(line string) bool {
	outer := Trail{Shells: t.Shells[:max(0, len(t.Shells)-1)], entered: true}
	if !mayBePrompt(line) || outer.find(line) < 0 {
		return false
	}
	outer.Shells = outer.Shells[:outer.find(line)+1]
	*t = outer
	return true
}

// Typed follows typing, given what the terminal showed just before. It reports
// whether a line was ended at a shell's prompt, which then says nothing more.
func (t *Trail) Typed(data string, look Look) (ended bool) {
	if t.line == "" {
		t.asked = look.Screen || strings.TrimSpace(look.Line) != ""
	}
	if t.line == "" || !t.atShell {
		t.atShell = t.shellAt(look) != nil // a wrong yes here types nothing
	}
	for data != "" {
		i := strings.IndexAny(data, "\r\n\x03\x04")
		if i < 0 {
			t.line += data[:min(len(data), max(0, maxLine+1-len(t.line)))]
			break
		}
		if t.line += data[:i]; data[i] == '\x03' {
			t.line = ""
		}
		data, ended = data[i+1:], ended || t.atShell
		t.enter()
	}
	return ended
}

func (t *Trail) enter() {
	line := t.line
	switch {
	case t.atShell:
		t.entered, t.ahead, t.next, t.depth = true, false, nil, len(t.Shells)
		if !strings.ContainsAny(line, "\x1b\t\x7f\b\x15\x17") { // after editing keys, the line is not known
			if route, ok := Starts(line); ok {
				t.next = &route
			}
			words, ok := lastCommand(line)
			t.moved = ok && len(words) > 0 && oneOf(words[0], "cd pushd popd") && !strings.ContainsAny(line, ";&|`(")
		}
		t.Wandered = t.Wandered || t.next != nil || changesFolder.MatchString(line)
	case !t.asked && strings.TrimSpace(line) != "":
		t.ahead, t.next, t.moved = true, nil, false
	}
	t.line, t.atShell, t.asked = "", false, false
}
