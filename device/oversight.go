package device

import (
	"context"
	"reflect"

	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// startOversight sets up what lets the owner see and refuse: the audit log and
// the approval gate.
func (d *Device) startOversight(settings config.Config) {
	home := d.options.Home
	d.audit = audit.Open(home)
	d.gate = approval.New(approval.Config{
		Home: home, Device: d.options.Name, Policy: policyOf(settings), Audit: d.audit, Events: d.events, RemoteSecrets: d.remoteSecrets,
		Announce: func() {
			if connection := d.link.Load(); connection != nil {
				changed, _ := link.NewMessage(owner.EventChanged, owner.Changed{Periods: d.gate.Periods()}) // it always encodes
				connection.Emit(changed)
			}
		},
	})
	if d.gate.State().Paused {
		d.events.Warn("this machine is paused, so effects are refused. Type `resume` in `holdfast console`")
	}
}

func (d *Device) remoteSecrets() bool { return d.config.Load().RemoteSecrets }

func policyOf(settings config.Config) owner.Policy {
	policy := owner.Policy{Default: settings.ApprovalFor(""), Profiles: map[string]owner.Mode{}}
	for name, profile := range settings.Profiles {
		if profile.Approval != "" {
			policy.Profiles[name] = profile.Approval
		}
	}
	return policy
}

// configureShells gives the holder a configuration, and returns the policy that
// goes with it. A shell outlives the removal of its profile, and the process that
// opened it, and keeps that profile's former mode if it is a stricter one than off.
func (d *Device) configureShells(ctx context.Context, settings config.Config, shells holder.Config, former map[string]owner.Mode) (owner.Policy, error) {
	policy := policyOf(settings)
	if len(former) > 0 {
		listing, err := d.terminals.Listing()
		if err != nil {
			return policy, err
		}
		for _, session := range listing.Sessions {
			mode, guarded := former[session.Profile]
			_, kept := shells.Sessions.Profiles[session.Profile]
			if !kept && guarded && mode != owner.Off && policy.Default != owner.ReadOnly && session.State != holder.StateExited {
				policy.Profiles[session.Profile] = mode
			}
		}
	}
	shells.Modes = policy.Profiles
	return policy, d.terminals.Configure(ctx, shells)
}

// adoptShells is the first configuration, before there are any calls.
func (d *Device) adoptShells(ctx context.Context, settings config.Config, shells holder.Config, former map[string]owner.Mode) error {
	policy, err := d.configureShells(ctx, settings, shells, former)
	if err == nil && len(former) > 0 {
		d.gate.Reconfigure(policy, func(protocol.Capability, string) bool { return false })
	}
	return err
}

// apply switches to a new configuration, for shells and gate at once.
func (d *Device) apply(settings config.Config, shells holder.Config) (err error) {
	d.executor.Between(func() {
		var policy owner.Policy
		if policy, err = d.configureShells(d.life, settings, shells, d.gate.Policy().Profiles); err != nil {
			return
		}
		before := d.config.Swap(&settings)
		d.gate.Reconfigure(policy, func(capability protocol.Capability, profile string) bool {
			return !reflect.DeepEqual(definition(before, capability, profile), definition(&settings, capability, profile))
		})
	})
	return err
}

// definition is the part of a configuration that gives an effect its meaning.
func definition(settings *config.Config, capability protocol.Capability, profile string) config.Config {
	switch capability {
	case protocol.Terminals:
		return config.Config{Terminals: settings.Terminals, DefaultProfile: settings.DefaultProfile, Profiles: map[string]config.Profile{profile: settings.Profiles[profile]}}
	case protocol.Integrations:
		return config.Config{Integrations: settings.Integrations}
	default:
		return config.Config{Roots: settings.Roots, FileLinks: settings.FileLinks}
	}
}
