package sessions

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// watchCommands returns a function that stops watching, checks that each start
// had its end, and lists the commands as "how code text".
func watchCommands(r rig, notified func()) func() []string {
	var events []CommandEvent
	stop := r.manager.WatchCommands(func(e CommandEvent) {
		notified()
		events = append(events, e)
	})
	return func() (lines []string) {
		stop()
		seen := map[int]bool{}
		for pair := range slices.Chunk(events, 2) {
			start, end := pair[0], pair[len(pair)-1]
			if seen[start.Number] || end.Number != start.Number || start.StartedAt.IsZero() || !start.EndedAt.IsZero() || end.EndedAt.Before(start.StartedAt) {
				r.t.Errorf("these are not one command's start and end: %+v", pair)
			}
			seen[start.Number] = true
			code := "-"
			if end.ExitCode != nil {
				code = fmt.Sprint(*end.ExitCode)
			}
			lines = append(lines, fmt.Sprint(map[bool]string{true: "typed", false: "run"}[end.Typed], " ", code, " ", end.Text))
		}
		return lines
	}
}

func TestEveryCommandIsReported(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		if r.profile == "pwsh" {
			r.check("Set-Alias sh /bin/sh", "", 0)
		}
		long := "echo " + strings.Repeat("日", 3000)
		const wait = "sh -c 'until [ -e go ]; do sleep 0.05; done'"
		commands := watchCommands(r, func() {})

		r.run(long)
		r.sendFor("never", "\n")
		r.sendFor("never", " sh -c 'exit 3'\n")
		r.send("echo half")
		r.sendFor("never", "way\n")
		op := r.start(wait)
		r.send("echo ahead\n")
		r.touch("go")
		op.Wait(t.Context())
		r.view(r.Read(t.Context(), ReadOptions{Cursor: new(int64(0))}, Wait{Timeout: patience, For: `(?s)^ahead$`}))
		r.until(StateIdle)
		r.view(r.Run(t.Context(), "sh -c 'echo began; sleep 100'", Wait{Timeout: patience, For: "^began"}))
		r.Close(t.Context())

		want := []string{"run 0 " + long, "typed 3  sh -c 'exit 3'", "typed 0 echo halfway", "run 0 " + wait, "typed 0 echo ahead", "run - sh -c 'echo began; sleep 100'"}
		if got := commands(); !slices.Equal(got, want) {
			t.Errorf("got %.100q", got)
		}
	})
}

func TestEachLineOfAnInputIsReported(t *testing.T) {
	eachShell(t, "bash zsh pwsh", func(t *testing.T, r rig) {
		commands := watchCommands(r, func() {})
		r.sendFor("^two$", "/bin/sh -c 'exit 3'\necho two\n")
		r.until(StateIdle)
		want := []string{"typed 3 /bin/sh -c 'exit 3'", "typed 0 echo two"}
		if r.profile == "zsh" { // it reads a paste as one command
			want = []string{"typed 0 /bin/sh -c 'exit 3'\necho two"}
		}
		if got := commands(); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

func TestAReportHasTheLineAsTheShellReadIt(t *testing.T) {
	eachShell(t, "bash zsh", func(t *testing.T, r rig) {
		r.check("touch completed; stty -echo", "", 0)
		commands := watchCommands(r, func() {})
		r.sendFor("never", "ls compl", "tab", "enter")
		r.sendFor("never", "", "up", "enter")
		r.run("read -rs -t 900 password")
		r.until(StateSecret)
		r.send("hunter2hunter2\n")
		r.until(StateIdle)
		r.sendFor("never", "echo hunter2hunter2\n")
		got := commands()
		if len(got) != 4 || strings.TrimSpace(got[0]) != "typed 0 ls completed" || strings.TrimSpace(got[1]) != "typed 0 ls completed" || got[3] != "typed 0 echo [redacted]" {
			t.Errorf("got %q", got)
		}
	})
}

func TestASlowWatcherMissesNoCommand(t *testing.T) {
	eachShell(t, "bash", func(t *testing.T, r rig) {
		release := make(chan struct{})
		commands := watchCommands(r, func() { <-release })
		runs := maxBacklog/2 + 1
		if testing.Short() {
			runs = 10
		}
		for range runs {
			r.run(":")
		}
		close(release)
		if got := commands(); len(got) != runs {
			t.Errorf("%d of %d were reported", len(got), runs)
		}
	})
}
