package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/protocol/checkup"
	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/sessions"
)

const (
	startFiles = "the shell's start-up files ($PROFILE, .bashrc, .zshrc)"
	orReport   = " If that is not the cause, report it with `holdfast doctor --json`."
	quotedRows = 6
)

// A fault is a trial's failure. Its view holds what the shell printed.
type fault struct {
	what string
	view sessions.View
}

func (f fault) Error() string { return f.what }

// A trial is one thing that a shell must do.
type trial struct {
	name, passed, remedy string
	try                  func(*tester, context.Context) error
	// replayable says that the terminal's stream alone shows why it failed.
	replayable bool
}

const consoleFault = "The terminal's output was misread, which is a fault of Holdfast's. Report it with `holdfast doctor --json`."

// trials run in order. Those that depend on the terminal's width come before resize.
var trials = []trial{{
	name: "exit code", passed: "a program's 7 and a success's 0 are reported", try: (*tester).exitCode, replayable: true,
	remedy: "Look in " + startFiles + " for something that replaces the prompt after each command, or hides a failure." + orReport,
}, {
	name: "programs", passed: "whoami, and ssh if it is installed, run by name", try: (*tester).programs,
	remedy: "Check PATH, and on Windows PATHEXT and ProgramData, in the profile's \"env\" and in " + startFiles + "." + orReport,
}, {
	name: "Unicode", passed: "text goes in and comes out whole", try: (*tester).unicode, replayable: true,
	remedy: `Give the shell a UTF-8 locale, such as "env": {"LC_ALL": "C.UTF-8"} in the profile, and set no other locale or code page in ` + startFiles + ".",
}, {
	name: "long line", passed: "2,000 characters come back whole after scrolling", try: (*tester).longLine, replayable: true, remedy: consoleFault,
}, {
	name: "margin", passed: "unfinished lines near the margin keep their text and exit code", try: (*tester).margin, replayable: true, remedy: consoleFault,
}, {
	name: "wide table", passed: "rows that fill the width stay apart", try: (*tester).wideTable, replayable: true,
	remedy: consoleFault + " Wine's console cannot keep such rows apart.",
}, {
	name: "resize", passed: "programs see the new size", try: (*tester).resize,
	remedy: "Until it works, give cols and rows when a session is opened. Windows needs version 1809 or later; Wine cannot resize.",
}, {
	name: "clean-up", passed: "closing a session ends its background processes", try: (*tester).cleanUp,
	remedy: "Look in " + startFiles + " for something that hands commands to another user or a service." + orReport,
}, {
	name: "Ctrl-C", passed: "it stops a command, and the shell goes on", try: (*tester).interrupt, replayable: true,
	remedy: "Until it works, stop a command by closing its session. Look in " + startFiles + " for `trap`, `stty` or TreatControlCAsInput; Wine cannot pass Ctrl-C on.",
}}

// A tester runs the trials in one profile.
type tester struct {
	dialect
	profile       sessions.Profile
	allowElevated bool
	timeout       time.Duration
	manager       *sessions.Manager

	shell     *sessions.Session
	shellName string // bash or zsh, once it has said so
	// What the latest command should have given.
	want     string
	wantCode int
}

func newTester(profile sessions.Profile, allowElevated bool, timeout time.Duration) (*tester, error) {
	manager, err := sessions.NewManager(sessions.Config{Profiles: map[string]sessions.Profile{"doctor": profile}, AllowElevated: allowElevated})
	return &tester{dialect: dialectOf(profile), profile: profile, allowElevated: allowElevated, timeout: timeout, manager: manager}, err
}

// close ends the shells, by force if need be, so its wait is bounded.
func (t *tester) close(ctx context.Context) { _ = t.manager.Shutdown(context.WithoutCancel(ctx)) }

func (cmd Command) checkProfile(ctx context.Context, home, name string, profile sessions.Profile, allowElevated bool) []checkup.Check {
	t, err := newTester(profile, allowElevated, cmd.Timeout)
	if err == nil {
		defer t.close(ctx)
		t.shell, err = t.open(ctx)
	}
	if err != nil {
		return []checkup.Check{failure(name+": start", err, `Correct this profile in config.json, or list only the shells that you want under "profiles".`)}
	}
	version, err := t.askVersion(ctx)
	if errors.Is(err, sessions.ErrSessionBusy) && strings.Contains(err.Error(), "no shell integration") {
		return []checkup.Check{t.plain(ctx, name+": start", greeting(profile))}
	}
	if err != nil {
		return []checkup.Check{failure(name+": start", t.whyNoPrompt(ctx), "Start that shell yourself, and see that it reaches its prompt without asking anything "+
			"or starting another shell. If it is only slow, raise --timeout."+t.repeatBare(ctx, trial{name: "start"}))}
	}
	if !isTried(profile) {
		return []checkup.Check{checkup.Pass(name+": start", strings.TrimSuffix("it runs commands inside "+version.Inside, " inside "))}
	}
	described := describe(version)
	if shell, _, _ := strings.Cut(described, " "); shell == "bash" || shell == "zsh" {
		t.shellName = shell
	}
	checks := []checkup.Check{checkup.Pass(name+": start", described)}
	for _, trial := range trials {
		check := checkup.Pass(name+": "+trial.name, trial.passed)
		if err := t.attempt(ctx, trial); err != nil {
			if check = failure(check.Name, err, trial.remedy); trial.replayable {
				check.Remedy += t.repeatBare(ctx, trial)
			}
		}
		checks = append(checks, check)
	}
	return append(checks, cmd.checkAsClient(ctx, home, name))
}

// askVersion runs the first commands. A WSL user's own shell is not known until
// it runs, so that is asked which it is, and the dialect is set to match.
func (t *tester) askVersion(ctx context.Context) (sessions.View, error) {
	if !isTried(t.profile) {
		return t.run(ctx, whichShell)
	}
	if t.profile.Command == "" {
		view, err := t.run(ctx, whichShell)
		if err != nil {
			return view, err
		}
		if fishVersion, edition, _ := strings.Cut(strings.TrimSpace(view.Output), "/"); fishVersion != "" {
			t.dialect = fish()
		} else if edition != "" {
			t.dialect = powerShell(t.profile)
		}
	}
	return t.run(ctx, t.version)
}

// describe keeps the shell's name and version, and nothing else that it printed.
func describe(view sessions.View) string {
	for line := range strings.Lines(view.Output) {
		if words := strings.Fields(line); len(words) == 2 && slices.Contains([]string{"bash", "zsh", "fish", "PowerShell"}, words[0]) {
			return words[0] + " " + visible.Line(words[1])
		}
	}
	return "it reached its prompt"
}

func failure(name string, err error, remedy string) checkup.Check {
	f, _ := errors.AsType[fault](err)
	rows := strings.Split(strings.TrimSpace(f.view.Output), "\n")
	quote := strings.Join(rows[max(0, len(rows)-quotedRows):], "\n")
	return checkup.Fail(name, visible.Line(err.Error()), remedy).Quoting(visible.Block(quote))
}

// attempt runs a trial, in a new shell if the last one was left broken.
func (t *tester) attempt(ctx context.Context, trial trial) error {
	if t.shell.Info().State != sessions.StateIdle {
		t.shell.Close(ctx)
		shell, err := t.open(ctx)
		if err != nil {
			return err
		}
		t.shell = shell
	}
	return trial.try(t, ctx)
}

// open starts a shell. Its first command waits for its prompt.
func (t *tester) open(ctx context.Context) (*sessions.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	opening, err := t.manager.StartOpen(ctx, "", sessions.OpenOptions{})
	if err != nil {
		return nil, err
	}
	return opening.Session(), nil
}

func (t *tester) run(ctx context.Context, command string) (sessions.View, error) {
	return t.runIn(ctx, t.shell, command)
}

// runIn runs a command, which must end.
func (t *tester) runIn(ctx context.Context, shell *sessions.Session, command string) (sessions.View, error) {
	view, err := shell.Run(ctx, command, sessions.Wait{Timeout: t.timeout})
	if err == nil && view.State != sessions.StateIdle {
		err = fault{"the shell " + t.stuck(view), view}
	}
	return view, err
}

func (t *tester) stuck(view sessions.View) string {
	switch {
	case view.State == sessions.StateExited && view.ExitCode != nil:
		return fmt.Sprintf("exited with code %d", *view.ExitCode)
	case view.State == sessions.StateExited:
		return "exited"
	case view.State == sessions.StateRunning:
		return fmt.Sprintf("gave no prompt in %s", t.timeout)
	case view.State == sessions.StateIdle:
		return "took no command"
	}
	return "waits for something to be typed"
}

// whyNoPrompt describes a shell that did not start, with all that it printed.
func (t *tester) whyNoPrompt(ctx context.Context) error {
	view, err := t.shell.Read(ctx, sessions.ReadOptions{Cursor: new(int64)}, sessions.Wait{})
	if err != nil {
		return err
	}
	return fault{"while starting, it " + t.stuck(view), view}
}

// plain tries a program with no shell integration as far as it can be tried.
func (t *tester) plain(ctx context.Context, name, greeting string) checkup.Check {
	const remedy = `Start that program yourself to see why, and check the profile's "command" and "args".`
	view, err := t.shell.Read(ctx, sessions.ReadOptions{Cursor: new(int64)}, sessions.Wait{Timeout: t.timeout, For: `\S`})
	if err == nil && view.State != sessions.StateExited {
		// A program that only prints an error needs a moment more to exit.
		view, err = t.shell.Read(ctx, sessions.ReadOptions{Cursor: new(int64)}, sessions.Wait{Timeout: time.Second})
	}
	did := "it starts; nothing was typed into it"
	if err == nil && greeting != "" && view.State != sessions.StateExited {
		did = "it starts, and runs a typed command"
		view, err = t.until(ctx, sessions.Input{Data: greeting}, func(view sessions.View) bool { return strings.Contains(view.Output, greeted) }, greeted)
		if err == nil && !strings.Contains(view.Output, greeted) {
			err = fault{"it did not run a typed command", view}
		}
	}
	if view.State == sessions.StateExited {
		err = t.whyNoPrompt(ctx)
	}
	if err != nil {
		return failure(name, err, remedy)
	}
	return checkup.Remark(name, did, "It has no shell integration, so clients use input and read in it, and get no exit codes. bash, zsh, fish, sh and PowerShell have it.")
}

// until types, and waits on through changes of state until done holds, the
// shell exits or time is up. pattern, if set, is text that may make done hold.
func (t *tester) until(ctx context.Context, input sessions.Input, done func(sessions.View) bool, pattern string) (sessions.View, error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	from, wait := t.shell.Info().Cursor, sessions.Wait{Timeout: t.timeout, For: pattern}
	view, err := t.shell.Input(ctx, input, wait)
	for err == nil && ctx.Err() == nil && !done(view) && view.State != sessions.StateExited {
		view, err = t.shell.Read(ctx, sessions.ReadOptions{Cursor: &from}, wait)
	}
	return view, err
}
