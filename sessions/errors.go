package sessions

import (
	"errors"
	"fmt"
)

// The kinds of refusal, for [errors.Is]. Each means that nothing was typed or
// done, and comes with a message that says what to do next.
var (
	ErrInvalidArgument = errors.New("invalid argument")
	ErrUnknownProfile  = errors.New("unknown profile")
	ErrUnknownSession  = errors.New("unknown session")
	ErrSessionExited   = errors.New("session exited")
	ErrSessionBusy     = errors.New("session busy")
	ErrCapacity        = errors.New("at capacity")
	// ErrNotAsking means that a secret was not typed, because the command that
	// asked for it no longer does.
	ErrNotAsking = errors.New("nothing is asking")
	// ErrShutDown means that the manager has been shut down.
	ErrShutDown = errors.New("the session manager has been shut down")
)

// Refusal is an error in parts, for a program that offers sessions under names
// of its own and so must word the advice itself. Find it with [errors.As].
type Refusal struct {
	// Kind is one of the errors above.
	Kind error
	// Field, if set, names the field of [Wait] that is wrong. Cause then
	// continues a sentence that begins with that name.
	Field string
	// Cause says what is wrong, without naming anything in this package.
	Cause error
	// Next is what the caller can do about it. It may be empty.
	Next Step
}

// Error words the refusal for a user of this package.
func (r *Refusal) Error() string {
	message := r.Cause.Error()
	if r.Field != "" {
		message = "Wait." + r.Field + " " + message
	}
	if r.Next != "" {
		message += ". " + r.Next.advice(0)
	}
	return message
}

// Unwrap returns the kind and the cause.
func (r *Refusal) Unwrap() []error { return []error{r.Kind, r.Cause} }

// refuse makes a refusal whose cause already says what to do, if anything.
func refuse(kind error, format string, args ...any) error {
	return refuseWith("", kind, format, args...)
}

// refuseWith makes a refusal whose next step is another action.
func refuseWith(next Step, kind error, format string, args ...any) error {
	return &Refusal{Kind: kind, Cause: fmt.Errorf(format, args...), Next: next}
}

// refuseField makes a refusal of one field of a Wait.
func refuseField(field, format string, args ...any) error {
	return &Refusal{Kind: ErrInvalidArgument, Field: field, Cause: fmt.Errorf(format, args...)}
}
