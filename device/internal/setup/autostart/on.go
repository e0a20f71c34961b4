package autostart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/front/manage"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/device/internal/setup/installed"
	"github.com/holdfast/holdfast/device/internal/setup/tailscale"
)

// OnCommand is "holdfast autostart on".
type OnCommand struct {
	Tunnel *string `placeholder:"tailscale" enum:"tailscale" help:"Keep 'holdfast up --tunnel tailscale' running, in place of a paired device."`
}

// startTimeout is how long the device gets to open its local control.
const startTimeout = 30 * time.Second

// Run registers the device and starts it. It fails unless the device then connects.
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
	device, err := startDevice(s, e)
	if err != nil {
		return fmt.Errorf("autostart is on for your next sign-in, but the device was not started now: %w", err)
	}
	if e.tunnel != "" {
		defer fmt.Print(tunnelAdvice(os.Getenv))
	}
	if err := manage.AwaitLink(context.Background(), device); err != nil {
		return fmt.Errorf("autostart is on, but %w\nCheck on it with `holdfast status`. `holdfast autostart status` names its log", err)
	}
	fmt.Println("Autostart is on: the device runs now, and whenever you sign in.")
	fmt.Println("See it with `holdfast console`, or check on it with `holdfast autostart status`.")
	return nil
}

// startDevice returns the service's device, which may have been running already.
func startDevice(s service, e entry) (*control.Client, error) {
	before, err := s.status()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	role := deviceArguments(e.tunnel)[0]
	running, err := control.List(ctx, e.home)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(running, func(client *control.Client) bool { return client.Role == role })
	switch {
	case at >= 0 && !before.running: // a second would only be turned away
		return nil, fmt.Errorf("%s is running already, and was not started by autostart. Quit it, and run this again", running[at])
	case at < 0 && before.running && slices.ContainsFunc(running, (*control.Client).ServesRelay):
		return nil, errors.New("the one that autostart started earlier is still running. Run `holdfast autostart off`, and then this again")
	}
	if err := s.start(e); err != nil {
		return nil, err
	}
	if device := manage.AwaitDevice(ctx, e.home, role, time.Time{}); device != nil {
		return device, nil
	}
	return nil, fmt.Errorf("it did not stay running. Its log says why: %s", before.log)
}

// relayVariables are those of "up" that change its owner, its data or whom it tells.
// They may hold secrets, so no entry stores them.
var relayVariables = []string{
	"HOLDFAST_DATA", "HOLDFAST_OWNER", "HOLDFAST_GITHUB_CLIENT_ID", "HOLDFAST_GITHUB_CLIENT_SECRET",
	"HOLDFAST_NOTIFY_URL", "HOLDFAST_REDIRECTS", "HOLDFAST_NAME", "HOLDFAST_METRICS_TOKEN",
}

// tunnelAdvice says what an "up" with no window cannot say itself.
func tunnelAdvice(getenv func(string) string) string {
	advice := "If it has no owner yet, `holdfast relay claim` prints the link.\n"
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
