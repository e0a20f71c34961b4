// Package autostart provides "holdfast autostart", which runs the device
// without a window whenever its user signs in.
//
// It uses what each system gives an ordinary user: a Run entry in the registry,
// a systemd user unit, or a launchd agent. A device that fails is started
// again, unless it exits with [ExitDoNotRestart].
package autostart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/holdfast/holdfast/device/internal/holder/detached"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/device/internal/setup/installed"
	"github.com/holdfast/holdfast/device/internal/setup/tailscale"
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

// OnCommand is "holdfast autostart on".
type OnCommand struct {
	Tunnel *string `placeholder:"tailscale" enum:"tailscale" help:"Keep 'holdfast up --tunnel tailscale' running, in place of a paired device."`
}

// Run registers the device and starts it.
func (cmd OnCommand) Run() error {
	e, err := cmd.entry()
	if err != nil {
		return err
	}
	s, err := thisService()
	if err != nil {
		return err
	}
	if err := s.register(e); err != nil {
		return err
	}
	if err := s.start(e); err != nil {
		return fmt.Errorf("autostart is on for your next sign-in, but the device was not started now: %w", err)
	}
	fmt.Println("Autostart is on: the device runs now, and whenever you sign in.")
	fmt.Println("See it with `holdfast console`, or check on it with `holdfast autostart status`.")
	if e.tunnel != "" {
		fmt.Print(tunnelAdvice(os.Getenv))
	}
	return nil
}

// relayVariables are those of "up" that change its owner, its data or whom it tells.
// They may hold secrets, so no entry stores them.
var relayVariables = []string{
	"HOLDFAST_DATA", "HOLDFAST_OWNER", "HOLDFAST_GITHUB_CLIENT_ID", "HOLDFAST_GITHUB_CLIENT_SECRET",
	"HOLDFAST_NOTIFY_URL", "HOLDFAST_REDIRECTS", "HOLDFAST_NAME", "HOLDFAST_METRICS_TOKEN",
}

// tunnelAdvice says what an "up" with no window cannot say itself.
func tunnelAdvice(getenv func(string) string) string {
	advice := "If it has no owner yet, `holdfast relay claim` prints the link. If Tailscale has yet to allow Funnel, its log says how.\n"
	set := slices.DeleteFunc(slices.Clone(relayVariables), func(name string) bool { return getenv(name) == "" })
	if len(set) > 0 {
		advice += fmt.Sprintf("It does not get these from this window: %s. Set them for your account, and sign in again.\n", strings.Join(set, ", "))
	}
	return advice
}

// entry refuses a device that could only fail, out of sight.
func (cmd OnCommand) entry() (e entry, err error) {
	if e.program, err = installed.Executable(); err != nil {
		return e, err
	}
	if e.home, err = config.HomePath(); err != nil {
		return e, err
	}
	if cmd.Tunnel != nil {
		e.tunnel = *cmd.Tunnel
		_, err = tailscale.Find(context.Background())
	} else if _, err = vault.Open(e.home).Pairing(); errors.Is(err, vault.ErrNotPaired) {
		err = fmt.Errorf("%w; or, with no relay elsewhere, add --tunnel tailscale", err)
	}
	if err != nil {
		return e, err
	}
	if _, err := config.Load(e.home); err != nil {
		return e, err
	}
	e.path = os.Getenv("PATH")
	if strings.ContainsFunc(e.program+e.home+e.path, unicode.IsControl) {
		return e, errors.New("the program's path, the home folder or PATH contains a control character; rename that folder")
	}
	return e, nil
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
