package rig

import (
	"net"
	"strings"
	"testing"
)

// NoGitHub are the variables that take a relay's GitHub settings away.
var NoGitHub = []string{"HOLDFAST_OWNER=", "HOLDFAST_GITHUB_CLIENT_ID=", "HOLDFAST_GITHUB_CLIENT_SECRET="}

// StartUnclaimedRelay starts a relay that has no GitHub settings. Its address is
// on localhost, since a passkey cannot be for an IP address.
func StartUnclaimedRelay(t testing.TB) *Relay {
	t.Helper()
	r := NewRelay(t)
	_, port, _ := net.SplitHostPort(r.Listen)
	r.URL, r.Env = "http://localhost:"+port, NoGitHub
	r.Start()
	return r
}

// ClaimLink returns a new link that adds a passkey.
func (r *Relay) ClaimLink() string {
	r.t.Helper()
	return strings.TrimSpace(Succeed(r.t, r.Command("claim")))
}
