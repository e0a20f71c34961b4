package vault

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
)

// ErrNotPaired reports that a home holds no pairing.
var ErrNotPaired = errors.New("this machine is not paired with a relay; run `holdfast pair URL`")

// A Pairing is a device's identity at its relay. Printing or logging one
// leaves out the token and the proxy.
type Pairing struct {
	URL      string `json:"url"` // as [NormalizeRelayURL] gives it
	DeviceID string `json:"deviceId"`
	Token    string `json:"token"`
	// Proxy is the HTTPS_PROXY that it was paired through, which may hold a password.
	Proxy string `json:"proxy,omitempty"`
}

func (p Pairing) String() string { return fmt.Sprintf("%s at %s", p.DeviceID, p.URL) }

// LogValue implements [slog.LogValuer].
func (p Pairing) LogValue() slog.Value { return slog.StringValue(p.String()) }

func (v Vault) pairing() entry { return v.entry("pairing", "pair again with `holdfast pair URL`") }

// Pairing returns the stored pairing, or [ErrNotPaired].
func (v Vault) Pairing() (Pairing, error) {
	value, err := v.pairing().read()
	if errors.Is(err, ErrNotFound) {
		return Pairing{}, ErrNotPaired
	}
	if err != nil {
		return Pairing{}, err
	}
	var p Pairing
	if json.Unmarshal(value, &p) != nil {
		return Pairing{}, v.pairing().damaged()
	}
	return p, nil
}

// SavePairing stores p in place of any earlier pairing.
func (v Vault) SavePairing(p Pairing) error {
	if p.URL == "" || p.Token == "" {
		return errors.New("a pairing needs the relay's URL and a credential")
	}
	value, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return v.pairing().write(value)
}

// DeletePairing forgets the pairing, if there is one.
func (v Vault) DeletePairing() error { return v.pairing().remove() }
