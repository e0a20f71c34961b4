package doctor

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/holdfast/holdfast/sessions"
)

// WSL carries a resize, and the end of a process, across after the call has
// returned, with no notice of when it is done. So those are checked a few times.
const attempts, retryDelay = 5, 200 * time.Millisecond

func (t *tester) exitCode(ctx context.Context) error {
	for _, c := range []struct {
		command string
		output  string
		code    int
	}{{t.exit7, "", 7}, {"echo ok", "ok\n", 0}} {
		t.want, t.wantCode = c.output, c.code
		view, err := t.run(ctx, c.command)
		switch {
		case err != nil:
			return err
		case view.ExitCode == nil:
			return fault{fmt.Sprintf("`%s` gave no exit code", c.command), view}
		case *view.ExitCode != c.code:
			return fault{fmt.Sprintf("`%s` gave exit code %d", c.command, *view.ExitCode), view}
		}
	}
	return nil
}

func (t *tester) unicode(ctx context.Context) error {
	want := fmt.Sprintf("%s %d", sample, utf8.RuneCountInString(sample))
	return t.expect(ctx, t.dialect.unicode, want, 1, fmt.Sprintf("the text and its length did not come back as %q", want))
}

func (t *tester) resize(ctx context.Context) error {
	if _, err := t.shell.Resize(ctx, 101, 31); err != nil {
		return err
	}
	return t.expect(ctx, t.size, "31 101", attempts, "the shell does not see the new size, 31 rows of 101 columns")
}

// cleanUp closes a second shell, and watches its child from the first, which
// knows the same process ids even inside WSL.
func (t *tester) cleanUp(ctx context.Context) error {
	other, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer other.Close(ctx)
	view, err := t.runIn(ctx, other, t.spawn)
	if err != nil {
		return err
	}
	const unstarted = "no background process could be started"
	pid, err := strconv.Atoi(strings.TrimSpace(view.Output))
	if err != nil || pid <= 1 {
		return fault{unstarted, view}
	}
	alive := fmt.Sprintf(t.alive, pid)
	if err := t.expect(ctx, alive, "alive", 1, unstarted); err != nil {
		return err
	}
	other.Close(ctx)
	if err = t.expect(ctx, alive, "gone", attempts, "a background process outlived its session"); err != nil {
		_, _ = t.run(ctx, fmt.Sprintf(t.kill, pid)) // failing that, it ends by itself
	}
	return err
}

func (t *tester) interrupt(ctx context.Context) error {
	view, err := t.shell.Run(ctx, t.sleep, sessions.Wait{Timeout: t.timeout, For: "started"})
	if err != nil {
		return err
	}
	if !printed(view, "started") || view.State != sessions.StateRunning {
		return fault{"the command to be stopped did not start", view}
	}
	// A lost Ctrl-C shows only by silence, and acting on one takes far less time than a start.
	defer func(whole time.Duration) { t.timeout = whole }(t.timeout)
	t.timeout /= 3
	view, err = t.until(ctx, sessions.Input{Keys: []string{"ctrl-c"}}, func(view sessions.View) bool { return view.State == sessions.StateIdle }, "")
	if err != nil {
		return err
	}
	if view.State != sessions.StateIdle {
		return fault{"after Ctrl-C, the shell " + t.stuck(view), view}
	}
	return t.expect(ctx, "echo ok", "ok", 1, "after Ctrl-C, the shell did not run the next command")
}

// expect runs a command, up to a number of times, until it prints a line.
func (t *tester) expect(ctx context.Context, command, line string, times int, otherwise string) error {
	t.want, t.wantCode = line+"\n", 0
	for {
		view, err := t.run(ctx, command)
		if err != nil || printed(view, line) {
			return err
		}
		if times--; times == 0 {
			return fault{otherwise, view}
		}
		time.Sleep(retryDelay)
	}
}

func printed(view sessions.View, line string) bool {
	return slices.Contains(strings.Split(view.Output, "\n"), line)
}
