// Package manage has the commands that look at, restart and stop the running
// processes of a home.
package manage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder/detached"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/protocol/visible"
)

const (
	// changeTimeout covers a process that is ending its shells, or starting again.
	changeTimeout = 30 * time.Second
	// linkTimeout is how long a restarted device gets to connect.
	linkTimeout = 15 * time.Second
	// lookPause is the time between looks. No event tells of another process's exit.
	lookPause = 20 * time.Millisecond
)

// ErrNotConnected means that a device has restarted, but its link is not up.
var ErrNotConnected = errors.New("not connected")

// RestartCommand is "holdfast restart".
type RestartCommand struct{}

// Help is the long description that kong shows.
func (RestartCommand) Help() string {
	return "The shells go on, and the device keeps its window.\n\nExample:\n\n  holdfast restart"
}

// Run restarts each device of this home.
func (RestartCommand) Run(ctx context.Context) error {
	home, err := config.HomePath()
	if err != nil {
		return err
	}
	restarted, err := Restart(ctx, home)
	for _, process := range restarted {
		fmt.Printf("Restarted %s, version %s. Its shells were kept.\n", visible.Line(process.String()), visible.Line(process.Version))
	}
	return err
}

// Restart restarts the processes that serve a relay, and waits for their links.
// It returns the new processes, connected or not.
func Restart(ctx context.Context, home string) (restarted []control.Process, err error) {
	clients, err := control.List(ctx, home)
	clients = slices.DeleteFunc(clients, func(client *control.Client) bool { return !client.ServesRelay() })
	if len(clients) == 0 && err == nil {
		return nil, errors.New("no device is running. Start one with `holdfast device`, `holdfast up` or `holdfast autostart on`")
	}
	for _, old := range clients {
		fresh, failure := restartOne(ctx, home, old)
		if fresh != nil {
			restarted = append(restarted, fresh.Process)
			failure = awaitLink(ctx, fresh)
		}
		err = errors.Join(err, failure)
	}
	return restarted, err
}

func restartOne(ctx context.Context, home string, old *control.Client) (fresh *control.Client, err error) {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	asked := time.Now()
	if _, err := control.Call[control.None](ctx, old, control.Restart, control.None{}); err != nil {
		return nil, fmt.Errorf("%s: %s", old, control.Message(err))
	}
	if !until(ctx, home, func(running []*control.Client) bool {
		for _, client := range running {
			if client.Role == old.Role && client.Started.After(asked) {
				fresh = client
			}
		}
		return fresh != nil
	}) {
		return nil, fmt.Errorf("%s stopped, and did not start again. Its window or log says why. Its shells wait %v for a device", old, detached.UnattendedLimit)
	}
	return fresh, nil
}

func awaitLink(ctx context.Context, client *control.Client) error {
	ctx, cancel := context.WithTimeout(ctx, linkTimeout)
	defer cancel()
	state := control.Event{Problem: true, Text: "still connecting"}
	err := client.Events(ctx, func(event control.Event) {
		if event.Kind == control.KindLink {
			if state = event; !state.Problem {
				cancel()
			}
		}
	})
	switch {
	case !state.Problem:
		return nil
	case errors.Is(err, control.ErrGone):
		return fmt.Errorf("%s is %w: it has exited. Its window or log says why", client, ErrNotConnected)
	}
	return fmt.Errorf("%s is %w yet: %s", client, ErrNotConnected, visible.Line(state.Text))
}

// until reports whether the running processes came to satisfy done before ctx ended.
func until(ctx context.Context, home string, done func([]*control.Client) bool) bool {
	for ctx.Err() == nil {
		if running, err := control.List(ctx, home); err == nil && done(running) {
			return true
		}
		time.Sleep(lookPause)
	}
	return false
}

// StopCommand is "holdfast stop".
type StopCommand struct{}

// Help is the long description that kong shows.
func (StopCommand) Help() string {
	return "It ends the device, every `holdfast mcp`, and all their shells. Autostart stays as it is.\n\nExample:\n\n  holdfast stop"
}

// Run ends every process of this home, and returns when they are gone.
func (StopCommand) Run(ctx context.Context) error {
	home, err := config.HomePath()
	if err != nil {
		return err
	}
	clients, err := control.ListAll(ctx, home)
	if len(clients) == 0 && err == nil {
		fmt.Println("Nothing is running.")
		return nil
	}
	for _, client := range clients {
		if client.Role == control.RoleHolder {
			err = errors.Join(err, detached.KillIfSilent(ctx, client.Process))
		}
	}
	// Together, so that one that is suspended does not use up the others' time.
	failures := make([]error, len(clients))
	var stopping sync.WaitGroup
	for i, client := range clients {
		if client.Role != control.RoleHolder {
			stopping.Go(func() { failures[i] = quit(ctx, client) })
		}
	}
	stopping.Wait()
	// The holder goes last, so that no client starts another.
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	if failure := detached.EndShells(ctx, home, detached.End); failure != nil {
		err = errors.Join(err, fmt.Errorf("the holder: %s", control.Message(failure)))
	}
	for i, client := range clients {
		if failures[i] == nil && (client.Role != control.RoleHolder || err == nil) {
			fmt.Printf("Stopped %s.\n", visible.Line(client.String()))
		}
	}
	return errors.Join(err, errors.Join(failures...))
}

// quit returns when a process has gone.
func quit(ctx context.Context, client *control.Client) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	_, err := control.Call[control.None](ctx, client, control.Quit, control.None{})
	if err != nil && !errors.Is(err, control.ErrGone) && ctx.Err() == nil {
		return fmt.Errorf("%s: %s", client, control.Message(err))
	}
	if !client.AwaitExit(ctx) {
		return fmt.Errorf("%s is still running. It may be suspended: resume it, or kill it", client)
	}
	return nil
}
