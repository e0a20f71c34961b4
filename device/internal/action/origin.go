package action

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// Origin says who is behind an effect, and why it was allowed. A command can
// outlast the call that began it, so its Origin travels with it.
type Origin struct {
	OperationID uuid.UUID `json:"operationId,omitzero"`
	Client      string    `json:"client,omitempty"`
	Grant       string    `json:"grant,omitempty"`
	Remote      bool      `json:"remote,omitempty"`
	Session     string    `json:"session,omitempty"` // as the call's own lines name it
	Decision    string    `json:"decision,omitempty"`
	Via         string    `json:"via,omitempty"`
}

type originKey struct{}

// WithOrigin returns the context in which a plan starts.
func WithOrigin(ctx context.Context, origin Origin) context.Context {
	return context.WithValue(ctx, originKey{}, origin)
}

// OriginOf returns the Origin of the plan that is starting in ctx.
func OriginOf(ctx context.Context) Origin {
	origin, _ := ctx.Value(originKey{}).(Origin)
	return origin
}

// Command is the start or the end of a command in a shell.
type Command struct {
	// Origin is the operation that began the command if Direct is set, and
	// otherwise whoever last typed into the session.
	Origin
	Direct bool
	// Typed means that the shell read it from the terminal, and not from a run.
	Typed bool
	// Unreported means that it was typed into a shell with no hook, so its
	// outcome is not known.
	Unreported         bool
	SessionID, Profile string
	// Number counts the session's commands, and Cursor is where this one's output begins.
	Number int
	Cursor int64
	// Text is not yet masked.
	Text, Cwd, Inside string
	// Entered and Job are the cwd and the job that a run gave.
	Entered, Job string
	// StartedAt is zero if the shell never took the command, and EndedAt until it ends.
	StartedAt, EndedAt time.Time
	// ExitCode is nil unless the shell reported one.
	ExitCode *int
}
