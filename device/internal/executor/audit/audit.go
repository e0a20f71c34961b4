// Package audit keeps a device's record of what was asked, decided and done.
//
// The log is JSON Lines in numbered files, which every process of a home appends
// to. A line is handed to the system in one write before its
// effect starts, so it survives the process being killed. It is not synced, so
// a power cut can lose the last few. Later releases only add fields.
package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions/mask"
)

const (
	formatVersion = 1
	fileBytes     = 10 << 20
	keptFiles     = 10
	// maxText and maxName keep a few huge calls from rotating the history away.
	maxText = 64 << 10
	maxName = 200
)

// Event says which step of an operation a line records.
type Event string

// The events.
const (
	// EventAsk is an effect being held for the owner.
	EventAsk Event = "ask"
	// EventStart precedes an effect.
	EventStart Event = "start"
	// EventEnd is an outcome. It is the only line of a query or a refusal.
	EventEnd Event = "end"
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
	// Decision is why the effect ran or did not, and Via where the owner decided.
	Decision string          `json:"decision,omitempty"`
	Via      string          `json:"via,omitempty"`
	Outcome  protocol.Status `json:"outcome,omitempty"`
	// Detail is a few words such as "exit 0", or an error's code. An error's
	// message is never kept, since it may quote a file.
	Detail     string  `json:"detail,omitempty"`
	DurationMs float64 `json:"durationMs,omitempty"`
}

// Folder returns where a home keeps its log.
func Folder(home string) string { return filepath.Join(home, "audit") }

// Log appends to a home's log. It is safe for concurrent use.
type Log struct {
	mu    sync.Mutex
	files files
	// torn means that a write failed part way, and left a line without its end.
	torn bool
}

// Open returns the log of a home. Nothing is touched until the first Append.
func Open(home string) *Log {
	return &Log{files: files{folder: Folder(home), limit: fileBytes, kept: keptFiles}}
}

// Append writes one line.
func (l *Log) Append(entry Entry) error {
	entry.Version, entry.Time = formatVersion, time.Now().UTC().Truncate(time.Microsecond)
	entry.Text, entry.Omitted = mask.Head(entry.Text, maxText)
	for _, name := range []*string{&entry.Client, &entry.Grant, &entry.Action, &entry.Session, &entry.Profile, &entry.Detail} {
		*name = (*name)[:min(len(*name), maxName)]
	}
	line, err := protocol.Marshal(entry)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.torn {
		line = append([]byte{'\n'}, line...)
	}
	var file *os.File
	if file, err = l.files.current(); err == nil {
		var written int
		if written, err = appendLine(file, append(line, '\n')); written > 0 {
			l.torn = err != nil
		}
	}
	if err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}
	return nil
}

// Close releases the open file.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files.release()
}
