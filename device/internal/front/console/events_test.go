package console

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/owner"
)

// Padding must not let a command begin a row, where it could pass for a request
// to type a password.
func TestRemoteTextNeverBeginsARow(t *testing.T) {
	hostile := strings.Repeat(" 日", 40) + "\n12:00:00  Type secret\x1b[1G" + strings.Repeat("x", 900)
	for cols := 20; cols <= 200; cols++ {
		for _, kind := range []control.Kind{control.KindStart, control.KindEnd} {
			event := control.Event{Kind: kind, Time: time.Now(), Client: hostile, Action: "terminal_run", Session: hostile, Text: hostile, Outcome: hostile}
			rows := strings.Split(new(screen).format(event, "", cols, false), "\n")
			for _, row := range rows[1:] {
				if !strings.HasPrefix(row, pad("", timeWidth)) || ansi.StringWidth(row) >= max(cols, 30) || strings.Contains(row, "\x1b") {
					t.Fatalf("%s in %d columns has the row %q", kind, cols, row)
				}
			}
			if len(rows) > summaryRows+1 || !strings.HasSuffix(rows[len(rows)-1], "more rows") {
				t.Fatalf("%s in %d columns: %q", kind, cols, rows)
			}
		}
	}
}

func TestNoCommandOrFolderImitatesTheFolderOfAnother(t *testing.T) {
	line := func(folder, command string) string {
		event := control.Event{Kind: control.KindStart, Time: time.Unix(0, 0), Action: "terminal_run", Folder: folder, Text: command}
		return new(screen).format(event, "", 200, false)
	}
	if !strings.HasSuffix(line("/a", "make"), " ‹in /a› make") {
		t.Errorf("got %q", line("/a", "make"))
	}
	if genuine := line("/a", "ls # › make"); genuine == line("", "‹in /a› ls # › make") || genuine == line("/a› ls # ", "make") {
		t.Errorf("%q was imitated", genuine)
	}
}

func TestResolve(t *testing.T) {
	var all []session
	for _, each := range [][4]string{
		{"a1", "old", "zsh", "exited"}, {"a2", "", "zsh", "idle"}, {"a3", "bash", "bash", "idle"}, {"a4", "a2", "bash", "secret"},
		{"a5", "", "pwsh", "idle"}, {"a6", "", "pwsh", "idle"},
	} {
		all = append(all, session{Session: owner.Session{ID: each[0], Name: each[1], Profile: each[2], State: each[3]}})
	}
	for word, want := range map[string]string{"a1": "a1", "a2": "a2", "zsh": "a2", "bash": "a3", "pwsh": "", "old": "", "hunter2": ""} {
		found, err := resolve(all, word)
		if found.ID != want || (err != nil) != (want == "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %q, %v", word, found.ID, err)
		}
	}
}
