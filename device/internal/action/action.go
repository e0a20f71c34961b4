// Package action is the interface between the executor and the capabilities.
//
// A [Handler] turns a call into a [Plan] without doing anything. The executor
// then decides whether and when the plan starts, so that ordering, approval and
// audit are the same for every action and for local and remote callers.
package action

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// Call is one operation as its handler receives it.
type Call struct {
	protocol.Operation
	// Received is when the call reached the device.
	Received time.Time
	// Deadline is when a wait should end for the caller to be answered in time.
	// Work that cannot be left running, such as a transfer, may go past it.
	Deadline time.Time
	// ApprovedVersion is set when a call is planned again after approval. It is
	// the Version of the target that the owner decided on.
	ApprovedVersion string
	// Lanes tells what is waiting to start. It may be nil.
	Lanes Lanes
}

// Lanes are the executor's queues.
type Lanes interface {
	// Last returns the profile of the last plan in a lane, if it has any.
	Last(lane string) (profile string, found bool)
	// Started returns a channel that is closed once the plans now in a lane have started.
	Started(lane string) <-chan struct{}
}

// Ahead returns the profile of the plan that would start just before this call's
// in a lane, if any plan there has yet to finish starting.
func (c Call) Ahead(lane string) (profile string, found bool) {
	if c.Lanes == nil {
		return "", false
	}
	return c.Lanes.Last(lane)
}

// Handler checks a call and plans it. It has no effect and does not block:
// calls are planned one at a time, in admission order.
type Handler func(Call) (Plan, error)

// Plan is a checked call that has not started.
type Plan struct {
	// Lane orders starts: plans that share one start one at a time, in admission
	// order. A plan with no lane starts at once.
	Lane string
	// Session and Profile name the terminal concerned, if any.
	Session, Profile string
	// Summary is the exact text that the owner is shown.
	Summary string
	// Console, if set, replaces Summary in the console, for a call that may carry
	// a password. An Inspection can allow more.
	Console string
	// Text, if set, replaces Summary in a request for approval. Facts are the call's
	// other fields that change its effect, which are shown apart from it.
	Text  string
	Facts []owner.Fact
	// Audit is the text that may be logged: a command or a path, never typed
	// input or a file's contents. If it is empty, an effect's Inspection gives it.
	Audit string
	// Entered is the folder that a command enters first. It is logged apart from Audit.
	Entered string
	// Urgent marks a way to stop something, such as Ctrl-C. It is never held for
	// approval or refused under load.
	Urgent bool
	// Inspect, if set, looks at the target as it is now. It is called when the
	// owner may have to be asked, while they are, and for a missing Audit.
	Inspect func() Inspection
	// Prepare, if set, does whatever is slow and harmless before Start, such as
	// starting a server. The gate has its last word after it, so Stop covers it.
	Prepare func(context.Context) error
	// Start begins the effect. An error means that nothing happened.
	Start func(context.Context) (Wait, error)
}

// Inspection is the target of a plan at one moment.
type Inspection struct {
	// Version changes whenever the plan would mean something else, as after
	// other input. A plan that was held for approval runs only if it has not.
	Version string
	// Audit is the text that may be logged if the plan starts now.
	Audit string
	// Summary and Console, if set, replace the plan's if it starts now.
	Summary, Console string
	// Facts describe the target to an owner who is asked about the plan.
	Facts []owner.Fact
	// Err, if set, is the error that Start would give now. The owner is not asked
	// about such a plan, unless one ahead of it in the lane may change that.
	Err error
	// Unanswered says that the target could not be looked at in time. Only a plan
	// whose Start checks the call's ApprovedVersion itself may set it.
	Unanswered bool
}

// Wait collects the result of a started plan. It holds no lane. An error means
// that the effect was cut short, and may come with a result; but see [NotStarted].
type Wait func(context.Context) (*protocol.Result, error)

// NotStarted is the error of a Wait that finds that nothing happened after all.
type NotStarted struct{ Err error }

func (e NotStarted) Error() string { return e.Err.Error() }
func (e NotStarted) Unwrap() error { return e.Err }

// Finished is the Wait of a plan whose Start did all the work.
func Finished(result *protocol.Result, err error) Wait {
	return func(context.Context) (*protocol.Result, error) { return result, err }
}

// Query plans a read that needs no lane.
func Query(summary string, read Wait) Plan {
	return Plan{Summary: summary, Start: func(context.Context) (Wait, error) { return read, nil }}
}

// Typed makes a Handler that first decodes the arguments strictly into A.
func Typed[A any](plan func(Call, A) (Plan, error)) Handler {
	return func(call Call) (Plan, error) {
		var args A
		decoder := json.NewDecoder(bytes.NewReader(call.Args))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&args); err != nil {
			return Plan{}, protocol.Errorf(protocol.InvalidArgument, "%s: %s. Check the call against the tool's schema.", call.Action, inJSONTerms(err))
		}
		return plan(call, args)
	}
}

// inJSONTerms words a decoding error for a caller, who knows no Go types.
func inJSONTerms(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return strings.TrimPrefix(err.Error(), "json: ")
	}
	want := "a whole number"
	switch mismatch.Type.Kind() {
	case reflect.Struct, reflect.Map:
		want = "an object"
	case reflect.Slice:
		want = "an array"
	case reflect.String:
		want = "a string"
	case reflect.Bool:
		want = "true or false"
	default:
	}
	return fmt.Sprintf("%s has a JSON %s where it needs %s", mismatch.Field, mismatch.Value, want)
}

// Control serves one request of the owner's, from the console or the
// dashboard. No MCP caller can reach one.
type Control func(ctx context.Context, args json.RawMessage) (json.RawMessage, error)

// Stream writes bulk or live data until it is complete or ctx ends. It has a
// connection of its own, so a slow reader delays nothing else.
type Stream func(ctx context.Context, args json.RawMessage, out io.Writer) error
