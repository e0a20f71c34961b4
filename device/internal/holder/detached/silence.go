package detached

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol"
)

// answerTimeout is how long a holder may take over a request that waits for
// nothing. One that takes longer is suspended or stuck.
const answerTimeout = 10 * time.Second

func isSilence(err error) bool { return errors.Is(err, context.DeadlineExceeded) }

func errSilent(holder control.Process) error {
	return fmt.Errorf("the holder of the shells (process %d) does not answer. It may be suspended: resume it, or end it and its shells with `holdfast stop`", holder.PID)
}

func ownsProcess(ctx context.Context, holder *control.Client, pid int) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	owns, err := control.Call[bool](ctx, holder, callOwns, pid)
	switch {
	case holderLeft(err):
		return false, nil
	case isSilence(err):
		return false, errSilent(holder.Process)
	}
	return owns, err
}

// KillIfSilent kills a holder that does not answer, which ends its shells. While
// it is there, neither it nor its clients can be asked to stop. It returns the
// refusal of a holder that will take no control from this process.
func KillIfSilent(ctx context.Context, holder control.Process) error {
	asking, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := control.Call[bool](asking, holder.Client(0), callOwns, os.Getpid())
	if err != nil && protocol.AsError(err).Code == protocol.Forbidden {
		return err
	}
	if !isSilence(err) || ctx.Err() != nil {
		return ctx.Err()
	}
	if !hasItsPID(ctx, holder) {
		return fmt.Errorf("%s does not answer, and cannot be killed from here. It may be in a container", holder)
	}
	process, err := os.FindProcess(holder.PID)
	if err == nil {
		err = errors.Join(process.Kill(), process.Release())
	}
	if err != nil {
		return fmt.Errorf("%s does not answer, and cannot be killed: %w", holder, err)
	}
	return nil
}
