package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/visible"
	"github.com/holdfast/holdfast/protocol/checkup"
	"github.com/holdfast/holdfast/sessions"
)

const (
	startFiles = "the shell's start-up files ($PROFILE, .bashrc, .zshrc)"
	elsewise   = " If that is not the cause, report it with `holdfast doctor --json`."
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
	try                  func(*bench, context.Context) error
}

var trials = []trial{
	{"exit code", "a program's 7 and a success's 0 are reported",
		"Look in " + startFiles + " for something that replaces the prompt after each command, or hides a failure." + elsewise, (*bench).exitCode},
	{"Unicode", "text goes in and comes out whole",
		`Give the shell a UTF-8 locale, such as "env": {"LC_ALL": "C.UTF-8"} in the profile, and set no other locale or code page in ` + startFiles + ".", (*bench).unicode},
	{"resize", "programs see the new size",
		"Until it works, give cols and rows when a session is opened. Windows needs version 1809 or later; Wine cannot resize.", (*bench).resize},
	{"clean-up", "closing a session ends its background processes",
		"Look in " + startFiles + " for something that hands commands to another user or a service." + elsewise, (*bench).cleanUp},
	{"Ctrl-C", "it stops a command, and the shell goes on",
		"Until it works, stop a command by closing its session. Look in " + startFiles + " for `trap`, `stty` or TreatControlCAsInput; Wine cannot pass Ctrl-C on.", (*bench).interrupt},
}

// A bench tries one profile.
type bench struct {
	dialect
	manager *sessions.Manager
	timeout time.Duration
	shell   *sessions.Session
}

func checkProfile(ctx context.Context, name string, profile sessions.Profile, allowElevated bool, timeout time.Duration) []checkup.Check {
	const unstarted = "Correct this profile in config.json, or list only the shells that you want under \"profiles\"."
	manager, err := sessions.NewManager(sessions.Config{Profiles: map[string]sessions.Profile{name: profile}, AllowElevated: allowElevated})
	if err != nil {
		return []checkup.Check{failure(name+": start", err, unstarted)}
	}
	// Shells end by themselves, by force if need be, so this wait is bounded.
	defer func() { _ = manager.Shutdown(context.WithoutCancel(ctx)) }()

	b := &bench{dialect: dialectOf(profile), manager: manager, timeout: timeout}
	if b.shell, err = b.open(ctx); err != nil {
		return []checkup.Check{failure(name+": start", err, unstarted)}
	}
	version, err := b.run(ctx, b.version)
	if errors.Is(err, sessions.ErrSessionBusy) && strings.Contains(err.Error(), "no shell integration") {
		return []checkup.Check{b.plain(ctx, name+": start", greeting(profile))}
	}
	if err != nil {
		return []checkup.Check{failure(name+": start", b.whyNoPrompt(ctx), "Start that shell yourself, and see that it reaches its prompt without asking anything "+
			"or starting another shell. If it is only slow, raise --timeout.")}
	}
	checks := []checkup.Check{checkup.Pass(name+": start", describe(version))}
	for _, t := range trials {
		check := checkup.Pass(name+": "+t.name, t.passed)
		if err := b.attempt(ctx, t); err != nil {
			check = failure(check.Name, err, t.remedy)
		}
		checks = append(checks, check)
	}
	return checks
}

// describe keeps the shell's name and version, and nothing else that it printed.
func describe(view sessions.View) string {
	for line := range strings.Lines(view.Output) {
		if words := strings.Fields(line); len(words) == 2 && (words[0] == "bash" || words[0] == "zsh" || words[0] == "PowerShell") {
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
func (b *bench) attempt(ctx context.Context, t trial) error {
	if b.shell.Info().State != sessions.StateIdle {
		b.shell.Close(ctx)
		shell, err := b.open(ctx)
		if err != nil {
			return err
		}
		b.shell = shell
	}
	return t.try(b, ctx)
}

// open starts a shell. Its first command waits for its prompt.
func (b *bench) open(ctx context.Context) (*sessions.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	opening, err := b.manager.StartOpen(ctx, "", sessions.OpenOptions{})
	if err != nil {
		return nil, err
	}
	return opening.Session(), nil
}

func (b *bench) run(ctx context.Context, command string) (sessions.View, error) {
	return b.runIn(ctx, b.shell, command)
}

// runIn runs a command, which must end.
func (b *bench) runIn(ctx context.Context, shell *sessions.Session, command string) (sessions.View, error) {
	view, err := shell.Run(ctx, command, sessions.Wait{Timeout: b.timeout})
	if err == nil && view.State != sessions.StateIdle {
		err = fault{"the shell " + b.stuck(view), view}
	}
	return view, err
}

func (b *bench) stuck(view sessions.View) string {
	switch {
	case view.State == sessions.StateExited && view.ExitCode != nil:
		return fmt.Sprintf("exited with code %d", *view.ExitCode)
	case view.State == sessions.StateExited:
		return "exited"
	case view.State == sessions.StateRunning:
		return fmt.Sprintf("gave no prompt in %s", b.timeout)
	case view.State == sessions.StateIdle:
		return "took no command"
	}
	return "waits for something to be typed"
}

// whyNoPrompt describes a shell that did not start, with all that it printed.
func (b *bench) whyNoPrompt(ctx context.Context) error {
	view, err := b.shell.Read(ctx, sessions.ReadOptions{Cursor: new(int64)}, sessions.Wait{})
	if err != nil {
		return err
	}
	return fault{"while starting, it " + b.stuck(view), view}
}

// plain tries a program with no shell integration as far as it can be tried.
func (b *bench) plain(ctx context.Context, name, greeting string) checkup.Check {
	const remedy = `Start that program yourself to see why, and check the profile's "command" and "args".`
	view, err := b.shell.Read(ctx, sessions.ReadOptions{Cursor: new(int64)}, sessions.Wait{Timeout: b.timeout, For: `\S`})
	if err == nil && view.State != sessions.StateExited {
		// A program that only prints an error needs a moment more to exit.
		view, err = b.shell.Read(ctx, sessions.ReadOptions{Cursor: new(int64)}, sessions.Wait{Timeout: time.Second})
	}
	did := "it starts; nothing was typed into it"
	if err == nil && greeting != "" && view.State != sessions.StateExited {
		did = "it starts, and runs a typed command"
		view, err = b.until(ctx, sessions.Input{Data: greeting}, func(view sessions.View) bool { return strings.Contains(view.Output, greeted) }, greeted)
		if err == nil && !strings.Contains(view.Output, greeted) {
			err = fault{"it did not run a typed command", view}
		}
	}
	if view.State == sessions.StateExited {
		err = b.whyNoPrompt(ctx)
	}
	if err != nil {
		return failure(name, err, remedy)
	}
	return checkup.Remark(name, did, "It has no shell integration, so clients use input and read in it, and get no exit codes. bash, zsh and PowerShell have it.")
}

// until types, and waits on through changes of state until done holds, the
// shell exits or time is up. pattern, if set, is text that may make done hold.
func (b *bench) until(ctx context.Context, input sessions.Input, done func(sessions.View) bool, pattern string) (sessions.View, error) {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	from, wait := b.shell.Info().Cursor, sessions.Wait{Timeout: b.timeout, For: pattern}
	view, err := b.shell.Input(ctx, input, wait)
	for err == nil && ctx.Err() == nil && !done(view) && view.State != sessions.StateExited {
		view, err = b.shell.Read(ctx, sessions.ReadOptions{Cursor: &from}, wait)
	}
	return view, err
}
