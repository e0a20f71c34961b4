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
// returned, and tells nobody when. So those are looked at a few times.
const looks, lookDelay = 5, 200 * time.Millisecond

func (b *bench) exitCode(ctx context.Context) error {
	for _, c := range []struct {
		command string
		code    int
	}{{b.exit7, 7}, {"echo ok", 0}} {
		view, err := b.run(ctx, c.command)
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

func (b *bench) unicode(ctx context.Context) error {
	want := fmt.Sprintf("%s %d", sample, utf8.RuneCountInString(sample))
	return b.expect(ctx, b.dialect.unicode, want, 1, fmt.Sprintf("the text and its length did not come back as %q", want))
}

func (b *bench) resize(ctx context.Context) error {
	if _, err := b.shell.Resize(ctx, 101, 31); err != nil {
		return err
	}
	return b.expect(ctx, b.size, "31 101", looks, "the shell does not see the new size, 31 rows of 101 columns")
}

// cleanUp closes a second shell, and watches its child from the first, which
// knows the same process ids even inside WSL.
func (b *bench) cleanUp(ctx context.Context) error {
	doomed, err := b.open(ctx)
	if err != nil {
		return err
	}
	defer doomed.Close(ctx)
	view, err := b.runIn(ctx, doomed, b.spawn)
	if err != nil {
		return err
	}
	const unstarted = "no background process could be started"
	pid, err := strconv.Atoi(strings.TrimSpace(view.Output))
	if err != nil || pid <= 1 {
		return fault{unstarted, view}
	}
	alive := fmt.Sprintf(b.alive, pid)
	if err := b.expect(ctx, alive, "alive", 1, unstarted); err != nil {
		return err
	}
	doomed.Close(ctx)
	if err = b.expect(ctx, alive, "gone", looks, "a background process outlived its session"); err != nil {
		_, _ = b.run(ctx, fmt.Sprintf(b.kill, pid)) // failing that, it ends by itself
	}
	return err
}

func (b *bench) interrupt(ctx context.Context) error {
	view, err := b.shell.Run(ctx, b.linger, sessions.Wait{Timeout: b.timeout, For: "started"})
	if err != nil {
		return err
	}
	if !printed(view, "started") || view.State != sessions.StateRunning {
		return fault{"the command to be stopped did not start", view}
	}
	view, err = b.until(ctx, sessions.Input{Keys: []string{"ctrl-c"}}, func(view sessions.View) bool { return view.State == sessions.StateIdle }, "")
	if err != nil {
		return err
	}
	if view.State != sessions.StateIdle {
		return fault{"after Ctrl-C, the shell " + b.stuck(view), view}
	}
	return b.expect(ctx, "echo ok", "ok", 1, "after Ctrl-C, the shell did not run the next command")
}

// expect runs a command, up to a number of times, until it prints a line.
func (b *bench) expect(ctx context.Context, command, line string, times int, otherwise string) error {
	for {
		view, err := b.run(ctx, command)
		if err != nil || printed(view, line) {
			return err
		}
		if times--; times == 0 {
			return fault{otherwise, view}
		}
		time.Sleep(lookDelay)
	}
}

func printed(view sessions.View, line string) bool {
	return slices.Contains(strings.Split(view.Output, "\n"), line)
}
