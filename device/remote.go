package device

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/front/console"
	"github.com/holdfast/holdfast/device/internal/front/uplink"
	"github.com/holdfast/holdfast/device/internal/setup/autostart"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// ServeRelay holds the link and shows the console, or a log where there is no
// terminal, until the device is told to stop or the relay turns it away.
// greet, if not nil, is called first, once the first attempt to connect is over.
func (d *Device) ServeRelay(relay uplink.Relay, greet func()) error {
	pending, controls := &notices{shells: d.shells, emit: func(event link.Message) { d.link.Load().Emit(event) }}, d.relayControls()
	controls[owner.ControlNoticesSent] = control.Typed(pending.sent)
	connection := uplink.New(uplink.Config{
		Relay: relay, Executor: d.executor, Describe: d.describe, Events: d.events,
		Controls: controls, Streams: d.remoteStreams(), OnEvent: d.relayEvent,
		IDFolder: filepath.Join(d.options.Home, "ids", d.options.Role),
	})
	d.link.Store(connection)

	var parts errgroup.Group
	parts.Go(func() error {
		d.followNotices(pending)
		return nil
	})
	parts.Go(func() error {
		defer d.quit()
		return d.explainRefusal(connection.Run(d.life), relay)
	})
	parts.Go(func() error {
		if greet != nil && d.awaitLink() {
			greet()
		}
		if !console.Available() {
			parts.Go(func() error { d.showTray(relay.URL); return nil })
			d.logEvents(true)
			return nil
		}
		defer d.quit()
		return console.Run(d.life, d.control.Client(), &d.keys)
	})
	return parts.Wait()
}

// awaitLink reports whether there was news of the link before the device stopped.
func (d *Device) awaitLink() bool {
	heard := errors.New("heard")
	return errors.Is(d.events.Follow(d.life, func(event control.Event) error {
		if event.Kind == control.KindLink {
			return heard
		}
		return nil
	}), heard)
}

func (d *Device) describe() link.Announcement {
	return link.Announcement{
		Description: link.Description{OS: runtime.GOOS, Build: build.Version(), Profiles: d.profiles(), Capabilities: d.capabilities()},
		Sessions:    d.terminals.Names(), SessionNames: d.terminals.NamesByID(),
	}
}

func (d *Device) relayEvent(event link.Message) {
	switch event.Name {
	case link.EventGrant:
		var grant link.Grant
		if json.Unmarshal(event.Data, &grant) == nil {
			d.events.Warn("a new client, %q, was let in to this relay. If that was not you, run `holdfast relay revoke-all` there", grant.Client)
		}
	default:
		d.gate.Hear(event)
	}
}

func (d *Device) explainRefusal(err error, relay uplink.Relay) error {
	refusal, refused := errors.AsType[*link.Refusal](err)
	if !refused {
		return err
	}
	switch refusal.Reason {
	case link.ReasonInUse:
		err = fmt.Errorf("%w, so this one is stopping. Join the running one with `holdfast console`, or pair this copy under another name", err)
	case link.ReasonRevoked:
		cure := "pair " + relay.URL
		if d.options.Role == "up" { // its relay ends with it, and pairs it afresh at the next start
			cure = "up"
		}
		err = fmt.Errorf("%w. To use this machine again, run `holdfast %s`", err, cure)
	default:
	}
	return finalError{err}
}

// finalError is a failure that starting again would not cure.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// ExitCode tells a service manager not to restart the device.
func (finalError) ExitCode() int { return autostart.ExitDoNotRestart }
