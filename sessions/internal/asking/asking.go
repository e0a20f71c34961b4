// Package asking judges whether a quiet program waits for typing, from what the
// system says it is doing and from how its last line reads.
package asking

import (
	"slices"
	"strings"
	"unicode"

	"github.com/holdfast/holdfast/sessions/internal/pty"
)

// Verdict is what a program seems to wait for.
type Verdict int

// The verdicts.
const (
	Nothing Verdict = iota
	Input
	Secret
)

// Evidence is what is known about a quiet program.
type Evidence struct {
	pty.Probe
	// Line is the unfinished last line, and Previous the one before it.
	Line, Previous string
	// Screen says that the program draws on the whole screen.
	Screen bool
	// Editing says that it has asked for pastes or cursor keys, as line editors do.
	Editing bool
	// Menu says that it has hidden the cursor, as menus do.
	Menu bool
}

// Judge weighs the evidence.
func Judge(e Evidence) Verdict {
	line := strings.TrimSpace(e.Line)
	waits := e.Reading == pty.Yes || e.Polling == pty.Yes
	busy := e.Reading == pty.No && e.Polling == pty.No
	hidden := e.EchoOff == pty.Yes && e.Canonical == pty.Yes
	shape := shapeOf(e.Line)
	switch {
	case e.Screen:
		return Input
	case hidden && (waits || !busy && line != "" || shape >= label && namesSecret(line)):
		return Secret
	case namesSecret(line) && (shape >= label && !busy || e.Reading == pty.Yes && e.Canonical == pty.Yes):
		return Secret
	case e.Reading == pty.Yes:
		return Input
	case busy:
		return verdict(shape == question)
	case e.Polling == pty.Yes && e.Canonical == pty.Yes:
		// The shell's own read -t polls like this. So does ssh while it runs a remote
		// command, whose headings and progress messages are not questions.
		own := e.ShellInFront == pty.Yes && (line != "" && !trailsOff(line) || shapeOf(e.Previous) >= label)
		return verdict(own || shape >= label || instructs(line) || line == "" && (shapeOf(e.Previous) == question || instructs(e.Previous)))
	case e.Polling == pty.Yes && e.RawOutput == pty.No && line != "" && !trailsOff(line):
		return Input
	}
	// It may only be passing keys on, as ssh does, or the system cannot tell.
	return verdict(shape >= label || line == "" && shapeOf(e.Previous) == question ||
		(e.Editing && line != "" || e.Menu && e.Polling == pty.Yes) && !trailsOff(line))
}

func verdict(waits bool) Verdict {
	if waits {
		return Input
	}
	return Nothing
}

type shape int

const (
	plain    shape = iota
	label          // "Name:" or ">>> ", which a progress message may resemble
	question       // "Continue? [y/N]"
)

func shapeOf(raw string) shape {
	line := strings.ToLower(strings.TrimSpace(raw))
	if line == "" {
		return plain
	}
	has := func(part string) bool { return strings.Contains(line, part) }
	last := []rune(line)[len([]rune(line))-1]
	before := strings.TrimSuffix(line, string(last))
	switch {
	case last == '?', last == '？', strings.HasPrefix(line, "? "),
		slices.ContainsFunc([]string{"y/n", "yes/no", "press enter", "press any key", "press return", "--more--", "-- more "}, has),
		has("? ") && strings.ContainsRune("]):", last):
		return question
	case line == "..." && strings.HasSuffix(raw, " "), line == "(end)",
		strings.ContainsRune(":：$❯›»➜λ", last),
		last == '>' && !strings.HasSuffix(before, "=="),
		last == '#' && !strings.HasSuffix(before, "#"),
		last == '%' && strings.HasSuffix(raw, "% ") && strings.TrimRight(before, "0123456789") == before,
		strings.HasSuffix(raw, ") ") && has(": ("), strings.HasSuffix(raw, "] ") && has(": ["),
		last == ')' && line[0] == '(' && !has(" ") && strings.HasSuffix(raw, " "):
		return label
	}
	return plain
}

// instructs reports whether a line tells its reader to type something.
func instructs(line string) bool {
	word, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(line)), "please "), " ")
	return slices.Contains([]string{"enter", "type", "choose", "select", "pick", "confirm", "paste"}, word)
}

func trailsOff(line string) bool {
	return strings.HasSuffix(line, "...") || strings.HasSuffix(line, "…")
}

// namesSecret reports whether a prompt asks for a password or the like.
func namesSecret(line string) bool {
	line = strings.ToLower(line)
	if shapeOf(line) == question && !strings.HasSuffix(line, "?") || strings.ContainsAny(line, "$#>") && !strings.HasSuffix(line, ":") {
		return false // "Save the password? [y/N]", or a shell in ~/passwords
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) })
	spaced := " " + strings.Join(words, " ") + " "
	has := func(part string) bool { return strings.Contains(spaced, part) }
	return !slices.ContainsFunc([]string{" file ", " path ", " length ", " name "}, has) && slices.ContainsFunc([]string{
		" password ", " passphrase ", " pass phrase ", " passcode ", " pin ", " secret ", " token ", " api key ", " otp ", " verification code ",
		"passwort", "kennwort", " mot de passe ", "contraseña", " senha ", "wachtwoord", "hasło", "пароль", "パスワード", "密码", "密碼", "암호",
	}, has)
}
