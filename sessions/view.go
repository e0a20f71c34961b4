package sessions

import (
	"regexp"
	"time"

	"github.com/holdfast/holdfast/sessions/match"
)

// Defaults and limits.
const (
	DefaultCols, DefaultRows = 160, 40
	MaxCols, MaxRows         = 1000, 500
	DefaultMaxSessions       = 64
	DefaultTimeout           = 20 * time.Second
	DefaultMaxBytes          = 12 << 10
	// RunningTail is what a view gives of a running command's output that exceeds
	// DefaultMaxBytes, unless MaxBytes is set.
	RunningTail = 2 << 10
	MaxMaxBytes = 256 << 10
	// MaxCommand is the longest command, and the most data in one input.
	MaxCommand = 1 << 20
	// KeptOutput is how much of its latest output a session keeps.
	KeptOutput = 8 << 20

	maxPattern = 4 << 10
)

// State is what a session is doing.
type State string

// The states of a session.
const (
	StateIdle    State = "idle"    // at the shell's prompt
	StateRunning State = "running" // starting, or running a command
	StateInput   State = "input"   // seems to wait for typing
	StateSecret  State = "secret"  // seems to wait for a password
	StateExited  State = "exited"
)

func (s State) asks() bool { return s == StateInput || s == StateSecret }

// View is a session at one moment, with some of its output.
type View struct {
	SessionID string `json:"sessionId"`
	State     State  `json:"state"`
	// Output is what a person would read, unless a read asked for another format.
	Output string `json:"output"`
	// Cursor is where the next read continues. It stays at the start of a
	// running command's unfinished line.
	Cursor int64 `json:"cursor"`
	// ExitCode is the last command's when idle and the shell's when exited. It
	// is nil when not known.
	ExitCode *int   `json:"exitCode,omitempty"`
	Cwd      string `json:"cwd,omitempty"`
	// Inside names the nested shell that the session is in, such as deploy@web1.
	// Cwd is then a folder there. It is empty in the session's own shell.
	Inside string `json:"inside,omitempty"`
	// Shell tells the session's nested shells apart; see [Session.StartRunFrom].
	Shell int `json:"-"`
	// Screen is set while a full-screen program is up, and by FormatScreen.
	Screen string `json:"screen,omitempty"`
	// Omitted is output that did not fit, or is no longer kept.
	Omitted *Range `json:"omitted,omitempty"`
	// More says that a page ended before the output did.
	More bool `json:"more,omitempty"`
	// Match is the line on which the pattern of a wait matched, even if Output
	// does not have it.
	Match string `json:"match,omitempty"`
	// Matches counts the lines that a read with Grep found.
	Matches *int `json:"matches,omitempty"`
	// Hint says why a wait ended early, and how to go on. See also [View.Notes].
	Hint string `json:"hint,omitempty"`

	notes *[]Note // a pointer, so that views can be compared
}

// Range is the output between two cursors.
type Range struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// NoWait as a Timeout returns a view at once.
const NoWait time.Duration = -1

// Wait says how long to wait and how much to return. A wait also ends when the
// command does, or starts to ask for input.
type Wait struct {
	// Timeout is DefaultTimeout if zero, except that a read without For does
	// not wait.
	Timeout time.Duration
	// For ends the wait when this RE2 pattern matches new text. ^ and $ match
	// at line ends.
	For string
	// MaxBytes bounds the output. It is DefaultMaxBytes if zero; see also RunningTail.
	MaxBytes int
	// UntilAsked makes an input wait until the program asks again or ends, and
	// not merely until its output pauses.
	UntilAsked bool
}

// terms is a Wait that has been checked, with its defaults filled in.
type terms struct {
	timeout     time.Duration
	pattern     *regexp.Regexp
	filter      *match.Pattern // rules out most text sooner than pattern can
	budget      int
	budgetGiven bool
	untilAsked  bool
}

func (w Wait) terms() (terms, error) {
	t := terms{timeout: w.Timeout, budget: w.MaxBytes, budgetGiven: w.MaxBytes != 0, untilAsked: w.UntilAsked}
	if t.timeout == 0 {
		t.timeout = DefaultTimeout
	}
	switch {
	case w.MaxBytes < 0 || w.MaxBytes > MaxMaxBytes:
		return t, refuseField("MaxBytes", "is %d; give 1 to %d, and page through more with a cursor", w.MaxBytes, MaxMaxBytes)
	case len(w.For) > maxPattern:
		return t, refuseField("For", "is longer than %d bytes; give a shorter pattern", maxPattern)
	case w.MaxBytes == 0:
		t.budget = DefaultMaxBytes
	}
	if w.For != "" {
		if _, err := regexp.Compile(w.For); err != nil {
			return t, refuseField("For", "is not an RE2 pattern (%w); put a backslash before punctuation to match it as it is", err)
		}
		var err error
		if t.pattern, err = regexp.Compile("(?m)" + w.For); err == nil {
			t.filter, err = match.Compile(w.For)
		}
		if err != nil {
			return t, refuseField("For", "cannot be used: %w", err)
		}
	}
	return t, nil
}

// Info describes a session in a list.
type Info struct {
	ID      string `json:"sessionId"`
	Name    string `json:"name,omitempty"`
	Profile string `json:"profile"`
	State   State  `json:"state"`
	Cwd     string `json:"cwd,omitempty"`
	// Inside and Shell are as in a [View].
	Inside string `json:"inside,omitempty"`
	Shell  int    `json:"-"`
	// Remote says that the nested shell may be on another machine or in a container.
	Remote bool `json:"-"`
	// Command is the latest command, with its secrets masked, and cut short.
	Command  string    `json:"command,omitempty"`
	ExitCode *int      `json:"exitCode,omitempty"`
	OpenedAt time.Time `json:"openedAt"`
	// CommandAt is when the latest command began.
	CommandAt time.Time `json:"commandAt,omitzero"`
	// StateAt is when State last changed.
	StateAt time.Time `json:"stateAt,omitzero"`
	// ActiveAt is when anything was last typed or printed.
	ActiveAt time.Time `json:"activeAt"`
	ExitedAt time.Time `json:"exitedAt,omitzero"`
	// Cursor is the end of the output.
	Cursor int64 `json:"cursor"`
	Cols   int   `json:"cols"`
	Rows   int   `json:"rows"`
}
