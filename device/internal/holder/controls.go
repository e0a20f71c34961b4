package holder

import "github.com/holdfast/holdfast/protocol/owner"

// Target names a session by id or name.
type Target owner.SessionTarget

// The controls and streams that only local control serves. Package owner has
// those that the relay may call too.
const (
	// ControlAskSecret takes a Target and answers with a Question.
	ControlAskSecret = "secret.ask"
	// ControlSendSecret types a Secret.
	ControlSendSecret = "secret.send"
	// DuplexAttach takes an Attachment, writes as StreamWatch does, and reads
	// Frames of keystrokes and new sizes.
	DuplexAttach = "attach"
)

// The states of a session.
const (
	StateIdle    = "idle"
	StateRunning = "running"
	StateInput   = "input"
	StateSecret  = "secret"
	StateExited  = "exited"
)

// Question is what a session seems to be asking at one moment.
type Question struct {
	State   string `json:"state"`
	Command string `json:"command"`
	Prompt  string `json:"prompt"`
	// Inside names the nested shell that asks, if any.
	Inside string `json:"inside,omitempty"`
	// Token stands for this moment. A Secret is typed only if nothing has
	// changed since.
	Token string `json:"token"`
}

// Secret answers a Question.
type Secret struct {
	Token string `json:"token"`
	Value []byte `json:"value"`
	// Confirmed is needed when the question's state was not secret.
	Confirmed bool `json:"confirmed,omitempty"`
}

// Attachment names a session, and the size that it has while attached.
type Attachment struct {
	SessionID string `json:"sessionId"`
	Cols      int    `json:"cols"`
	Rows      int    `json:"rows"`
}
