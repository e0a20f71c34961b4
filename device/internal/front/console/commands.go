package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
)

const sessionArgument = "<session>"

var errNeedsTerminal = errors.New("secret and attach need a terminal: run holdfast console in one, with nothing piped in or out")

// command is one line of help and what it does.
type command struct {
	name string
	// argument is "" for none, "<name>" if it is required and "[name]" if it is
	// optional.
	argument      string
	help          string
	needsTerminal bool
	run           func(c *console, ctx context.Context, argument string) error
}

func (c *console) commands() []command {
	table := []command{
		{name: "sessions", help: "List the sessions", run: (*console).sessions},
		{name: "secret", argument: sessionArgument, help: "Type a password that the model never sees", needsTerminal: true, run: (*console).secret},
		{name: "attach", argument: sessionArgument, help: "Watch a session and take its keyboard, until Ctrl-]", needsTerminal: true, run: (*console).attach},
		{name: "close", argument: sessionArgument, help: "End a session and every process in it", run: (*console).closeSession},
	}
	table = append(table, approvalCommands()...)
	table = append(table, []command{
		{name: "reload", help: "Read config.json again", run: (*console).reload},
		{name: "help", help: "Show this list", run: (*console).help},
	}...)
	if c.own != nil {
		return append(table, command{name: "quit", help: "Close every session and stop", run: (*console).quit})
	}
	return append(table,
		command{name: "processes", help: "List the running Holdfast processes", run: (*console).listProcesses},
		command{name: "stop", argument: "<process>", help: "Stop one, by pid or as device, up or mcp", run: (*console).stop},
		command{name: "quit", help: "Leave the console; everything keeps running", run: (*console).quit},
	)
}

func (c *console) lookup(name, argument string) (command, error) {
	name = strings.ToLower(name)
	switch name {
	case "exit":
		name = "quit"
	case "?":
		name = "help"
	}
	table := c.commands()
	at := slices.IndexFunc(table, func(each command) bool { return each.name == name })
	if at < 0 {
		// The error does not quote the word, which may be a password typed too soon.
		names := make([]string, len(table))
		for i, each := range table {
			names[i] = each.name
		}
		return command{}, fmt.Errorf("That is not a command. The commands are %s.", strings.Join(names, ", "))
	}
	found := table[at]
	switch {
	case found.needsTerminal && c.keyboard == nil:
		return found, errNeedsTerminal
	case found.argument == "" && argument != "", strings.HasPrefix(found.argument, "<") && argument == "":
		return found, fmt.Errorf("Usage: %s", found.usage())
	}
	return found, nil
}

func (c command) usage() string { return strings.TrimSpace(c.name + " " + c.argument) }

// complete returns the whole lines that begin with what has been typed.
func (c *console) complete(ctx context.Context, typed string) []string {
	var lines []string
	for _, command := range c.commands() {
		switch {
		case command.argument == "":
			lines = append(lines, command.name)
		case command.argument == sessionArgument && strings.HasPrefix(typed, command.name+" "):
			for _, word := range c.sessionWords(ctx) {
				lines = append(lines, command.name+" "+word)
			}
		default:
			lines = append(lines, command.name+" ")
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, typed) })
}

func (c *console) help(context.Context, string) error {
	var rows [][]string
	for _, command := range c.commands() {
		rows = append(rows, []string{c.screen.paint(bold, command.usage()), command.help})
	}
	c.screen.table(rows)
	c.screen.print(c.screen.paint(faint, "A session is an id, a name, or a profile that one live session has."))
	return nil
}

func (c *console) quit(context.Context, string) error { return errQuit }

func (c *console) closeSession(ctx context.Context, argument string) error {
	session, err := c.find(ctx, argument)
	if err != nil {
		return err
	}
	if _, err := call[control.None](ctx, session.client, owner.ControlClose, session.target()); err != nil {
		return err
	}
	c.screen.printf("Closed %s.", session)
	return nil
}

func (c *console) reload(ctx context.Context, _ string) error {
	clients, err := c.processes(ctx)
	failures := []error{err}
	for _, result := range control.ReloadEach(ctx, clients) {
		if result.Err == nil {
			c.screen.printf("Reloaded %s: %s", result.Process, visible.Line(result.Summary))
			continue
		}
		failures = append(failures, fmt.Errorf("%s did not reload:", result.Process))
		for line := range strings.SplitSeq(control.Message(result.Err), "\n") {
			failures = append(failures, errors.New("  "+line))
		}
	}
	return errors.Join(failures...)
}

func (c *console) listProcesses(ctx context.Context, _ string) error {
	clients, err := c.processes(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{c.heading("PID", "ROLE", "STARTED")}
	for _, client := range clients {
		rows = append(rows, []string{strconv.Itoa(client.PID), visible.Line(client.Role), client.Started.Local().Format("2006-01-02 15:04")})
	}
	c.screen.table(rows)
	return nil
}

func (c *console) stop(ctx context.Context, argument string) error {
	clients, err := c.processes(ctx)
	if err != nil {
		return err
	}
	matches := slices.DeleteFunc(slices.Clone(clients), func(client *control.Client) bool {
		return argument != client.Role && argument != strconv.Itoa(client.PID) && argument != client.String()
	})
	if len(matches) != 1 {
		return fmt.Errorf("Name one process by its pid. Running: %s.", join(clients))
	}
	if _, err := call[control.None](ctx, matches[0], control.Quit, control.None{}); err != nil && !errors.Is(err, control.ErrGone) {
		return err
	}
	c.screen.printf("Stopping %s and its sessions.", matches[0])
	return nil
}

func (c *console) heading(titles ...string) []string {
	for i, title := range titles {
		titles[i] = c.screen.paint(faint, title)
	}
	return titles
}

func join[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ", ")
}
