package manage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder/detached"
	"github.com/holdfast/holdfast/protocol/visible"
)

// CancelRestart keeps the system's service manager from starting a home's failed
// device again, and reports whether it was about to.
type CancelRestart func(home string) (cancelled bool, err error)

// Stop ends every process of a home, and returns when they are gone and none will come back.
func Stop(ctx context.Context, home string, cancelRestart CancelRestart) error {
	running, err := control.ListAll(ctx, home)
	if err != nil {
		return err
	}
	isHolder := func(client *control.Client) bool { return client.Role == control.RoleHolder }
	holders := slices.DeleteFunc(slices.Clone(running), func(client *control.Client) bool { return !isHolder(client) })
	for _, holder := range holders {
		if err := detached.KillIfSilent(ctx, holder.Process); err != nil {
			return errors.New(control.Message(err))
		}
	}
	others := slices.DeleteFunc(running, isHolder)
	stopped, err := quitAll(ctx, others)
	printStopped(stopped)
	found := len(holders)+len(others) > 0
	if err == nil { // or else this may be one of their own shells
		var late bool
		if late, err = stopReturningDevices(ctx, home, cancelRestart); late && err == nil && !slices.ContainsFunc(others, (*control.Client).ServesRelay) {
			fmt.Println("Stopped a device that was about to start.")
			found = true
		}
	}

	// The holder goes last, so that no client starts another.
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	if failure := detached.EndShells(ctx, home, detached.End); failure != nil {
		return errors.Join(err, fmt.Errorf("the holder: %s", control.Message(failure)))
	}
	printStopped(holders)
	if !found && err == nil {
		fmt.Println("Nothing is running.")
	}
	return err
}

// stopReturningDevices stops the devices that could not be asked, since they were
// starting or between two processes. It reports whether there were any.
func stopReturningDevices(ctx context.Context, home string, cancelRestart CancelRestart) (found bool, err error) {
	found = control.AnyPresence(home)
	if err := control.NoteStop(home); err != nil {
		return found, fmt.Errorf("a device that is about to start cannot be told to stop: %w", err)
	}
	cancelled, err := cancelRestart(home)
	if err != nil {
		return found, err
	}
	// These began to listen too late for the first list, and too early to see the note.
	late, err := control.List(ctx, home)
	if err == nil {
		late, err = quitAll(ctx, slices.DeleteFunc(late, func(client *control.Client) bool { return !client.ServesRelay() }))
	}
	if err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	if !control.AwaitAbsence(ctx, home) {
		return found, errors.New("a device has started since, or one that was starting is suspended. See `holdfast status`")
	}
	return found || cancelled || len(late) > 0, nil
}

// quitAll asks them together, so that one that is suspended does not use up the others' time.
func quitAll(ctx context.Context, clients []*control.Client) (stopped []*control.Client, err error) {
	failures := make([]error, len(clients))
	var stopping sync.WaitGroup
	for i, client := range clients {
		stopping.Go(func() { failures[i] = quit(ctx, client) })
	}
	stopping.Wait()
	for i, client := range clients {
		if failures[i] == nil {
			stopped = append(stopped, client)
		}
	}
	return stopped, errors.Join(failures...)
}

func printStopped(clients []*control.Client) {
	for _, client := range clients {
		fmt.Printf("Stopped %s.\n", visible.Line(client.String()))
	}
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
