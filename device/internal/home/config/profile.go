package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// A Profile is a shell that callers may open, and the owner's policy for it.
type Profile struct {
	sessions.Profile

	Approval owner.Mode `json:"approval,omitempty"` // empty means the device's
	Record   bool       `json:"record,omitempty"`
}

// SessionProfiles returns the shells to offer and the name of the default one:
// those configured or, without "profiles", those installed. It fails if
// "defaultProfile" names a shell that is not installed.
func (c Config) SessionProfiles() (profiles map[string]sessions.Profile, defaultName string, err error) {
	profiles = make(map[string]sessions.Profile, len(c.Profiles))
	for name, p := range c.Profiles {
		profiles[name] = p.Profile
	}
	if c.Profiles == nil {
		profiles = sessions.Discover()
	}
	for name, p := range profiles {
		p.PassEnv = slices.Concat(c.PassEnv, p.PassEnv)
		if p.WSL != nil { // WSL makes its own PATH
			p.PassEnv = slices.DeleteFunc(p.PassEnv, func(name string) bool { return strings.EqualFold(name, "PATH") })
		}
		profiles[name] = p
	}
	if c.DefaultProfile == "" {
		return profiles, sessions.DefaultProfile(profiles), nil
	}
	if _, found := profiles[c.DefaultProfile]; !found {
		return nil, "", fmt.Errorf("defaultProfile: no shell %q is installed; %s", c.DefaultProfile, suggest(c.DefaultProfile, sortedKeys(profiles)))
	}
	return profiles, c.DefaultProfile, nil
}

// ApprovalFor returns the approval that applies to a profile. For an empty or
// unknown name it is the device's.
func (c Config) ApprovalFor(profile string) owner.Mode {
	return cmp.Or(c.Profiles[profile].Approval, c.Approval, owner.Off)
}

// AsksApproval reports whether any effect could wait for the owner.
func (c Config) AsksApproval() bool {
	for _, p := range c.Profiles {
		if p.Approval == owner.Ask {
			return true
		}
	}
	return c.Approval == owner.Ask
}
