package relay

import (
	"fmt"
	"os"

	"github.com/holdfast/holdfast/relay/internal/admin"
)

// ClaimLink returns a link that enrols the owner's first passkey, or "" if the
// relay has an owner or takes a local token. It must never be logged.
func (r *Relay) ClaimLink() (string, error) {
	if !r.Unclaimed() {
		return "", nil
	}
	return r.oauth.ClaimLink()
}

// Unclaimed reports whether nobody can sign in until a claim link is used.
func (r *Relay) Unclaimed() bool { return r.oauth != nil && r.oauth.Unclaimed() }

// claimCommand is "holdfast relay claim".
type claimCommand struct{}

// Help is the long description that kong shows.
func (claimCommand) Help() string {
	return "Whoever opens the link adds a passkey as the owner. Use it for a new relay, or when you have lost your passkey."
}

func (claimCommand) Run(defaultData DefaultData) error {
	response, err := administer(defaultData, admin.Request{Verb: admin.Claim})
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Open this link to add a passkey as the relay's owner. It works once, for 15 minutes.")
	_, err = fmt.Println(response.Link)
	return err
}

// ownerCommand is "holdfast relay owner".
type ownerCommand struct {
	Way string `arg:"" enum:"passkey,github" help:"passkey or github."`
}

// Help is the long description that kong shows.
func (ownerCommand) Help() string {
	return "Every client and browser is signed out, and every passkey is removed. Devices stay paired.\n\nExample:\n\n  holdfast relay owner passkey"
}

func (cmd ownerCommand) Run(defaultData DefaultData) error {
	verb, way, next := admin.UseGitHub, "GitHub", ""
	if cmd.Way == "passkey" {
		verb, way, next = admin.UsePasskeys, "passkeys", " Next, run `holdfast relay claim`."
	}
	response, err := administer(defaultData, admin.Request{Verb: verb})
	switch {
	case err != nil:
		return err
	case response.Changed:
		fmt.Printf("The owner now signs in with %s, and each client must sign in again.%s\n", way, next)
	default:
		fmt.Printf("The owner already signs in with %s.\n", way)
	}
	return nil
}
