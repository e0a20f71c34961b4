package mcpserver

import (
	"time"

	"github.com/holdfast/holdfast/protocol"
)

// Report is what the relay may keep of a tool call. It has no argument, result
// or error message, since any of those can quote a command.
type Report struct {
	// Serial is the same in every report of one call.
	Serial uint64
	Began  time.Time
	Client string
	// Device is empty if the call was routed to none.
	Device string
	Action string

	// The rest is set once the call has been answered.
	Answered bool
	Status   protocol.Status
	Code     protocol.Code
	Replayed bool
	Took     time.Duration
}

func (e *Endpoint) onCall(report Report) {
	if e.config.OnCall != nil {
		defer e.recoverPanic(func() {})
		e.config.OnCall(report)
	}
}

// Routed notes the device that the broker has picked.
func (c *call) Routed(name string) {
	c.device = name
	c.report(false)
}

func (c *call) report(answered bool) {
	report := Report{Serial: c.serial, Began: c.began, Client: c.caller.Client, Device: c.device, Action: c.action, Answered: answered}
	if answered {
		report.Status, report.Replayed, report.Took = c.outcome.Status, c.outcome.Replayed, time.Since(c.began)
	}
	if c.outcome.Error != nil {
		report.Code = c.outcome.Error.Code
	}
	c.onCall(report)
}
