package console

import (
	"context"
	"errors"
	"fmt"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/owner"
)

func (c *console) greet(ctx context.Context) {
	leaving := "stops Holdfast and its shells"
	if c.own == nil {
		leaving = "leaves everything running"
	}
	c.screen.print(c.screen.paint(faint, "Type help for the commands. Ctrl-C "+leaving+"."))
	if c.own == nil {
		if err := control.Watch(ctx, c.home, func() { _ = c.followAll(ctx) }); err != nil {
			c.screen.problem(fmt.Errorf("Processes that start later take commands, but their activity will not be shown: %w", err))
		}
	}
	if err := c.followAll(ctx); err != nil {
		c.screen.print(describe(err) + " This console will join it.")
	}
}

// followAll shows the events of each process that is not followed yet.
func (c *console) followAll(ctx context.Context) error {
	clients, err := c.processes(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range clients {
		if !c.followed[client.Address] && ctx.Err() == nil {
			c.followed[client.Address] = true
			c.followers.Go(func() { c.follow(ctx, client) })
		}
	}
	return err
}

func (c *console) stopFollowing(cancel context.CancelFunc) {
	c.mu.Lock()
	cancel()
	c.mu.Unlock()
	c.followers.Wait()
}

func (c *console) follow(ctx context.Context, client *control.Client) {
	source := ""
	if c.own == nil {
		source = client.String()
	}
	notice := func(problem bool, format string, args ...any) {
		c.screen.event(control.Event{Kind: control.KindNotice, Problem: problem, Text: fmt.Sprintf(format, args...)}, "")
	}
	first, live := true, false
	err := client.Events(ctx, func(event control.Event) {
		if first && c.own == nil {
			notice(false, "Joined %s.", client)
		}
		first = false
		switch {
		case event.Kind == control.KindLive:
			live = true
			c.showWaiting(ctx, client)
			c.showHeld(ctx, client)
		case live || event.Kind != approval.KindRequest: // a replayed request may have been decided already
			c.screen.event(event, source)
		}
	})
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, control.ErrGone):
		notice(false, "%s has stopped.", client)
	default:
		notice(true, "Cannot join %s: %s", client, control.Message(err))
	}
}

// showWaiting shows the sessions that wait for a password, which past events leave out.
func (c *console) showWaiting(ctx context.Context, client *control.Client) {
	listing, err := call[owner.Listing](ctx, client, owner.ControlSessions, control.None{})
	if err != nil {
		return // a failure is shown by the sessions command
	}
	for _, session := range listing.Sessions {
		if session.State == holder.StateSecret {
			c.screen.event(control.Event{Kind: control.KindSecret, Session: session.ID, Text: session.Command}, "")
		}
	}
}

// showHeld shows the requests that came before this console did. The owner opens
// it to approve one, and a short one is approved with no further question.
func (c *console) showHeld(ctx context.Context, client *control.Client) {
	state, err := call[owner.State](ctx, client, owner.ControlState, control.None{})
	if err != nil {
		return // a failure is shown by the approvals command
	}
	defer c.screen.holdEvents()()
	for _, request := range state.Requests {
		c.showRequest(request)
		c.screen.print(c.screen.paint(yellow, fmt.Sprintf("Waiting for you (approve %s, or deny %[1]s).", request.ID)))
	}
}
