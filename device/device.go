// Package device is the side of Holdfast that holds the terminals: the runtime
// that joins capabilities, executor, local control and link, and the commands
// that start it. It opens no network port.
package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/device/internal/front/console"
	"github.com/holdfast/holdfast/device/internal/front/stepin"
	"github.com/holdfast/holdfast/device/internal/front/uplink"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/device/internal/setup/upgrade"
	"github.com/holdfast/holdfast/device/internal/tools/integrations"
	"github.com/holdfast/holdfast/device/internal/tools/terminal"
	"github.com/holdfast/holdfast/device/internal/tools/workspace"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// shutdownTimeout bounds the wait for shells to end. Windows allows a closing
// window about five seconds, and ends the job objects itself after that.
const shutdownTimeout = 10 * time.Second

// Options say which process this is.
type Options struct {
	// Role is the command that runs it: device, up or mcp.
	Role string
	Home string
	// Name is the machine's name in hints. It defaults to the host name.
	Name string
	// Shared has an mcp process use the holder's shells, as device and up do.
	Shared bool
	// DashboardLink, if set, makes the sign-in link that `holdfast dashboard` prints.
	DashboardLink func() (string, error)

	upgrades *upgrade.Service // nil unless this is a paired device
}

// Relay says where a device's relay is, and how the device proves itself there.
type Relay = uplink.Relay

// Home returns the folder of this user's configuration and state, and creates it.
func Home() (string, error) { return config.Home() }

// HomePath returns the same folder without creating it.
func HomePath() (string, error) { return config.HomePath() }

// HasConsole reports whether this process has a terminal to show its console on.
func HasConsole() bool { return console.Available() }

// Device is one process's terminals and other capabilities.
type Device struct {
	options   Options
	catalogue protocol.Catalogue
	events    *control.Feed
	log       *slog.Logger
	program   os.FileInfo // the executable as it was at the start, or nil

	shells      holder.Shells
	closeShells func(context.Context) error
	leaveSeat   func()
	terminals   *terminal.Service
	workspace   *workspace.Workspace
	executor    *executor.Executor
	control     *control.Server

	integrations *integrations.Manager

	keys   console.Keys // of its own window
	stepIn *stepin.Service
	gate   *approval.Gate
	audit  *audit.Log

	// wanted ends when the owner stops the device, which overrules a restart.
	wanted  context.Context
	dismiss context.CancelFunc
	// life ends with it, or when the process should stop for another reason; quit ends it.
	life       context.Context
	quit       context.CancelFunc
	stopReason atomic.Int32

	config atomic.Pointer[config.Config]
	link   atomic.Pointer[uplink.Link] // nil on stdio

	reloading sync.Mutex
	reloaded  func() // under reloading; may be nil
}

// Open reads the configuration and makes a device that no caller can reach
// yet. It stops when ctx ends, and the caller closes it.
func Open(ctx context.Context, options Options) (*Device, error) {
	options.Name = cmp.Or(options.Name, HostName())
	d := &Device{options: options, catalogue: protocol.Standard(), events: new(control.Feed)}
	d.log = d.events.Logger()
	if options.Role != "mcp" {
		claimPresence(options.Home)
		d.program, _ = os.Stat(executable) // without it, a restart tries the program first
	}
	settings, shells, err := d.load()
	if err != nil {
		return nil, err
	}
	d.config.Store(&settings)
	d.startOversight(settings)
	d.workspace = d.newWorkspace()
	var seat string
	if d.leaveSeat = func() {}; options.Role == "mcp" {
		seat, d.leaveSeat = holder.ClaimSeat(options.Home)
	}
	// A signal must not cut this short, or the shells of a restart would be left running.
	adopting := context.WithoutCancel(ctx)
	formerModes, err := d.openShells(adopting, seat)
	if err != nil {
		return nil, err
	}
	d.terminals = terminal.New(terminal.Config{
		Shells: d.shells, Events: d.events, Seat: holder.OpenSeat(options.Home, seat), HostFolder: d.workspace.HostFolder, NamesChanged: d.changed, SessionChanged: d.gate.Touch,
		RemoteSecrets: d.remoteSecrets,
	})
	if err := d.adoptShells(adopting, settings, shells, formerModes); err != nil {
		return nil, errors.Join(err, d.closeShells(adopting))
	}
	exitWithParent()
	d.stepIn = stepin.New(stepin.Config{Shells: d.shells, Gate: d.gate, Audit: d.audit, Events: d.events, RemoteSecrets: d.remoteSecrets})
	d.wanted, d.dismiss = context.WithCancel(ctx)
	d.life, d.quit = context.WithCancel(d.wanted)
	d.integrations = integrations.New(func() map[string]config.Integration { return d.config.Load().Integrations }, vault.Open(options.Home), d.log)
	d.executor = executor.New(executor.Config{
		Catalogue: d.catalogue, Handlers: d.handlers(), Capabilities: d.capabilities, Gate: d.gate, Audit: d.audit, Events: d.events, Log: d.log,
	})
	d.control = control.NewServer(d.refuseOwnShells(control.Config{
		Role: options.Role, Events: d.events,
		Controls: d.localControls(), Streams: d.terminals.Streams(), Duplexes: d.terminals.Duplexes(),
	}))
	if err := d.control.Listen(options.Home); err != nil {
		d.events.Warn("`holdfast console` cannot reach this process: %v", err)
	}
	if presence != nil && presence.Stopped() { // only now, since until Listen a stop could not ask
		d.dismiss()
	}
	if sessions.Elevated() {
		d.events.Warn("running with administrator or root rights: every caller's shell has them too")
	}
	return d, nil
}

// Close ends everything that the device started. Its shells end too, unless they
// are the holder's and the way in which the device stopped leaves them to another.
func (d *Device) Close() error {
	d.quit()
	d.control.Close()
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	err := d.closeShells(ctx)
	d.integrations.Close()
	d.executor.Wait()
	d.terminals.Close()
	d.leaveSeat()
	d.audit.Close()
	if stopReason(d.stopReason.Load()) == stoppedToRestart {
		return errors.Join(err, d.restartIfWanted())
	}
	return err
}

// load reads the configuration, and checks that this process may use it.
func (d *Device) load() (config.Config, holder.Config, error) {
	settings, err := config.Load(d.options.Home)
	if err != nil {
		return settings, holder.Config{}, err
	}
	if runtime.GOOS == "windows" && sessions.Elevated() && !settings.AllowElevated {
		return settings, holder.Config{}, fmt.Errorf("this process is elevated, so every caller would get an administrator's shell. "+
			`Start it from an ordinary window, or set "allowElevated": true in %s`, config.Path(d.options.Home))
	}
	shells := holder.Config{Sessions: sessions.Config{MaxSessions: settings.MaxSessions, Machine: d.options.Name, AllowElevated: settings.AllowElevated}}
	for name, profile := range settings.Profiles {
		if profile.Record {
			shells.Record = append(shells.Record, name)
		}
	}
	shells.Sessions.Profiles, shells.Sessions.DefaultProfile, err = settings.SessionProfiles()
	if os.Getenv(config.HomeVariable) != "" {
		passHome(shells.Sessions.Profiles, d.options.Home)
	}
	return settings, shells, err
}

// passHome gives shells a home that is not the default one. Otherwise `holdfast
// stop` in one of them would not be refused, and would stop another home.
func passHome(profiles map[string]sessions.Profile, home string) {
	for name, profile := range profiles {
		if profile.WSL == nil { // the path means nothing there
			env := map[string]string{config.HomeVariable: home}
			maps.Copy(env, profile.Env)
			profile.Env = env
			profiles[name] = profile
		}
	}
}

// reload applies the configuration as it now stands. Open shells are kept, and
// so is the old configuration if the new one is refused.
func (d *Device) reload(context.Context, control.None) (control.Reloaded, error) {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	settings, shells, err := d.load()
	if err == nil {
		err = d.apply(settings, shells)
	}
	if err != nil {
		return control.Reloaded{}, errors.Join(err, errors.New("the configuration in use is unchanged"))
	}
	d.integrations.Reload()
	d.changed()
	if d.reloaded != nil {
		d.reloaded()
	}
	return control.Reloaded{Summary: "profiles: " + cmp.Or(strings.Join(d.profiles(), ", "), "none")}, nil
}

// changed tells the relay, if there is one, that the device's announcement may differ.
func (d *Device) changed() {
	if link := d.link.Load(); link != nil {
		link.Changed()
	}
}

// localControls are the owner's controls at this machine: those that the relay
// may call, and those that it may not.
func (d *Device) localControls() map[string]action.Control {
	controls := d.remoteControls()
	maps.Copy(controls, d.terminals.LocalControls())
	if d.options.DashboardLink != nil {
		controls[controlDashboard] = control.Typed(d.dashboardLink)
	}
	maps.Copy(controls, d.gate.Controls(approval.ViaConsole))
	if d.options.Role != "mcp" {
		controls[control.Restart] = control.Typed(d.restart)
	}
	maps.Copy(controls, d.upgradeControls(approval.ViaConsole))
	controls[control.Reload] = control.Typed(d.reload)
	controls[control.Quit] = control.Typed(func(context.Context, control.None) (control.None, error) {
		d.dismiss()
		return control.None{}, nil
	})
	return controls
}

// HostName returns this machine's name in a form that can name a device.
func HostName() string {
	name, _ := os.Hostname() // an empty name has a stand-in
	return protocol.SuggestDeviceName(name)
}
