package audit

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
)

// The details of a command that has no exit code.
const (
	detailInterrupted = "interrupted"
	detailTyped       = "typed"
	detailNotRun      = "did not run"
)

// AppendCommand logs that a shell began or finished a command.
func (l *Log) AppendCommand(c action.Command) error {
	entry := Entry{
		Event: EventCommand, Client: c.Client, Grant: c.Grant, OperationID: c.OperationID, Decision: c.Decision, Via: c.Via,
		Action: protocol.TerminalRun, Session: c.Session, Profile: c.Profile, Text: c.Text, Entered: c.Entered,
		SessionID: c.SessionID, Cursor: c.Cursor, Cwd: c.Cwd, Inside: c.Inside, Job: c.Job, StartedAt: c.StartedAt.UTC().Truncate(time.Microsecond),
	}
	if c.Typed {
		entry.Action = protocol.TerminalInput
	}
	if !c.Direct {
		entry.CommandID = fmt.Sprintf("%s.%d", c.SessionID, c.Number)
	}
	if c.EndedAt.IsZero() {
		return l.Append(entry)
	}
	entry.Event, entry.Outcome = EventExit, protocol.StatusDone
	switch {
	case c.Unreported:
		entry.Detail = detailTyped
	case c.StartedAt.IsZero():
		entry.Detail = detailNotRun
		return l.Append(entry)
	case c.ExitCode == nil:
		entry.Detail = detailInterrupted
	default:
		entry.Detail = fmt.Sprint("exit ", *c.ExitCode)
	}
	entry.DurationMs = Milliseconds(c.EndedAt.Sub(c.StartedAt))
	return l.Append(entry)
}

// Milliseconds is a duration as the log keeps it.
func Milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (e *Entry) duration() time.Duration {
	return time.Duration(e.DurationMs * float64(time.Millisecond))
}

// exitCode reads the code from the detail, where every release has kept it.
func (e *Entry) exitCode() *int {
	text, exited := strings.CutPrefix(e.Detail, "exit ")
	code, err := strconv.Atoi(text)
	if !exited || err != nil {
		return nil
	}
	return &code
}

// rowID is shared by the lines of one operation, and of the command that it
// began. It is "" for a line that stands alone.
func (e *Entry) rowID() string {
	if e.OperationID == uuid.Nil {
		return e.CommandID
	}
	return cmp.Or(e.CommandID, e.OperationID.String())
}

// rank orders the lines of a row by how much they know. The file's order will
// not do, since a call's answer and its command's end are logged independently.
func (e *Entry) rank() int {
	switch {
	case e.Event == EventExit:
		return 5
	case e.Event == EventEnd && (e.exitCode() != nil || e.Outcome != protocol.StatusDone):
		return 4
	case e.Event == EventCommand:
		return 3
	case e.Event == EventEnd:
		return 2
	case e.Event == EventStart:
		return 1
	}
	return 0
}

// rows folds lines, given newest first, into the best line of each row.
type rows struct {
	lines []Line
	// seen has the best rank of each row so far, and its place in lines or -1.
	seen map[string]seenRow
}

type seenRow struct {
	rank, index int
	answered    bool // its call's end has been seen
}

// add takes the next line. If it is the best of its row so far, wanted decides
// whether the row is listed.
func (r *rows) add(line Line, wanted func(*Entry) bool) {
	id, rank := line.rowID(), line.rank()
	row, known := r.seen[id]
	// A call has one end, so another is of an earlier call that had the same id.
	if id == "" || row.answered && line.Event == EventEnd {
		row, known = seenRow{}, false
	}
	row.answered = row.answered || line.Event == EventEnd
	line.Raw = nil // or it would hold its whole chunk
	switch {
	case known && row.rank >= rank:
	case known && row.index >= 0:
		r.lines[row.index] = line
	case wanted(&line.Entry):
		row.index, r.lines = len(r.lines), append(r.lines, line)
	default:
		row.index = -1
	}
	row.rank = max(row.rank, rank)
	if r.seen == nil {
		r.seen = map[string]seenRow{}
	}
	r.seen[id] = row
}
