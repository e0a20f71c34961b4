package holder

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

var errorCodes = []struct {
	kind error
	code protocol.Code
}{
	{sessions.ErrInvalidArgument, protocol.InvalidArgument},
	{sessions.ErrNotAsking, protocol.InvalidArgument},
	{sessions.ErrUnknownProfile, protocol.UnknownProfile},
	{sessions.ErrUnknownSession, protocol.UnknownSession},
	{sessions.ErrSessionExited, protocol.SessionExited},
	{sessions.ErrSessionBusy, protocol.SessionBusy},
	{sessions.ErrCapacity, protocol.Capacity},
	{sessions.ErrElevated, protocol.Forbidden},
	{sessions.ErrShutDown, protocol.NotExecuted},
	{context.Canceled, protocol.NotExecuted},
}

func refuse(code protocol.Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Cause: fmt.Sprintf(format, args...)}
}

// refusalOf gives any error its code and parts. nil stays nil.
func refusalOf(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok || err == nil {
		return refusal
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return refuse(protocol.Internal, "the shell did not start in time, so nothing ran. Try again, or use another profile")
	}
	coded := protocol.AsError(err)
	refusal := &Refusal{Code: coded.Code, Cause: coded.Message}
	for _, known := range errorCodes {
		if errors.Is(err, known.kind) {
			refusal.Code = known.code
			break
		}
	}
	if parts, ok := errors.AsType[*sessions.Refusal](err); ok {
		refusal.Field, refusal.Cause, refusal.Next = parts.Field, parts.Cause.Error(), parts.Next
	}
	refusal.Cause = strings.TrimSuffix(refusal.Cause, ".")
	return refusal
}

// forOwner words an error for the owner, who has no use for advice about tools.
func forOwner(err error) error {
	if refusal := refusalOf(err); refusal != nil {
		return protocol.Errorf(refusal.Code, "%s.", refusal.Cause)
	}
	return nil
}
