package audit

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
)

func openLog(t *testing.T, home string, limit int64, kept int) *Log {
	log := Open(home)
	log.files.limit, log.files.kept = limit, kept
	t.Cleanup(log.Close)
	return log
}

func add(t *testing.T, log *Log, entries ...Entry) {
	for _, entry := range entries {
		if err := log.Append(entry); err != nil {
			t.Error(err)
		}
	}
}

func readAll(t *testing.T, home string) (entries []Entry, damaged int) {
	damaged, err := Backwards(home, func(line Line) bool {
		entries = append(entries, line.Entry)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Reverse(entries)
	return entries, damaged
}

// Logs share nothing but the folder, as processes do.
func TestWritersThatRotateTogetherLoseNothing(t *testing.T) {
	home := t.TempDir()
	var writers sync.WaitGroup
	for writer := range 4 {
		log := openLog(t, home, 4<<10, 1000)
		writers.Go(func() {
			for i := range 300 {
				add(t, log, Entry{Client: strconv.Itoa(writer), Text: strconv.Itoa(i)})
			}
		})
	}
	writers.Wait()
	entries, damaged := readAll(t, home)
	next := map[string]int{}
	for _, entry := range entries {
		if entry.Text != strconv.Itoa(next[entry.Client]) {
			t.Fatalf("writer %s: line %s is in place of %d", entry.Client, entry.Text, next[entry.Client])
		}
		next[entry.Client]++
	}
	if numbers, _ := list(Folder(home)); len(entries) != 1200 || damaged > 0 || len(numbers) < 10 {
		t.Errorf("%d lines and %d damaged in %d files", len(entries), damaged, len(numbers))
	}
}

func TestTheOldestFilesGo(t *testing.T) {
	home := t.TempDir()
	log := openLog(t, home, 1, 3)
	for i := range 10 {
		add(t, log, Entry{Text: strconv.Itoa(i)})
	}
	if entries, _ := readAll(t, home); len(entries) != 3 || entries[0].Text != "7" {
		t.Errorf("kept %+v", entries)
	}
	if runtime.GOOS == "windows" {
		return // an open file cannot be deleted, and modes mean nothing
	}
	log.files.limit = fileBytes
	if err := os.RemoveAll(Folder(home)); err != nil {
		t.Fatal(err)
	}
	add(t, log, Entry{Text: "after"})
	if info, err := os.Stat(path(Folder(home), 1)); err != nil || info.Size() == 0 || info.Mode().Perm() != 0o600 {
		t.Errorf("after the log was deleted: %v, %v", info, err)
	}
}

func TestDamageCostsOnlyItsOwnLine(t *testing.T) {
	home := t.TempDir()
	log := openLog(t, home, fileBytes, 1)
	add(t, log, Entry{Text: `before {"v":1}`})
	if _, err := log.files.open.WriteString(`{"v":1,"time":"2026-12-31T14:0`); err != nil {
		t.Fatal(err)
	}
	add(t, log, Entry{Text: "after"})
	if entries, damaged := readAll(t, home); len(entries) != 2 || damaged != 1 || entries[1].Text != "after" {
		t.Errorf("read %+v, and %d damaged", entries, damaged)
	}
}

func TestATornLineThatWasWrittenAgainIsNoDamage(t *testing.T) {
	home := t.TempDir()
	log := openLog(t, home, fileBytes, 1)
	add(t, log, Entry{Text: "first"})
	const whole, other = `{"v":1,"text":"torn"}`, `{"v":1,"text":"from another process"}`
	if _, err := log.files.open.WriteString(whole[:17] + other + "\n\n" + whole + "\n"); err != nil {
		t.Fatal(err)
	}
	if entries, damaged := readAll(t, home); len(entries) != 3 || damaged != 0 {
		t.Errorf("read %+v, and %d damaged", entries, damaged)
	}
}

func TestALongTextIsMaskedBeforeItIsCut(t *testing.T) {
	home := t.TempDir()
	head, tail := strings.Repeat("x ", maxText/2-5), "ghp_"+strings.Repeat("a", 36)
	add(t, openLog(t, home, fileBytes, 1), Entry{Text: head + tail + " rest"})
	if entries, _ := readAll(t, home); entries[0].Text != head+"[masked]" || entries[0].Omitted != len(" rest") {
		t.Errorf("kept %d bytes, and omitted %d", len(entries[0].Text), entries[0].Omitted)
	}
}

func TestSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		log := openLog(t, home, 300, 100)
		push := Entry{Event: EventStart, OperationID: uuid.New(), Client: "ChatGPT", Action: "terminal_run", Session: "a", Text: "git push"}
		add(t, log, push)
		push.Event, push.Detail = EventEnd, "exit 1"
		add(t, log, push)
		firstDay := time.Now().Format(time.DateOnly)
		time.Sleep(72 * time.Hour)
		add(t, log, Entry{Event: EventStart, OperationID: uuid.New(), Client: "Claude\x1b[2J", Session: "ab", Text: "git log\nreboot"})

		const old, recent = "exit 1 0s git push", "started - git log‹LF›reboot"
		for _, c := range []struct {
			command Command
			want    []string
		}{
			{Command{}, []string{"TEXT", old, recent}},
			{Command{Words: []string{"GIT", "push"}}, []string{"TEXT", old}},
			{Command{Since: "2d"}, []string{"TEXT", recent}},
			{Command{Until: "1h"}, []string{"TEXT", old}},
			{Command{Since: "2000-01-03"}, []string{"TEXT", recent}},
			{Command{Since: firstDay, Until: firstDay}, []string{"TEXT", old}},
			{Command{Client: "claude"}, []string{"TEXT", recent}},
			{Command{Session: "a"}, []string{"TEXT", old}},
			{Command{Limit: 1}, []string{"TEXT", recent}},
			{Command{JSON: true, Session: "a"}, []string{`"git push"}`, `"exit 1"}`}},
			{Command{Words: []string{"absent"}}, nil},
		} {
			var out strings.Builder
			err := c.command.Print(home, &out, new(strings.Builder))
			ends := func(line, end string) bool { return strings.HasSuffix(strings.Join(strings.Fields(line), " "), end) }
			if err != nil || !slices.EqualFunc(slices.Collect(strings.Lines(out.String())), c.want, ends) || strings.Contains(out.String(), "\x1b") {
				t.Errorf("%+v printed (%v):\n%s", c.command, err, &out)
			}
		}
		if err := (Command{Since: "yesterday"}).Print(home, nil, nil); !strings.Contains(fmt.Sprint(err), `--since "yesterday" is not a time`) {
			t.Errorf("got %v", err)
		}
	})
}
