package device

import (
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
		Home: home, Device: d.options.Name, Policy: policyOf(settings), Audit: d.audit, Events: d.events,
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

func policyOf(settings config.Config) owner.Policy {
	policy := owner.Policy{Default: settings.ApprovalFor(""), Profiles: map[string]owner.Mode{}}
	for name, profile := range settings.Profiles {
		if profile.Approval != "" {
			policy.Profiles[name] = profile.Approval
		}
	}
	return policy
}

// apply switches to a new configuration, for shells and gate at once.
func (d *Device) apply(settings config.Config, shells holder.Config) (err error) {
	d.executor.Between(func() {
		var listing owner.Listing
		if listing, err = d.terminals.Listing(); err != nil {
			return
		}
		if err = d.terminals.Configure(d.life, shells); err != nil {
			return
		}
		before := d.config.Swap(&settings)
		// A shell outlives the removal of its profile, and keeps that profile's guard.
		policy, old := policyOf(settings), d.gate.Policy()
		for _, session := range listing.Sessions {
			mode, guarded := old.Profiles[session.Profile]
			if _, kept := shells.Sessions.Profiles[session.Profile]; !kept && guarded && mode != owner.Off && policy.Default != owner.ReadOnly && session.State != holder.StateExited {
				policy.Profiles[session.Profile] = mode
			}
		}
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
