package owner

import "time"

// ControlHistory takes a HistoryQuery and answers with a HistoryPage. It covers
// only what came through a relay.
const ControlHistory = "history"

// HistoryQuery selects rows of a device's audit log. A position is opaque, and
// stays valid across restarts.
type HistoryQuery struct {
	// Search is words that must all be in the text, entered folder, client or session, in any case.
	Search string `json:"search,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Before, if set, is the Next of the page before.
	Before int64 `json:"before,omitempty"`
	// After, if set, is the Newest of an earlier page. Only the rows that are new
	// or have changed since are given.
	After int64 `json:"after,omitempty"`
	// Limit is the most rows to give.
	Limit int `json:"limit"`
}

// HistoryPage has rows in the order of their last change, newest first. A row
// can come again on a later page, as it was at an earlier Stage.
type HistoryPage struct {
	Rows []HistoryRow `json:"rows"`
	// Newest is the position of the first line that was looked at.
	Newest int64 `json:"newest,omitempty"`
	// Next is set if the page ended early, because it is full or took too long.
	// The rows that it did not reach all began before Reached.
	Next    int64     `json:"next,omitempty"`
	Reached time.Time `json:"reached,omitzero"`
}

// HistoryRow is a command, or an operation on files or on an integration.
type HistoryRow struct {
	ID string `json:"id"`
	// Stage grows as more is known of the row.
	Stage     int       `json:"stage"`
	StartedAt time.Time `json:"startedAt"`
	Client    string    `json:"client"`
	Grant     string    `json:"grant,omitempty"`
	Action    string    `json:"action"`
	// Text is masked, and Omitted counts the bytes that were cut from it.
	Text    string `json:"text"`
	Omitted int    `json:"omitted,omitempty"`
	// Session is the session's name, or else its id.
	Session string `json:"session,omitempty"`
	// Entered is the folder that the call asked to enter first.
	Entered string `json:"entered,omitempty"`
	Cwd     string `json:"cwd,omitempty"`
	Inside  string `json:"inside,omitempty"`
	// SessionID and Cursor say where a command's output begins. Job names its log.
	SessionID string `json:"sessionId,omitempty"`
	Cursor    int64  `json:"cursor,omitempty"`
	Job       string `json:"job,omitempty"`

	State    HistoryState `json:"state"`
	ExitCode *int         `json:"exitCode,omitempty"`
	// Detail is an error's code, or a few words such as "interrupted".
	Detail     string  `json:"detail,omitempty"`
	DurationMs float64 `json:"durationMs,omitempty"`
}

// HistoryState is how a row stands.
type HistoryState string

// The states of a row.
const (
	HistoryWaiting   HistoryState = "waiting" // for approval
	HistoryRunning   HistoryState = "running"
	HistorySucceeded HistoryState = "succeeded"
	HistoryFailed    HistoryState = "failed"
	// HistoryUnknown means that the log has no end for it, and never will.
	HistoryUnknown HistoryState = "unknown"
)
