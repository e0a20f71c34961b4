package owner

import "time"

// How the owner sees sessions, from the relay or the console.
const (
	// ControlSessions answers with a Listing.
	ControlSessions = "sessions"
	// ControlClose ends the session that a SessionTarget names.
	ControlClose = "close"
	// StreamWatch takes a SessionTarget and writes Frames, one JSON object a line.
	StreamWatch = "watch"
)

// Listing is the result of the list action.
type Listing struct {
	Profiles       []string  `json:"profiles"`
	DefaultProfile string    `json:"defaultProfile"`
	Sessions       []Session `json:"sessions"`
	Jobs           []Job     `json:"jobs,omitempty"`
	// User and Home are those of the account that the shells run as.
	User string `json:"user,omitempty"`
	Home string `json:"home,omitempty"`
	// Unlisted counts the idle shells of other callers that a caller is not shown.
	Unlisted int `json:"unlisted,omitempty"`
}

// Job is a command whose output is kept on disk. Its ID works in read and forget.
type Job struct {
	ID        string    `json:"sessionId"`
	State     string    `json:"state"`
	ExitCode  *int      `json:"exitCode,omitempty"`
	StartedAt time.Time `json:"startedAt"`
}

// Session is what a new conversation needs in order to resume one.
type Session struct {
	ID       string    `json:"sessionId"`
	Name     string    `json:"name,omitempty"`
	Profile  string    `json:"profile"`
	State    string    `json:"state"`
	Cwd      string    `json:"cwd,omitempty"`
	Command  string    `json:"command,omitempty"`
	ExitCode *int      `json:"exitCode,omitempty"`
	OpenedAt time.Time `json:"openedAt"`
	ActiveAt time.Time `json:"activeAt"`
	Cursor   int64     `json:"cursor"`
	// Inside names the nested shell that the session is in, such as deploy@web1. Cwd is then a folder there.
	Inside string `json:"inside,omitempty"`
	// LastLine is the last that its latest command printed, masked. Only callers get it.
	LastLine string `json:"lastLine,omitempty"`
	// Lost means that the shell ended with an earlier run of Holdfast. Its state is exited.
	Lost bool `json:"lost,omitempty"`
	// OfOtherCaller marks a shell that is another caller's own, which only its id finds.
	OfOtherCaller bool `json:"ofOtherCaller,omitempty"`
}

// SessionTarget names a session by id or name.
type SessionTarget struct {
	SessionID string `json:"sessionId"`
}

// Frame is one step of a live terminal: a new size, if Cols is set, and then
// bytes. From a session, a frame with a size draws the whole screen afresh. The
// first has one, as does the next after a resize or after falling behind.
type Frame struct {
	Cols int    `json:"cols,omitempty"`
	Rows int    `json:"rows,omitempty"`
	Data []byte `json:"data,omitempty"`
	// Last, from a console, ends the attachment once Data has been typed.
	Last bool `json:"last,omitempty"`
}
