package audit

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/sessions/mask"
)

// Command is holdfast audit.
type Command struct {
	Words   []string `arg:"" optional:"" help:"Show only lines that hold all these words, in any field and any case."`
	Since   string   `placeholder:"WHEN" help:"From this time on: an age such as 30m, 12h or 7d, or a date such as 2026-12-31."`
	Until   string   `placeholder:"WHEN" help:"Before this time, or to the end of this date."`
	Client  string   `placeholder:"NAME" help:"Only clients whose name holds this."`
	Session string   `placeholder:"NAME" help:"Only this session."`
	Limit   int      `short:"n" default:"50" help:"Show the newest so many, or all for 0."`
	JSON    bool     `name:"json" help:"Print the stored lines instead of one row for each operation."`
}

// Help gives the example that ends the command's help.
func (Command) Help() string { return "Example: holdfast audit --since 2d git push" }

// Run prints the matching part of the log, oldest first.
func (cmd Command) Run() error {
	home, err := config.HomePath()
	if err != nil {
		return err
	}
	return cmd.Print(home, os.Stdout, os.Stderr)
}

// Print is Run for a given home and outputs.
func (cmd Command) Print(home string, stdout, stderr io.Writer) error {
	since, sinceErr := parseWhen("--since", cmd.Since)
	until, untilErr := parseWhen("--until", cmd.Until)
	if err := errors.Join(sinceErr, untilErr); err != nil {
		return err
	}
	if _, err := time.Parse(time.DateOnly, cmd.Until); err == nil {
		until = until.AddDate(0, 0, 1)
	}
	if cmd.Limit < 0 {
		return errors.New("--limit is a count, or 0 for all")
	}
	wanted := func(e *Entry) bool {
		return !e.Time.Before(since) && (until.IsZero() || e.Time.Before(until)) && cmd.matches(e)
	}
	var folded rows
	more := false
	candidates := newSieve(append([]string{cmd.Client, cmd.Session}, cmd.Words...)...)
	candidates.since, candidates.until = since, until
	damaged, err := backwardsAmong(home, candidates, func(line Line) bool {
		if !cmd.JSON {
			folded.add(line, wanted)
		} else if wanted(&line.Entry) {
			line.Raw = slices.Clone(line.Raw) // or it would hold its whole chunk
			folded.lines = append(folded.lines, line)
		}
		more = cmd.Limit > 0 && len(folded.lines) > cmd.Limit
		return !more
	})
	found := folded.lines
	if err != nil {
		return fmt.Errorf("read the audit log: %w", err)
	}
	if damaged > 0 {
		fmt.Fprintf(stderr, "Skipped %d damaged lines in %s.\n", damaged, Folder(home))
	}
	switch {
	case len(found) == 0:
		fmt.Fprintf(stderr, "Nothing matches in %s.\n", Folder(home))
		return nil
	case more:
		found = found[:cmd.Limit]
		fmt.Fprintf(stderr, "These are the newest %d; --limit 0 shows all.\n", cmd.Limit)
	}
	slices.Reverse(found)
	if cmd.JSON {
		return printLines(stdout, found)
	}
	return printTable(stdout, found)
}

func (cmd Command) matches(e *Entry) bool {
	holds := func(text, part string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(part)) }
	all := strings.Join([]string{
		e.Client, e.Grant, e.OperationID.String(), e.Action, e.Session, e.Profile, e.Text, e.Decision, e.Via, string(e.Outcome), e.Detail,
		e.SessionID, e.Entered, e.Cwd, e.Inside, e.Job,
	}, "\n")
	return holds(e.Client, cmd.Client) && (cmd.Session == "" || cmd.Session == e.Session || cmd.Session == e.SessionID) &&
		!slices.ContainsFunc(cmd.Words, func(word string) bool { return !holds(all, word) })
}

func parseWhen(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := owner.ParseDuration(text); err == nil {
		return time.Now().Add(-age.Abs()), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s %q is not a time; give an age such as 30m, 12h or 7d, or a date such as 2026-12-31 or \"2026-12-31 14:00\"", flag, text)
}

func printLines(stdout io.Writer, lines []Line) error {
	out := bufio.NewWriter(stdout)
	for _, line := range lines {
		fmt.Fprintf(out, "%s\n", line.Raw)
	}
	return out.Flush()
}

func printTable(stdout io.Writer, lines []Line) error {
	out := bufio.NewWriter(stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	heading := []string{"TIME", "CLIENT", "ACTION", "SESSION", "DECISION", "OUTCOME", "TOOK", "TEXT"}
	showWhere := slices.ContainsFunc(lines, func(line Line) bool { return line.where() != "" })
	if showWhere {
		heading = slices.Insert(heading, len(heading)-1, "WHERE")
	}
	fmt.Fprintln(table, strings.Join(heading, "\t"))
	for _, line := range lines {
		cells := row(line.Entry)
		if showWhere {
			cells = slices.Insert(cells, len(cells)-1, line.where())
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(visible.Line(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return errors.Join(table.Flush(), out.Flush())
}

// where names a command's nested shell and the folder that it asked for, as scp would.
func (e *Entry) where() string {
	if e.Inside == "" || e.Entered == "" {
		return e.Inside + e.Entered
	}
	return e.Inside + ":" + e.Entered
}

func row(e Entry) []string {
	const nameWidth = 24
	outcome, took := cmp.Or(e.Detail, string(e.Outcome)), ""
	switch e.Event {
	case EventAsk:
		outcome = "asked"
	case EventStart:
		outcome = "started"
	case EventCommand:
		outcome = "running"
	case EventEnd, EventExit:
		took = e.duration().Round(time.Millisecond).String()
	case EventOwner:
	}
	if e.Via != "" {
		e.Decision = strings.TrimSpace(e.Decision + " by " + e.Via)
	}
	e.Text = mask.Command(e.Text) // earlier releases masked less
	if e.Omitted > 0 {
		e.Text += fmt.Sprintf("… (%d more bytes)", e.Omitted)
	}
	return []string{
		e.Time.Local().Format(time.DateTime), fmt.Sprintf("%.*s", nameWidth, e.Client), strings.TrimPrefix(e.Action, "terminal_"),
		fmt.Sprintf("%.*s", nameWidth, e.Session), e.Decision, outcome, took, e.Text,
	}
}
