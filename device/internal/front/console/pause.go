package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/protocol/owner"
)

func (c *console) pause(ctx context.Context, _ string) error  { return c.setPaused(ctx, true) }
func (c *console) resume(ctx context.Context, _ string) error { return c.setPaused(ctx, false) }

// setPaused pauses or resumes every process of the home, even when this console
// belongs to one process.
func (c *console) setPaused(ctx context.Context, paused bool) error {
	home, err := config.Home()
	if err != nil {
		return err
	}
	// The state is saved first, so that it holds even if no process is running or
	// one does not answer.
	saveErr := approval.SavePause(home, paused)
	clients, listErr := control.List(ctx, home)
	if c.own != nil {
		clients = append(slices.DeleteFunc(clients, func(other *control.Client) bool { return other.PID == c.own.PID }), c.own)
	}
	name := owner.ControlResume
	if paused {
		name = owner.ControlPause
	}
	gates, err := askEach(ctx, clients, name)
	switch {
	case saveErr != nil:
	case paused:
		c.screen.print("Paused: every effect on this machine is refused until you type resume. Commands that are running go on.")
	default:
		c.screen.print("Resumed: this machine is no longer paused.")
		c.showHalts(gates)
	}
	return errors.Join(saveErr, listErr, err)
}

func (c *console) showHalts(gates []gate) {
	if slices.ContainsFunc(gates, func(g gate) bool { return g.Paused }) {
		c.screen.print(c.screen.paint(yellow, "This machine is paused. Type resume to allow effects again."))
	}
	if slices.ContainsFunc(gates, func(g gate) bool { return g.Stopped }) {
		c.screen.print(c.screen.paint(yellow, "Stop is on at the relay, so its clients' effects are refused. Resume on its dashboard."))
	}
}

// askEach sends the processes a control that answers with their gate's state.
func askEach(ctx context.Context, clients []*control.Client, name string) ([]gate, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	gates, failures := make([]gate, len(clients)), make([]error, len(clients))
	var calls sync.WaitGroup
	for i, client := range clients {
		calls.Go(func() {
			if state, err := control.Call[owner.State](ctx, client, name, control.None{}); err == nil {
				gates[i] = gate{state, client}
			} else if !errors.Is(err, control.ErrGone) {
				failures[i] = fmt.Errorf("%s: %s", client, control.Message(err))
			}
		})
	}
	calls.Wait()
	return slices.DeleteFunc(gates, func(g gate) bool { return g.client == nil }), errors.Join(failures...)
}
