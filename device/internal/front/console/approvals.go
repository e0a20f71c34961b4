package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// listedOutcomes is how many decided requests the approvals command shows for each process.
const listedOutcomes = 5

func approvalCommands() []command {
	return []command{
		{name: "approvals", help: "List what waits for you, and who need not ask", run: (*console).approvals},
		{name: "approve", argument: "<request>", help: "Run it, once", run: (*console).approve},
		{name: "allow", argument: "<request> [6h]", help: "Run it, and let what its client sends next pass for 1m to 7d", run: (*console).allow},
		{name: "deny", argument: "<request>", help: "Refuse it", run: (*console).deny},
		{name: "revoke", argument: "<client>", help: "Make a client, or all, ask again", run: (*console).revoke},
		{name: "pause", help: "Refuse every client's effects on this machine", run: (*console).pause},
		{name: "resume", help: "End the pause", run: (*console).resume},
	}
}

// gate is a process and what its approval gate holds.
type gate struct {
	owner.State
	client *control.Client
}

// gates asks every process. With an error, it still returns those that answered.
func (c *console) gates(ctx context.Context) ([]gate, error) {
	clients, err := c.processes(ctx)
	gates, failures := askEach(ctx, clients, owner.ControlState)
	return gates, errors.Join(err, failures)
}

func (c *console) approvals(ctx context.Context, _ string) error {
	gates, err := c.gates(ctx)
	if len(gates) == 0 {
		return err
	}
	c.showHalts(gates)
	if !slices.ContainsFunc(gates, func(g gate) bool { return len(g.Requests) > 0 }) {
		c.screen.print("Nothing is waiting.")
	}
	for _, g := range gates {
		for _, outcome := range g.Outcomes[max(0, len(g.Outcomes)-listedOutcomes):] {
			c.screen.printf("%s  %s", c.screen.paint(faint, outcome.Request.ID), outcome.Note)
		}
		for _, request := range g.Requests {
			c.showRequest(request)
		}
		for _, period := range g.Periods {
			c.showPeriod(period)
		}
	}
	return err
}

// showRequest prints a request with a bar at the start of every row, so that its
// text cannot be mistaken for the console's own. The gate has already made its
// hidden characters visible.
func (c *console) showRequest(r owner.Request) {
	where := ""
	if r.Session != "" {
		where = " in " + r.Session
	}
	if r.Profile != "" && r.Profile != r.Session {
		where += " (" + r.Profile + ")"
	}
	c.screen.printf("%s  %s asks to %s%s on %s, until %s:", c.screen.paint(bold, r.ID), r.Client,
		c.screen.paint(cyan, strings.TrimPrefix(r.Action, "terminal_")), where, r.Device, r.ExpiresAt.Local().Format("15:04"))
	var rows []string
	for _, fact := range r.Facts {
		rows = append(rows, c.withMargin("  "+fact.Name+": ", fact.Value))
	}
	for line := range strings.SplitSeq(r.Text, "\n") {
		rows = append(rows, c.withMargin("  │ ", line))
	}
	c.screen.print(strings.Join(rows, "\n"))
	if r.Omitted > 0 {
		c.screen.print(c.screen.paint(yellow, fmt.Sprintf("  … %d more bytes, which approve shows first.", r.Omitted)))
	}
}

// withMargin prefixes one line with a margin. The rows that continue it get an
// arrow, so that a wrapped line does not look like two. Spaces at its end are
// written out.
func (c *console) withMargin(margin, line string) string {
	trimmed := strings.TrimRight(line, " ")
	line = trimmed + strings.Repeat("‹SPACE›", len(line)-len(trimmed))
	if cols, _ := c.screen.size(); c.screen.interactive {
		width := ansi.StringWidth(margin)
		line = ansi.Hardwrap(strings.ReplaceAll(line, "\t", "‹TAB›"), max(1, cols-width-1), true)
		line = strings.ReplaceAll(line, "\n", "\n"+c.screen.paint(faint, strings.Repeat(" ", width-2)+"↪ "))
	}
	return c.screen.paint(faint, margin) + line
}

func (c *console) showPeriod(period owner.Period) {
	c.screen.printf("%s need not ask for %s, until %s.", period.Client,
		owner.FormatPeriod(max(time.Minute, time.Until(period.Until))), period.Until.Local().Format("Mon 15:04"))
}

// findRequest returns a waiting request with its whole text.
func (c *console) findRequest(ctx context.Context, id string) (owner.Request, *control.Client, error) {
	gates, err := c.gates(ctx)
	asked := slices.DeleteFunc(slices.Clone(gates), func(g gate) bool {
		return !slices.ContainsFunc(g.Requests, func(r owner.Request) bool { return strings.EqualFold(r.ID, id) })
	})
	if len(asked) == 0 && len(gates) == 1 && err == nil {
		asked = gates // the only process can say what became of the request
	}
	if len(asked) != 1 {
		return owner.Request{}, nil, errors.Join(err, errors.New("No such request is waiting. Type approvals for the list."))
	}
	request, err := call[owner.Request](ctx, asked[0].client, owner.ControlShow, owner.Target{ID: id})
	return request, asked[0].client, err
}

func (c *console) approve(ctx context.Context, argument string) error {
	if len(strings.Fields(argument)) > 1 {
		return errors.New("Nothing was approved: approve takes one request, and runs it once. To start a period too, type allow <request> [6h].")
	}
	return c.approveFor(ctx, argument, 0)
}

func (c *console) allow(ctx context.Context, argument string) (err error) {
	period := owner.DefaultPeriod
	id, length, _ := strings.Cut(argument, " ")
	if length != "" {
		if period, err = owner.ParsePeriod(strings.TrimSpace(length)); err != nil {
			return fmt.Errorf("Nothing was approved: %w.", err)
		}
	}
	return c.approveFor(ctx, id, period)
}

// approveFor approves one request and, unless period is 0, starts a period for its client.
func (c *console) approveFor(ctx context.Context, id string, period time.Duration) error {
	request, client, err := c.findRequest(ctx, id)
	if err != nil {
		return err
	}
	if !c.review(ctx, request) {
		c.screen.print("It is still waiting.")
		return nil
	}
	decision := owner.Approval{ID: id, Seconds: int64(period.Seconds()), Validity: protocol.ValidFor(callTimeout)}
	decided, err := call[owner.Decided](ctx, client, owner.ControlApprove, decision)
	if err != nil {
		return err
	}
	c.screen.printf("Approved %s.", request.ID)
	if outcome, err := call[owner.Outcome](ctx, client, owner.ControlOutcome, owner.Target{ID: id}); err == nil && outcome.Result != owner.ResultApproved {
		c.screen.print(outcome.Note)
	}
	if decided.Period != nil {
		c.showPeriod(*decided.Period)
		c.showStillWaiting(ctx, client, request.Grant)
	}
	return nil
}

// showStillWaiting names the requests that a new period did not approve.
func (c *console) showStillWaiting(ctx context.Context, client *control.Client, grant string) {
	state, _ := call[owner.State](ctx, client, owner.ControlState, control.None{}) // a failure is shown by the approvals command
	for _, other := range state.Requests {
		if other.Grant == grant {
			c.screen.printf("Its request %s is still waiting.", other.ID)
		}
	}
}

// review shows a request, and asks again about one that its notice did not show whole.
func (c *console) review(ctx context.Context, request owner.Request) bool {
	defer c.screen.holdEvents()()
	c.showRequest(request)
	if approval.Short(request) || c.keyboard == nil {
		return true
	}
	c.keyboard.discard()
	return c.confirm(ctx, fmt.Sprintf("Approve all %d bytes above?", len(request.Text)))
}

func (c *console) deny(ctx context.Context, id string) error {
	request, client, err := c.findRequest(ctx, id)
	if err == nil {
		_, err = call[owner.Decided](ctx, client, owner.ControlDeny, owner.Target{ID: id})
	}
	if err == nil {
		c.screen.printf("Denied %s.", request.ID)
	}
	return err
}

func (c *console) revoke(ctx context.Context, name string) error {
	gates, err := c.gates(ctx)
	failures, found := []error{err}, false
	for _, g := range gates {
		for _, period := range g.Periods {
			if name != "all" && !strings.EqualFold(period.Client, name) {
				continue
			}
			found = true
			_, err := call[control.None](ctx, g.client, owner.ControlEndPeriod, owner.Revocation{Grant: period.Grant})
			if failures = append(failures, err); err == nil {
				c.screen.printf("%s must ask again.", period.Client)
			}
		}
	}
	switch {
	case found:
	case name == "all" && err == nil:
		c.screen.print("No client has a period.")
	default:
		failures = append(failures, errors.New("No client of that name has a period. Type approvals for the list, or revoke all."))
	}
	return errors.Join(failures...)
}
