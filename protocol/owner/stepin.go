package owner

import "github.com/holdfast/holdfast/protocol"

// How the owner steps into a session from the relay's pages. The device logs each
// use as the owner's. All but Ctrl-C are refused on a read-only profile, and while
// the machine is paused.
const (
	// ControlInterrupt takes an Interrupt, and presses Ctrl-C.
	ControlInterrupt = "interrupt"
	// StreamKeyboard takes a Keyboard, and writes as StreamWatch does. While it is
	// open, the session has the page's size and takes its Keystrokes. A session has
	// one at most: a new one ends the last.
	StreamKeyboard = "keyboard"
	// ControlType takes Keystrokes.
	ControlType = "keyboard.type"
	// ControlOfferSecret takes a SessionTarget and answers with a SecretOffer, if the
	// device's configuration has remoteSecrets.
	ControlOfferSecret = "secret.offer"
	// ControlSealedSecret takes a SealedSecret, and types it.
	ControlSealedSecret = "secret.sealed"
)

// Interrupt is a Ctrl-C. One that came late could end the next command.
type Interrupt struct {
	SessionTarget
	protocol.Validity
}

// Keyboard takes a session's keyboard.
type Keyboard struct {
	SessionTarget
	// Holder is a random name for the page that takes it.
	Holder string `json:"holder"`
	Cols   int    `json:"cols"`
	Rows   int    `json:"rows"`
}

// Keystrokes come from the page that has the Keyboard. Cols and Rows, if set,
// are its new size.
type Keystrokes struct {
	Keyboard
	Data string `json:"data,omitempty"`
	protocol.Validity
}

// SecretOffer is a session's prompt, and a key for one answer to it.
type SecretOffer struct {
	SessionID string `json:"sessionId"`
	// State is "secret" if the session seems to wait for a password.
	State   string `json:"state"`
	Command string `json:"command"`
	Prompt  string `json:"prompt"`
	// Inside names the nested shell that asks, such as deploy@web1, or is empty.
	Inside string `json:"inside"`
	// Key is an uncompressed P-256 public key, whose private half is only in the
	// device's memory and is dropped at its first use.
	Key []byte `json:"key"`
}

// SecretContext begins the HKDF info of a SealedSecret.
const SecretContext = "holdfast secret 1"

// SealedSecret answers a SecretOffer.
//
// The page makes a P-256 key of its own. From the shared secret it derives an
// AES-256-GCM key with HKDF-SHA-256, no salt, and this info: SecretContext and the
// offer's SessionID, Inside, Command and Prompt, joined by zero bytes. That key is
// used once, so the nonce is zero. The plaintext is the secret in UTF-8, padded with
// zero bytes to a multiple of 256.
type SealedSecret struct {
	SessionTarget
	// OfferKey is the offer's Key, and PageKey the page's public key.
	OfferKey   []byte `json:"offerKey"`
	PageKey    []byte `json:"pageKey"`
	Ciphertext []byte `json:"ciphertext"`
	// Confirmed is needed when the offer's State was not "secret".
	Confirmed bool `json:"confirmed,omitempty"`
	protocol.Validity
}
