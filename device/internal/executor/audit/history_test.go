package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

func historyOf(home string, busy ...string) History {
	return History{Home: home, StartedAt: time.Now(), Busy: func() []string { return busy }}
}

// pageThrough merges pages as the dashboard does.
func pageThrough(t *testing.T, history History, query owner.HistoryQuery) (rows map[string]owner.HistoryRow, newest int64) {
	rows = map[string]owner.HistoryRow{}
	for {
		page, err := history.Page(t.Context(), query)
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range page.Rows {
			if known, ok := rows[row.ID]; !ok || row.Stage > known.Stage {
				rows[row.ID] = row
			}
		}
		if newest, query.Before = max(newest, page.Newest), page.Next; page.Next == 0 {
			return rows, newest
		}
	}
}

func TestPagesGiveEveryCommandItsRealEnd(t *testing.T) {
	home, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	log := openLog(t, home, 100<<10, 100)
	codes, failures := map[string]int{}, 0
	var later []Entry
	for i := range 150 {
		start := Entry{Event: EventStart, OperationID: uuid.New(), Grant: "g", Action: protocol.TerminalRun, Text: fmt.Sprintf(`echo "É<%d>"`, i)}
		if i%50 == 0 {
			start.Text += strings.Repeat("\x01 ", chunkBytes/3) // longer than a chunk, once escaped
		}
		code := random.IntN(3)
		codes[start.OperationID.String()], failures = code, failures+min(code, 1)
		running, end, exit, local := start, start, start, start
		running.Event = EventCommand
		end.Event, end.Outcome, end.Detail = EventEnd, protocol.StatusDone, "running"
		exit.Event, exit.Outcome, exit.Detail = EventExit, protocol.StatusDone, fmt.Sprint("exit ", code)
		local.OperationID, local.Grant = uuid.New(), protocol.LocalGrantPrefix+"x"
		add(t, log, start, local)
		later = append(later, running, end, exit)
		random.Shuffle(len(later), func(a, b int) { later[a], later[b] = later[b], later[a] })
		now := random.IntN(len(later) + 1)
		add(t, log, later[:now]...)
		later = later[now:]
	}
	add(t, log, later...)

	for query, want := range map[owner.HistoryQuery]int{
		{Limit: 7}: len(codes), {Limit: 100}: len(codes), {Limit: 3, Failed: true}: failures, {Limit: 1, Search: `ECHO "é<12`}: 11, {Limit: 1, Search: "terminal_run"}: 0,
	} {
		rows, _ := pageThrough(t, historyOf(home), query)
		if len(rows) != want {
			t.Errorf("%+v gives %d rows, want %d", query, len(rows), want)
		}
		for id, row := range rows {
			if row.ExitCode == nil || *row.ExitCode != codes[id] || (row.State == owner.HistoryFailed) != (codes[id] != 0) {
				t.Fatalf("%+v gives %.200v, want exit %d", query, row, codes[id])
			}
		}
	}
}

func TestALineThatIsHalfWrittenComesWithTheNextLook(t *testing.T) {
	home := t.TempDir()
	log := openLog(t, home, fileBytes, 1)
	add(t, log, Entry{Event: EventCommand, CommandID: "a", SessionID: "gone", Grant: "g", Text: "first"})
	write := func(text string) {
		file, err := os.OpenFile(path(Folder(home), 1), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		fmt.Fprint(file, text)
	}
	write(`{"v":1,"event":"command","commandId":"b","sessionId":"busy",`)
	rows, newest := pageThrough(t, historyOf(home, "busy"), owner.HistoryQuery{Limit: 9})
	if len(rows) != 1 || rows["a"].State != owner.HistoryUnknown {
		t.Errorf("got %+v", rows)
	}
	write(`"grant":"g","text":"second"}` + "\n")
	if rows, _ = pageThrough(t, historyOf(home, "busy"), owner.HistoryQuery{Limit: 9, After: newest}); len(rows) != 1 || rows["b"].State != owner.HistoryRunning {
		t.Errorf("got %+v", rows)
	}
}

// A page is told of a row only once for each stage, so this one would have "no result" for as long as it ran.
func TestACommandThatBeginsDuringTheQuestionIsRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		history := historyOf(t.TempDir())
		log := openLog(t, history.Home, 100<<10, 100)
		history.Busy = func() []string {
			time.Sleep(time.Millisecond)
			if err := log.Append(Entry{Event: EventCommand, Grant: "g", Action: protocol.TerminalRun, SessionID: "s", Text: "make"}); err != nil {
				t.Error(err)
			}
			return nil
		}
		page, err := history.Page(t.Context(), owner.HistoryQuery{Limit: 1})
		if err != nil || len(page.Rows) != 1 || page.Rows[0].State != owner.HistoryRunning {
			t.Errorf("got %+v, %v", page, err)
		}
	})
}
