package device

import (
	"context"
	"errors"
	"fmt"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval/totp"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/device/internal/front/console"
	"github.com/holdfast/holdfast/device/internal/front/manage"
	"github.com/holdfast/holdfast/device/internal/front/uplink"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/device/internal/setup/autostart"
	"github.com/holdfast/holdfast/device/internal/setup/connect"
	"github.com/holdfast/holdfast/device/internal/setup/doctor"
	"github.com/holdfast/holdfast/device/internal/setup/integrate"
	"github.com/holdfast/holdfast/device/internal/setup/pair"
	"github.com/holdfast/holdfast/device/internal/setup/upgrade"
)

// Commands are the commands of this side of Holdfast, for main to embed. They
// need a context and [Reloader] bound.
type Commands struct {
	Pair          pair.Command          `cmd:"" help:"Pair this machine with a relay."`
	Device        deviceCommand         `cmd:"" help:"Offer this machine's terminals through its relay."`
	MCP           mcpCommand            `cmd:"" name:"mcp" help:"Offer them to a local MCP client, on stdio."`
	Console       console.Command       `cmd:"" help:"Watch running Holdfast processes, and type passwords for them."`
	Status        manage.StatusCommand  `cmd:"" help:"Show what is running, and what waits for you."`
	Restart       manage.RestartCommand `cmd:"" help:"Restart the device, keeping its shells."`
	Upgrade       upgrade.Command       `cmd:"" help:"Upgrade to the version that the relay serves, keeping the shells."`
	Stop          stopCommand           `cmd:"" help:"End every Holdfast process and shell."`
	Doctor        doctor.Command        `cmd:"" help:"Try this machine's shells, configuration and relay."`
	Dashboard     dashboardCommand      `cmd:"" help:"Print a new sign-in link to the dashboard of holdfast up."`
	Connect       connect.Command       `cmd:"" help:"Add Holdfast to a local client's configuration."`
	Autostart     autostart.Command     `cmd:"" help:"Start the device whenever you sign in."`
	Config        configCommand         `cmd:"" help:"Create, check or change this machine's configuration."`
	Audit         audit.Command         `cmd:"" help:"Search the record of what clients did on this machine."`
	Authenticator totp.Command          `cmd:"" help:"Enrol an authenticator app, whose codes approve from the chat."`
	Holder        holderCommand         `cmd:"" hidden:""`
}

// configCommand is "holdfast config", with the one command that the config
// package cannot hold, because it starts a server.
type configCommand struct {
	config.Command `embed:""`
	AddIntegration integrate.Command `cmd:"" help:"Try another MCP server, and offer its tools."`
}

// stopCommand is "holdfast stop", which joins the processes' side with autostart's.
type stopCommand struct{}

// Help is the long description that kong shows.
func (stopCommand) Help() string {
	return "It ends the device, every `holdfast mcp`, and all their shells. Autostart starts the device again at your next sign-in.\n\nExample:\n\n  holdfast stop"
}

// Run ends every process of this home.
func (stopCommand) Run(ctx context.Context) error {
	home, err := config.HomePath()
	if err != nil {
		return err
	}
	return manage.Stop(ctx, home, autostart.CancelRestart)
}

// deviceCommand is "holdfast device". It needs a context bound.
type deviceCommand struct {
	Trial bool `hidden:"" help:"Only show that this build could serve, as an upgrade asks."`
}

// Help is the long description that kong shows.
func (deviceCommand) Help() string {
	return "It keeps dialling the relay that this machine is paired with, and runs without a console when stdin is no terminal.\n\n" +
		"Example:\n\n  holdfast pair https://relay.example.com\n  holdfast device"
}

// Run serves the relay until the operator quits.
func (cmd deviceCommand) Run(ctx context.Context) error {
	home, err := config.Home()
	if err != nil {
		return err
	}
	pairing, err := vault.Open(home).Pairing()
	if err != nil {
		return finalError{err}
	}
	options := Options{Role: "device", Home: home, Name: pairing.DeviceID}
	relay := uplink.Relay{URL: pairing.URL, Credential: pairing.Token, Proxy: pairing.Proxy}
	if cmd.Trial {
		return serveTrial(ctx, options, relay)
	}
	return serveWithUpgrades(ctx, options, relay)
}

// mcpCommand is "holdfast mcp". It needs a context bound.
type mcpCommand struct {
	Shared bool `help:"Use the same shells as the device and other shared servers. They outlive this client."`
}

// Help is the long description that kong shows.
func (mcpCommand) Help() string {
	return "An MCP client starts this itself. `holdfast console` shows what it does, and takes passwords.\n\nExample:\n\n  holdfast connect claude-code"
}

// Run serves the client that started it.
func (cmd mcpCommand) Run(ctx context.Context) error {
	home, err := config.Home()
	if err != nil {
		return err
	}
	d, err := Open(ctx, Options{Role: "mcp", Home: home, Shared: cmd.Shared})
	if err != nil {
		return err
	}
	err = d.ServeStdio()
	return errors.Join(err, d.Close())
}

// Reloader makes every running process of a home read its configuration again.
var Reloader = config.Reloader(reloadAll)

func reloadAll(home string) (reloaded int, err error) {
	results, err := control.ReloadAll(context.Background(), home)
	for _, result := range results {
		if result.Err != nil {
			err = errors.Join(err, fmt.Errorf("%s: %s", result.Process, control.Message(result.Err)))
		} else {
			reloaded++
		}
	}
	return reloaded, err
}
