// Package manage has the commands that look at, restart and stop the running
// processes of a home.
package manage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder/detached"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/protocol/visible"
)

const (
	// changeTimeout covers a process that is ending its shells, or starting again.
	changeTimeout = 30 * time.Second
	// linkTimeout is how long a new device gets to connect.
	linkTimeout = 15 * time.Second
	// retryTimeout is how long it gets after it has last said what is in the way.
	retryTimeout = 5 * time.Second
	// lookPause is the time between looks. No event tells of another process's exit.
	lookPause = 20 * time.Millisecond
)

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
		if control.AnyPresence(home) {
			return nil, errors.New("a device is starting or restarting just now. See `holdfast status` in a moment")
		}
		return nil, errors.New("no device is running. Start one with `holdfast device`, `holdfast up` or `holdfast autostart on`")
	}
	for _, old := range clients {
		fresh, failure := restartOne(ctx, home, old)
		if fresh != nil {
			restarted = append(restarted, fresh.Process)
			failure = AwaitLink(ctx, fresh)
		}
		err = errors.Join(err, failure)
	}
	return restarted, err
}

func restartOne(ctx context.Context, home string, old *control.Client) (fresh *control.Client, err error) {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	asked := time.Now()
	// One that has gone may be restarting already, for another command.
	if _, err := control.Call[control.None](ctx, old, control.Restart, control.None{}); errors.Is(err, control.ErrGone) {
		asked = old.Started
	} else if err != nil {
		return nil, fmt.Errorf("%s: %s", old, control.Message(err))
	}
	go func() {
		for ctx.Err() == nil && (old.Alive() || control.AnyPresence(home)) {
			time.Sleep(lookPause)
		}
		cancel() // nothing is left that could start again
	}()
	if fresh = AwaitDevice(ctx, home, old.Role, asked); fresh != nil {
		return fresh, nil
	}
	shells := "No shell is left"
	if slices.ContainsFunc(control.Holders(home), control.Process.Alive) {
		shells = fmt.Sprintf("Its shells wait %.0f minutes for a device", detached.UnattendedLimit.Minutes())
	}
	return nil, fmt.Errorf("%s stopped, and did not start again. Its window or log says why. %s", old, shells)
}

// AwaitDevice returns the first process of a role that started after a time, or nil if ctx ends first.
func AwaitDevice(ctx context.Context, home, role string, after time.Time) *control.Client {
	for ; ctx.Err() == nil; time.Sleep(lookPause) {
		running, _ := control.List(ctx, home) // the next look may do better
		for _, client := range running {
			if client.Role == role && client.Started.After(after) {
				return client
			}
		}
	}
	return nil
}

// AwaitLink returns once a process is connected, or else says what is in the way.
func AwaitLink(ctx context.Context, client *control.Client) error {
	ctx, cancel := context.WithTimeout(ctx, linkTimeout)
	defer cancel()
	giveUp := time.AfterFunc(linkTimeout, cancel)
	defer giveUp.Stop()
	state := control.Event{Problem: true, Text: "still connecting"}
	err := client.Events(ctx, func(event control.Event) {
		if event.Kind != control.KindLink {
			return
		}
		if state = event; state.Problem {
			giveUp.Reset(retryTimeout)
		} else {
			cancel()
		}
	})
	switch {
	case !state.Problem:
		return nil
	case errors.Is(err, control.ErrGone):
		return fmt.Errorf("%s has exited. Its window or log says why", client)
	case ctx.Err() == nil:
		return fmt.Errorf("%s: %s", client, control.Message(err))
	}
	return fmt.Errorf("%s has no link yet: %s", client, visible.Line(state.Text))
}
