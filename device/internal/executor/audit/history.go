package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions/mask"
)

const (
	maxHistoryRows = 100
	// maxHistoryText keeps a page small enough for a phone's link.
	maxHistoryText = 2 << 10
	// maxScanTime bounds the search for one page. The next goes on from there.
	maxScanTime = 150 * time.Millisecond
)

// History shows the owner, through a relay, what its clients did.
type History struct {
	Home string
	// StartedAt is when this process began. An earlier one cannot finish its calls.
	StartedAt time.Time
	// Busy returns the ids and names of the sessions that are running a command.
	Busy func() []string
}

// busySessions is an answer of History.Busy.
type busySessions struct {
	askedAt time.Time
	words   []string
}

// mayRun reports whether a line's command may still run in a session. One that
// was logged after the question may have begun too late for the answer.
func (b busySessions) mayRun(e Entry, session string) bool {
	return slices.Contains(b.words, session) || e.Time.After(b.askedAt)
}

// Page serves [owner.ControlHistory].
func (h History) Page(ctx context.Context, query owner.HistoryQuery) (owner.HistoryPage, error) {
	page := owner.HistoryPage{Rows: []owner.HistoryRow{}}
	// Asked first, or a command that ends during the scan would seem to be lost.
	busy := busySessions{askedAt: time.Now(), words: h.Busy()}
	filter, limit := newHistoryFilter(query), min(max(query.Limit, 1), maxHistoryRows)
	ctx, cancel := context.WithTimeout(ctx, maxScanTime)
	defer cancel()

	var found rows
	var looked position
	err := scan(h.Home, cmp.Or(position(query.Before), endOfLog), func(at position, raw []byte) bool {
		if at <= position(query.After) && query.After != 0 {
			return false
		}
		line := Line{Raw: raw}
		if looked == 0 && !json.Valid(raw) {
			return true // it may be being written, and must not count as seen
		}
		if looked != 0 && (len(found.lines) == limit || ctx.Err() != nil) && json.Unmarshal(raw, &line.Entry) == nil {
			page.Next, page.Reached = int64(looked), line.Time
			return false
		}
		page.Newest, looked = max(page.Newest, int64(at)), at
		if filter.mayMatch(raw) && json.Unmarshal(raw, &line.Entry) == nil && line.inHistory() {
			// Earlier releases masked less.
			line.Text = mask.Command(line.Text)
			found.add(line, filter.matches)
		}
		return true
	})
	if err != nil {
		return page, fmt.Errorf("read the audit log: %w", err)
	}
	for _, line := range found.lines {
		page.Rows = append(page.Rows, h.row(line.Entry, busy))
	}
	return page, nil
}

// inHistory reports whether a line names a command or files, and came through a relay.
func (e *Entry) inHistory() bool {
	fromRelay := e.Grant != "" && !strings.HasPrefix(e.Grant, protocol.LocalGrantPrefix) || e.Grant == "" && e.Via == viaDashboard
	return fromRelay && e.Text != "" && e.Event != EventOwner
}

const (
	viaDashboard = "dashboard"
	// detailIdle answers an input that left its line unfinished.
	detailIdle = "idle"
)

func (e *Entry) failed() bool {
	if code := e.exitCode(); code != nil {
		return *code != 0
	}
	// An error's code is the only detail in capitals.
	isErrorCode := e.Detail != "" && strings.Trim(e.Detail, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	return e.Outcome == protocol.StatusFailed || isErrorCode || e.Detail == detailNotRun
}

func (h History) row(e Entry, busy busySessions) owner.HistoryRow {
	text, omitted := mask.Head(e.Text, maxHistoryText)
	row := owner.HistoryRow{
		ID: cmp.Or(e.rowID(), e.Time.Format(time.RFC3339Nano)), Stage: e.rank(), StartedAt: e.StartedAt,
		Client: e.Client, Grant: e.Grant, Action: e.Action, Text: text, Omitted: e.Omitted + omitted,
		Session: e.Session, Entered: e.Entered, Cwd: e.Cwd, Inside: e.Inside, SessionID: e.SessionID, Cursor: e.Cursor, Job: e.Job,
		State: h.state(e, busy), ExitCode: e.exitCode(),
	}
	if row.StartedAt.IsZero() {
		row.StartedAt = e.Time.Add(-e.duration())
	}
	if row.State != owner.HistoryRunning && (row.State != owner.HistoryUnknown || e.Event == EventExit) {
		row.Detail, row.DurationMs = e.Detail, e.DurationMs
	}
	return row
}

func (h History) state(e Entry, busy busySessions) owner.HistoryState {
	current := !e.Time.Before(h.StartedAt)
	typesCommand := e.Action == protocol.TerminalRun || e.Action == protocol.TerminalInput
	switch {
	case e.failed():
		return owner.HistoryFailed
	case e.exitCode() != nil, e.Event == EventEnd && !typesCommand:
		return owner.HistorySucceeded
	case e.Event == EventAsk && current:
		return owner.HistoryWaiting
	case e.Event == EventStart && current, e.Event == EventCommand && busy.mayRun(e, e.SessionID),
		e.Event == EventEnd && current && e.Detail != detailIdle && busy.mayRun(e, e.Session):
		return owner.HistoryRunning
	}
	return owner.HistoryUnknown
}

// historyFilter is a query's conditions.
type historyFilter struct {
	failed bool
	words  []string // in lower case
	sieve  sieve    // for those words
}

func newHistoryFilter(query owner.HistoryQuery) historyFilter {
	words := strings.Fields(strings.ToLower(query.Search))
	return historyFilter{failed: query.Failed, words: words, sieve: newSieve(words...)}
}

// mayMatch rules most lines out without decoding them, which is the slow part.
func (f historyFilter) mayMatch(raw []byte) bool {
	has := func(field string) bool { return bytes.Contains(raw, []byte(field)) }
	if !has(`"text":"`) || has(`"grant":"`+protocol.LocalGrantPrefix) || f.failed && (has(`"detail":"exit 0"`) || !has(`"detail":"`)) {
		return false
	}
	return f.sieve.passes(raw)
}

func (f historyFilter) matches(e *Entry) bool {
	all := strings.ToLower(e.Text + "\n" + e.Entered + "\n" + e.Client + "\n" + e.Session)
	return (!f.failed || e.failed()) && !slices.ContainsFunc(f.words, func(word string) bool { return !strings.Contains(all, word) })
}
