// Package autostart provides "holdfast autostart", which runs the device
// without a window whenever its user signs in.
//
// It uses what each system gives an ordinary user: a Run entry in the registry,
// a systemd user unit, or a launchd agent. A device that fails is started
// again, unless it exits with [ExitDoNotRestart].
package autostart

import (
	"context"
	"fmt"
	"slices"

	"github.com/holdfast/holdfast/device/internal/holder/detached"
	"github.com/holdfast/holdfast/device/internal/home/config"
)

// ExitDoNotRestart is the exit code of a device that another start would not
// help: it is revoked or unpaired, or another process holds its link.
const ExitDoNotRestart = 3

// Command is "holdfast autostart".
type Command struct {
	On        OnCommand        `cmd:"" help:"Start the device now, and whenever you sign in."`
	Off       OffCommand       `cmd:"" help:"Stop that device, ending its shells, and no longer start it."`
	Status    StatusCommand    `cmd:"" help:"Show whether autostart is on and its device is running."`
	Supervise SuperviseCommand `cmd:"" hidden:""`
}

// Help gives the example that ends the command's help.
func (Command) Help() string { return "Example: holdfast autostart on" }

// An entry is what to start.
type entry struct {
	program, home string
	path          string // PATH, which service managers cut down to a few folders
	// tunnel, if set, starts "up" with that tunnel in place of "device".
	tunnel string
}

// deviceArguments are those with which the program is run.
func deviceArguments(tunnel string) []string {
	if tunnel == "" {
		return []string{"device"}
	}
	return []string{"up", "--tunnel", tunnel}
}

// superviseArguments are those of the supervisor that keeps it running.
func (e entry) superviseArguments(flags ...string) []string {
	if e.tunnel != "" {
		flags = append(flags, "--tunnel="+e.tunnel)
	}
	return slices.Concat([]string{"autostart", "supervise"}, flags, []string{e.home})
}

// A service is one system's way to start an entry at sign-in. Each method is safe
// to repeat, and only stop ends a running device.
type service interface {
	register(entry) error
	start(entry) error
	unregister() error
	stop() error
	status() (status, error)
}

type status struct {
	on, running bool
	where       string // the file or registry value
	log         string // how to see the device's messages
}

func (s status) String() string {
	if !s.on && !s.running {
		return "Autostart is off.\n"
	}
	state, device := "off", "is not running"
	if s.on {
		state = "on"
	}
	if s.running {
		device = "is running"
	}
	return fmt.Sprintf("Autostart is %s, and its device %s.\n  entry  %s\n  log    %s\n", state, device, s.where, s.log)
}

// OffCommand is "holdfast autostart off".
type OffCommand struct{}

// Run removes the entry and stops the device that it started.
func (OffCommand) Run() error {
	s, err := thisService()
	if err != nil {
		return err
	}
	before, err := s.status()
	if err != nil {
		return err
	}
	// In this order, since the command may be running in one of the device's shells.
	if err := s.unregister(); err != nil {
		return err
	}
	if err := s.stop(); err != nil {
		return fmt.Errorf("autostart is off, but its device was not stopped: %w", err)
	}
	// A device that had crashed left its shells for the next one, and now none will come.
	if home, err := config.HomePath(); err == nil && before.on {
		if err := detached.EndShells(context.Background(), home, detached.EndUnlessShared); err != nil {
			return fmt.Errorf("autostart is off, but its shells were not ended: %w", err)
		}
	}
	switch {
	case before.running:
		fmt.Println("Autostart is off, and its device is stopped.")
	case before.on:
		fmt.Println("Autostart is off.")
	default:
		fmt.Println("Autostart is already off.")
	}
	return nil
}

// StatusCommand is "holdfast autostart status".
type StatusCommand struct{}

// Run prints the state.
func (StatusCommand) Run() error {
	s, err := thisService()
	if err != nil {
		return err
	}
	now, err := s.status()
	if err == nil {
		fmt.Print(now)
	}
	return err
}
