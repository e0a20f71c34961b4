// Package devicetest gives the end-to-end tests in deploy the few internal parts
// of the device that they run in their own process. It is not a stable API.
package devicetest

import (
	"context"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/device/internal/front/uplink"
)

// Call is [action.Call].
type Call = action.Call

// Handler is [action.Handler].
type Handler = action.Handler

// Plan is [action.Plan].
type Plan = action.Plan

// Stream is [action.Stream].
type Stream = action.Stream

// Wait is [action.Wait].
type Wait = action.Wait

// ExecutorConfig is [executor.Config].
type ExecutorConfig = executor.Config

// UplinkConfig is [uplink.Config].
type UplinkConfig = uplink.Config

// Relay is [uplink.Relay].
type Relay = uplink.Relay

// Feed is [control.Feed].
type Feed = control.Feed

// Event is [control.Event].
type Event = control.Event

// AuditEntry is one line of the audit log.
type AuditEntry = audit.Entry

// Kinds of feed event and of audit entry.
const (
	KindLink   = control.KindLink
	EventStart = audit.EventStart
)

// Functions of the internal packages.
var (
	Finished      = action.Finished
	NewExecutor   = executor.New
	NewUplink     = uplink.New
	ListProcesses = control.List
	AuditFolder   = audit.Folder
)

// Typed makes a Handler that first decodes the arguments into A.
func Typed[A any](plan func(Call, A) (Plan, error)) Handler { return action.Typed(plan) }

// Control sends one request to a running process, as the console does.
func Control[R, A any](ctx context.Context, process *control.Client, name string, args A) (R, error) {
	return control.Call[R](ctx, process, name, args)
}

// OpenAudit returns the audit log of a home.
func OpenAudit(home string) *audit.Log { return audit.Open(home) }
