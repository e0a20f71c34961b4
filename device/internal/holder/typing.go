package holder

import (
	"context"
	"strings"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol"
)

// ControlType types a Typing. It checks no policy, so it is never offered to the relay itself.
const ControlType = "type"

// Typing is keystrokes of the owner's that came through a relay.
type Typing struct {
	SessionID string `json:"sessionId"`
	Data      string `json:"data"`
}

func (h *Holder) typeFromAfar(_ context.Context, typing Typing) (control.None, error) {
	session, err := h.find(typing.SessionID)
	if err != nil {
		return control.None{}, err
	}
	const giveUp = "\x03\x04\r" // Ctrl-C, Ctrl-D and Enter
	if strings.Trim(typing.Data, giveUp) != "" && session.TakesSecret() {
		return control.None{}, protocol.Errorf(protocol.Forbidden, "the session waits for a password, which the relay could read if it were typed here. Nothing was typed.")
	}
	if typing.Data != "\x03" {
		h.origins.ownerTypes(session.ID(), "dashboard")
	}
	return control.None{}, forOwner(session.Type([]byte(typing.Data)))
}

// OwnerClient stands in the audit log where a client's name would, for what the owner did.
const OwnerClient = "owner"
