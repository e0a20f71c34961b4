package device

import (
	"context"
	"errors"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/device/internal/holder/detached"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// stopReason is why a device stops, which decides what becomes of its shells.
type stopReason int32

const (
	stoppedByOwner   stopReason = iota // quit, a signal, or a client that has left
	stoppedToRestart                   // the next process takes the shells over
	stoppedByRefusal                   // it never got the link, so the shells are another's
	stoppedByRevocation
)

// noteRefusal records that the relay turned the device away, if that is what ended ServeRelay.
func (d *Device) noteRefusal(err error) {
	switch refusal, refused := errors.AsType[*link.Refusal](err); {
	case !refused:
	case refusal.Reason == link.ReasonRevoked:
		d.stopReason.Store(int32(stoppedByRevocation))
	default:
		d.stopReason.Store(int32(stoppedByRefusal))
	}
}

// refuseOwnShells keeps the device's shells from using its local control.
func (d *Device) refuseOwnShells(config control.Config) control.Config {
	switch shells := d.shells.(type) {
	case *holder.Holder:
		config.Refuse = shells.OwnsProcess
	case *detached.Client:
		config.AskHolder = shells.OwnsProcess
	}
	return config
}

// openHolder makes a Holder in this process, and the function that closes it.
// Whatever must happen once for each shell, also while no device runs, is wired here.
func openHolder(options holder.Options) (*holder.Holder, func(context.Context) error, error) {
	log := audit.Open(options.Home)
	options.LogCommand = log.AppendCommand
	shells, err := holder.New(options)
	if err != nil {
		return nil, nil, err
	}
	return shells, func(ctx context.Context) error {
		defer log.Close()
		return shells.Close(ctx)
	}, nil
}

// sharedHolder opens the shells that a home's devices and shared servers have in common.
func sharedHolder(home string) detached.Open {
	return func() (*holder.Holder, func(context.Context) error, error) {
		return openHolder(holder.Options{Home: home})
	}
}

// openShells sets d.shells and d.closeShells. It returns the approval modes under
// which shells that are already open were last used.
func (d *Device) openShells(ctx context.Context, seat string) (modes map[string]owner.Mode, err error) {
	home, isMCP := d.options.Home, d.options.Role == "mcp"
	if isMCP && !d.options.Shared {
		d.shells, d.closeShells, err = openHolder(holder.Options{Home: home, Scope: seat, ClientsEnd: true})
		return nil, err
	}
	client := detached.NewClient(detached.ClientOptions{
		Home: home, Open: sharedHolder(home), Command: []string{executable, "holder", home}, Device: !isMCP,
	})
	d.shells, d.closeShells = client, func(ctx context.Context) error {
		failedToStart := d.link.Load() == nil && (d.wanted == nil || d.wanted.Err() == nil)
		switch reason := stopReason(d.stopReason.Load()); {
		case isMCP || failedToStart || reason == stoppedToRestart || reason == stoppedByRefusal:
			return client.Close(ctx, detached.Keep)
		case reason == stoppedByRevocation:
			return client.Close(ctx, detached.End)
		}
		return client.Close(ctx, detached.EndUnlessShared)
	}
	return client.Modes(ctx)
}

// holderCommand is the hidden command "holdfast holder", which a device starts.
type holderCommand struct {
	Home string `arg:"" help:"The device's home folder."`
}

// Run keeps the home's shells for as long as they are wanted.
func (cmd holderCommand) Run(ctx context.Context) error {
	detached.RecordCrashes(cmd.Home)
	ready := false
	err := detached.Serve(ctx, detached.Options{Home: cmd.Home, Open: sharedHolder(cmd.Home), Ready: func() {
		ready = true
		detached.Announce(nil)
	}})
	if !ready {
		detached.Announce(err)
	}
	if errors.Is(err, detached.ErrRunning) {
		return nil
	}
	return err
}
