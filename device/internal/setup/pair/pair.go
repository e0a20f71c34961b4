// Package pair provides "holdfast pair", which gives this machine its
// credential for a relay, and explains why a relay cannot be reached.
package pair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/proxy"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/visible"
)

// Command is "holdfast pair". It needs a context bound.
type Command struct {
	URL        string `arg:"" help:"The relay's address."`
	Name       string `xor:"source" help:"The name to propose for this machine, in place of its host name."`
	TokenStdin bool   `xor:"source" help:"Show no code: read a credential made by 'holdfast relay add-device' from stdin."`
	Replace    bool   `help:"Give up the pairing that this machine has, without asking."`
}

// Help is the long description that kong shows.
func (Command) Help() string {
	return "It shows a code for the relay's owner to type in a browser. If this machine is paired with that relay already, it only says so.\n\n" +
		"Example:\n\n  holdfast pair https://relay.example.com --name laptop"
}

// Run pairs this machine. What was stored before stays until the new
// credential has arrived.
func (cmd Command) Run(ctx context.Context) error {
	url, err := vault.NormalizeRelayURL(cmd.URL)
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // without one, the suggestion is "device"
	name := cmp.Or(cmd.Name, protocol.SuggestDeviceName(host))
	if err := protocol.CheckDeviceName(name); err != nil {
		return fmt.Errorf("--name: %w", err)
	}
	home, err := config.Home()
	if err != nil {
		return err
	}
	slot := openSlot(home)
	if done, err := cmd.keepExisting(ctx, url, slot); done || err != nil {
		return cancelled(ctx, err)
	}

	var paired vault.Pairing
	if cmd.TokenStdin {
		paired, err = byCredential(ctx, url, slot.save)
	} else {
		paired, err = byCode(ctx, url, name, slot.save)
	}
	if err != nil {
		return cancelled(ctx, err)
	}
	report(paired, slot.held)
	return nil
}

// keepExisting reports whether the stored pairing is already the one wanted,
// and fails if it is another that may not be replaced.
func (cmd Command) keepExisting(ctx context.Context, url string, s slot) (bool, error) {
	switch {
	case cmd.Replace, errors.Is(s.err, vault.ErrNotPaired):
		return false, nil
	case s.err != nil:
		return false, cmd.askToReplace(ctx, fmt.Sprintf("this machine has a pairing that cannot be used (%v)", s.err))
	case s.held.URL != url:
		return false, cmd.askToReplace(ctx, fmt.Sprintf("this machine is paired with %s, and can have only one relay", s.held.URL))
	case cmd.TokenStdin:
		return false, nil
	}
	welcome, err := Verify(ctx, url, s.held.Token)
	if errors.Is(err, ErrUnknownCredential) {
		fmt.Fprintln(os.Stderr, "The relay no longer knows this machine, so it has to be paired again.")
		return false, nil
	}
	if err != nil {
		return false, err
	}
	fmt.Printf("This machine is already paired with %s as %s.\n", url, visible.Line(welcome.DeviceID))
	if s.held.Proxy != proxy.ToKeep(url) {
		if err := s.save(s.held); err != nil {
			return false, err
		}
		fmt.Fprintln(os.Stderr, "The pairing now has this terminal's proxy setting. A device that is running takes it when you restart it.")
	}
	if cmd.Name != "" && cmd.Name != welcome.DeviceID {
		fmt.Fprintln(os.Stderr, "Its name was not changed. Rename it in the relay's dashboard.")
	}
	return true, nil
}

// askToReplace asks where it can, since a launcher's user cannot add a flag.
func (cmd Command) askToReplace(ctx context.Context, situation string) error {
	if !cmd.TokenStdin && confirm(ctx, fmt.Sprintf("Before pairing: %s.\nReplace that pairing? [y/N] ", situation)) {
		return nil
	}
	return fmt.Errorf("%s. Nothing was changed. Add --replace to give that pairing up, or set %s to another folder to have both", situation, config.HomeVariable)
}

func byCredential(ctx context.Context, url string, save func(vault.Pairing) error) (vault.Pairing, error) {
	credential, err := readCredential(ctx)
	if err != nil {
		return vault.Pairing{}, err
	}
	welcome, err := Verify(ctx, url, credential)
	if errors.Is(err, ErrUnknownCredential) {
		err = fmt.Errorf("%w. Make one with `holdfast relay add-device NAME` on %s", ErrUnknownCredential, url)
	}
	if err != nil {
		return vault.Pairing{}, fmt.Errorf("%w. Nothing was stored", err)
	}
	paired := vault.Pairing{URL: url, DeviceID: welcome.DeviceID, Token: credential}
	return paired, save(paired)
}

func report(paired, former vault.Pairing) {
	fmt.Printf("Paired with %s as %s.\n", paired.URL, visible.Line(paired.DeviceID))
	if former.Token != "" && (former.URL != paired.URL || former.DeviceID != paired.DeviceID) {
		fmt.Fprintf(os.Stderr, "It was %s. If that relay still lists it, remove it there. A device that is running keeps the old pairing until you restart it.\n",
			visible.Line(former.String()))
	}
	if os.Getenv("HOLDFAST_TEMPORARY") == "" { // a launcher starts it
		fmt.Fprintln(os.Stderr, "Start it with `holdfast device`, or with `holdfast restart` if it is running.")
	}
}

func cancelled(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return errors.New("pairing was cancelled")
	}
	return err
}

// A slot is a home's place for a pairing, and what it held at the start.
type slot struct {
	vault vault.Vault
	held  vault.Pairing
	err   error
}

func openSlot(home string) slot {
	s := slot{vault: vault.Open(home)}
	s.held, s.err = s.vault.Pairing()
	return s
}

// save refuses to overwrite a pairing that was made while this one waited.
func (s slot) save(paired vault.Pairing) error {
	if now, _ := s.vault.Pairing(); now != s.held {
		return errors.New("another command changed this machine's pairing meanwhile, and that was kept. Run this one again")
	}
	paired.Proxy = proxy.ToKeep(paired.URL)
	return s.vault.SavePairing(paired)
}
