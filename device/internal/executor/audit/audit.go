// Package audit keeps a device's record of what was asked, decided and done.
//
// The log is JSON Lines in numbered files, which every process of a home appends
// to. A line is handed to the system in one write before its
// effect starts, so it survives the process being killed. It is not synced, so
// a power cut can lose the last few. Later releases only add fields.
package audit

import (
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/device/internal/home/reserve"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
	"github.com/holdfast/holdfast/sessions/mask"
)

const (
	formatVersion = 1
	fileBytes     = 10 << 20
	keptFiles     = 10
	// These keep a few huge calls from rotating the history away.
	maxText = 64 << 10
	maxName = 200
	maxPath = 1 << 10
)

// Event says which step of an operation a line records.
type Event string

// The events.
const (
	// EventAsk is an effect being held for the owner.
	EventAsk Event = "ask"
	// EventStart precedes an effect.
	EventStart Event = "start"
	// EventEnd is a call's answer. It is the only line of a query or a refusal.
	EventEnd Event = "end"
	// EventCommand is a shell beginning a command, and EventExit the command
	// ending. Either can come before or after the end of the call that began it.
	EventCommand Event = "command"
	EventExit    Event = "exit"
	// EventOwner is a pause, a Stop or a period beginning or ending.
	EventOwner Event = "owner"
)

// Entry is one line of the log.
type Entry struct {
	// Version and Time are filled in by Append.
	Version     int       `json:"v"`
	Time        time.Time `json:"time"`
	Event       Event     `json:"event"`
	Client      string    `json:"client,omitempty"`
	Grant       string    `json:"grant,omitempty"`
	OperationID uuid.UUID `json:"operationId,omitzero"`
	Action      string    `json:"action"`
	Session     string    `json:"session,omitempty"`
	Profile     string    `json:"profile,omitempty"`
	// Text is a command or a path. Append masks it, and counts in Omitted the
	// bytes that it cuts off.
	Text    string `json:"text,omitempty"`
	Omitted int    `json:"omitted,omitempty"`
	// Entered is the folder that a run asked to enter first. It is kept apart from
	// Text, which could imitate any way of writing it there.
	Entered string `json:"entered,omitempty"`
	// Decision is why the effect ran or did not, and Via where the owner decided.
	Decision string          `json:"decision,omitempty"`
	Via      string          `json:"via,omitempty"`
	Outcome  protocol.Status `json:"outcome,omitempty"`
	// Detail is a few words such as "exit 0", or an error's code. An error's
	// message is never kept, since it may quote a file.
	Detail     string  `json:"detail,omitempty"`
	DurationMs float64 `json:"durationMs,omitempty"`

	// The rest is only in the lines of a command.

	// CommandID is set unless the operation began the command itself, as for a
	// line that was typed ahead. OperationID is then that of the last input.
	CommandID string    `json:"commandId,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	// SessionID and Cursor say where its output begins.
	SessionID string `json:"sessionId,omitempty"`
	Cursor    int64  `json:"cursor,omitempty"`
	Cwd       string `json:"cwd,omitempty"`
	Inside    string `json:"inside,omitempty"`
	Job       string `json:"job,omitempty"`
}

// Folder returns where a home keeps its log.
func Folder(home string) string { return filepath.Join(home, "audit") }

// Log appends to a home's log. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	files   files
	reserve *reserve.Reserve
	// torn means that a write failed part way, and left a line without its end.
	torn bool
}

// Open returns the log of a home. Nothing is touched until the first Append.
func Open(home string) *Log {
	return &Log{files: files{folder: Folder(home), limit: fileBytes, kept: keptFiles}, reserve: reserve.In(home)}
}

// Append writes one line.
func (l *Log) Append(entry Entry) error {
	entry.Version, entry.Time = formatVersion, time.Now().UTC().Truncate(time.Microsecond)
	entry.Text, entry.Omitted = mask.Head(entry.Text, maxText)
	for _, name := range []*string{&entry.Client, &entry.Grant, &entry.Action, &entry.Session, &entry.Profile, &entry.Detail, &entry.Inside, &entry.Job} {
		*name = clip.Head(*name, maxName)
	}
	entry.Cwd, entry.Entered = clip.Head(entry.Cwd, maxPath), clip.Head(entry.Entered, maxPath)
	line, err := protocol.Marshal(entry)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.reserve.Do(func() error { return l.writeLocked(line) }); err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}
	return nil
}

func (l *Log) writeLocked(line []byte) error {
	file, err := l.files.current()
	if err != nil {
		return err
	}
	if l.torn {
		line = append([]byte{'\n'}, line...)
	}
	written, err := appendLine(file, append(line, '\n'))
	if written > 0 {
		l.torn = err != nil
	}
	return err
}

// Close releases the open file.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files.release()
}
