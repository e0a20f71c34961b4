package detached

import (
	"context"
	"errors"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
)

// Fate is what becomes of the shells when a Client closes.
type Fate int

// The fates.
const (
	// Keep leaves them for the next client.
	Keep Fate = iota
	// EndUnlessShared ends them unless another device is attached.
	EndUnlessShared
	// End ends them.
	End
)

// Close detaches, once the requests under way have their answers. If the shells
// end, it returns when they and the holder are gone. A second Close can end
// shells that the first one kept.
func (c *Client) Close(ctx context.Context, fate Fate) (err error) {
	c.stop()
	if err := c.beginChange(ctx); err != nil {
		return err
	}
	c.mu.Lock()
	current, closeLocal := c.current, c.closeLocal
	request := endRequest{Client: c.lastID, UnlessShared: fate == EndUnlessShared}
	c.current, c.closeLocal = nil, nil
	c.mu.Unlock()
	c.endChange()
	if closeLocal != nil {
		return closeLocal(ctx)
	}
	if current != nil {
		if fate != Keep {
			err = endHolder(ctx, c.options.Home, current.client, request)
		}
		current.users.Wait()
		current.close()
	} else if fate != Keep { // it was between attachments
		err = endHolders(ctx, c.options.Home, request)
	}
	c.watching.Wait()
	return err
}

// EndShells ends the shells of a home's holder, if it has one, and waits until it has exited.
func EndShells(ctx context.Context, home string, fate Fate) error {
	return endHolders(ctx, home, endRequest{UnlessShared: fate == EndUnlessShared})
}

func endHolders(ctx context.Context, home string, request endRequest) (err error) {
	for _, process := range control.Holders(home) {
		err = errors.Join(err, endHolder(ctx, home, process.Client(0), request))
	}
	return err
}

func endHolder(ctx context.Context, home string, client *control.Client, request endRequest) error {
	ended, err := control.Call[bool](ctx, client, callEnd, request)
	if holderLeft(err) {
		return nil
	}
	if !ended && err == nil {
		return nil
	}
	// The lock is free once the process is gone, unless another has taken it.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if lock, lockErr := homeLock(home); lockErr == nil {
		_, _ = lock.TryLockContext(ctx, lockPause)
		_ = lock.Close()
	}
	return err
}
