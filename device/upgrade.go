package device

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/device/internal/setup/upgrade"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// replyTime lets the answer to the relay's Restart leave before the link is drained.
const replyTime = 50 * time.Millisecond

// relayControls are all that the relay may call.
func (d *Device) relayControls() map[string]action.Control {
	controls := d.remoteControls()
	maps.Copy(controls, d.upgradeControls(approval.ViaRelay))
	controls[owner.ControlRestart] = control.Typed(d.restartForRelay)
	return controls
}

func (d *Device) restartForRelay(_ context.Context, validity protocol.Validity) (control.None, error) {
	err := d.checkRestart()
	if err == nil {
		err = d.admitUpkeep("restart", approval.ViaRelay, validity)
	}
	if err == nil {
		time.AfterFunc(replyTime, d.stopToRestart)
	}
	return control.None{}, err
}

// upgradeControls is empty in a process that is not a paired device.
func (d *Device) upgradeControls(via approval.Via) map[string]action.Control {
	controls, upgrades := map[string]action.Control{}, d.options.upgrades
	if upgrades == nil {
		return controls
	}
	controls[owner.ControlUpgrade] = control.Typed(func(_ context.Context, validity protocol.Validity) (owner.Upgrade, error) {
		if err := d.admitUpkeep("upgrade", via, validity); err != nil {
			return owner.Upgrade{}, err
		}
		return upgrades.Start(d.life, func() error {
			_, err := d.restart(d.life, control.None{})
			return err
		}, d.showUpgrade), nil
	})
	controls[owner.ControlUpgradeState] = control.Typed(func(context.Context, control.None) (owner.Upgrade, error) { return upgrades.State(), nil })
	return controls
}

// admitUpkeep refuses the relay what would get round this machine's own limits,
// and records what it lets through. An upgrade runs whatever the relay serves.
func (d *Device) admitUpkeep(verb string, via approval.Via, validity protocol.Validity) error {
	if via == approval.ViaRelay {
		state, why := d.gate.State(), ""
		runsCommands := slices.ContainsFunc(d.profiles(), func(profile string) bool { return state.Policy.For(profile) != owner.ReadOnly })
		switch {
		case state.Policy.Default == owner.ReadOnly:
			why = "is read-only"
		case state.Paused:
			why = "is paused"
		case verb == "upgrade" && !runsCommands:
			why = "lets the relay run no commands"
		}
		if why != "" {
			return protocol.Errorf(protocol.Forbidden, "%s %s, so it must be done at the machine, with `holdfast %s`.", d.options.Name, why, verb)
		}
		if err := validity.Check(time.Time{}); err != nil {
			return err
		}
	}
	if err := d.audit.Append(audit.Entry{Event: audit.EventOwner, Action: verb, Via: string(via)}); err != nil {
		d.events.Warn("%v", err)
	}
	return nil
}

func (d *Device) showUpgrade(state owner.Upgrade) {
	if state.Failed {
		d.events.Warn("%s", state.Text)
	} else {
		d.events.Notice("%s", state.Text)
	}
}

// judgeUpgrade keeps a version that has just been swapped in if it connects in
// time, and otherwise goes back to the old one.
func (d *Device) judgeUpgrade() {
	upgrades := d.options.upgrades
	if state := upgrades.State(); state.Failed {
		d.showUpgrade(state)
	}
	if !upgrades.Unconfirmed() {
		return
	}
	ctx, cancel := context.WithTimeout(d.life, link.HandshakeTimeout)
	defer cancel()
	connected, latest := errors.New("connected"), "the relay did not answer"
	err := d.events.Follow(ctx, func(event control.Event) error {
		switch {
		case event.Kind != control.KindLink:
		case event.Problem:
			latest = event.Text
		default:
			return connected
		}
		return nil
	})
	switch {
	case errors.Is(err, connected):
		upgrades.Confirm()
	case d.life.Err() != nil:
		return
	case upgrades.RollBack(latest):
		d.stopToRestart()
		return
	}
	d.showUpgrade(upgrades.State())
}

// serveWithUpgrades runs a paired device. If it is a new version that fails before
// it has connected, the old one is put back, and the error is ErrRestart.
func serveWithUpgrades(ctx context.Context, options Options, relay Relay) error {
	claimPresence(options.Home) // going back to the old version restarts before Open
	upgrades := upgrade.NewService(upgrade.Installation{Home: options.Home, Program: executable, RelayURL: relay.URL, Proxy: relay.Proxy})
	if options.upgrades = upgrades; upgrades.Resume() {
		return ErrRestart
	}
	d, err := Open(ctx, options)
	if err == nil {
		go d.judgeUpgrade()
		err = d.ServeRelay(relay, nil)
		d.noteRefusal(err)
		err = errors.Join(err, d.Close())
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrRestart) && upgrades.RollBack(err.Error()) {
		return ErrRestart
	}
	upgrades.Postpone()
	return err
}

// serveTrial shows an upgrade that this build accepts the configuration, and that
// the relay accepts this build. It changes nothing.
func serveTrial(ctx context.Context, options Options, relay Relay) error {
	_, _, err := (&Device{options: options}).load()
	if err == nil {
		err = relay.Try(ctx)
	}
	if err == nil {
		fmt.Println(upgrade.TrialPassed)
	}
	return err
}
