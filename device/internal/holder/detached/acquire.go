package detached

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
)

const (
	// attachTimeout bounds the wait for a holder that is starting, exiting or suspended.
	attachTimeout = 30 * time.Second
	// reattachPause is the time between attempts to get back to a holder.
	reattachPause = time.Second
)

var errClosed = protocol.Errorf(protocol.NotExecuted, "the device is stopping, so nothing was done.")

func (c *Client) beginChange(ctx context.Context) error {
	select {
	case c.changing <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) endChange() { <-c.changing }

// acquire returns the shells, for use until release is called. If the home has no
// holder, it starts one when a shell may be opened. Otherwise it makes a Holder
// that has only the home's files.
func (c *Client) acquire(ctx context.Context, mayOpen bool) (shells backend, release func(), err error) {
	if shells, release = c.reachable(); shells != nil {
		return shells, release, nil
	}
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	for err = c.beginChange(ctx); err == nil; err = c.beginChange(ctx) {
		shells, release, err = c.tryAcquire(ctx, mayOpen)
		if _, temporary := shells.(temporaryHolder); !temporary {
			c.endChange()
		}
		if shells != nil || err != nil && ctx.Err() == nil {
			return shells, release, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(lockPause):
		}
		if err = ctx.Err(); err != nil {
			break
		}
	}
	return nil, nil, protocol.Errorf(protocol.NotExecuted, "the process that holds the shells does not answer (%v), so nothing was done. "+
		"The user can see it with `holdfast status`.", err)
}

// reachable returns the shells if this Client already has them.
func (c *Client) reachable() (shells backend, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.current != nil:
		c.current.users.Add(1)
		return c.current, c.current.users.Done
	case c.local != nil:
		return c.local, func() {}
	}
	return nil, nil
}

// temporaryHolder serves one request from the home's files. It keeps the home's
// lock and the Client's token until it is released.
type temporaryHolder struct{ *holder.Holder }

// tryAcquire returns neither shells nor an error if it should be called again.
func (c *Client) tryAcquire(ctx context.Context, mayOpen bool) (backend, func(), error) {
	if shells, release := c.reachable(); shells != nil {
		return shells, release, nil
	}
	if c.life.Err() != nil {
		return nil, nil, errClosed
	}
	lock, err := homeLock(c.options.Home)
	free := false
	if err == nil {
		free, err = lock.TryLock()
	}
	switch {
	case err != nil:
		return nil, nil, c.holdLocally(ctx, err)
	case !free:
	case mayOpen:
		_ = lock.Close() // the holder takes it
		if err := c.spawn(ctx); err != nil && ctx.Err() == nil {
			return nil, nil, c.holdLocally(ctx, err)
		}
	default:
		shells, closeShells, err := c.openLocally(ctx)
		if err != nil {
			return nil, nil, errors.Join(err, lock.Close())
		}
		return temporaryHolder{shells}, func() {
			_, _ = closeShells(context.Background()), lock.Close() // it has no shells
			c.endChange()
		}, nil
	}
	if err := c.attach(ctx); err != nil {
		return nil, nil, err
	}
	shells, release := c.reachable()
	return shells, release, nil
}

func (c *Client) openLocally(ctx context.Context) (*holder.Holder, func(context.Context) error, error) {
	shells, closeShells, err := c.options.Open()
	if err != nil {
		return nil, nil, err
	}
	if err := shells.Configure(ctx, c.config); err != nil {
		return nil, nil, errors.Join(err, closeShells(ctx))
	}
	shells.Subscribe(c.publish)
	return shells, closeShells, nil
}

// holdLocally keeps shells in this process from now on. A full disk, say, must
// not stop a remote user from getting a shell with which to free some space.
func (c *Client) holdLocally(ctx context.Context, cause error) error {
	shells, closeShells, err := c.openLocally(ctx)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.local, c.closeLocal = shells, closeShells
	c.mu.Unlock()
	c.warn("shells will end with this process, because the holder could not be started: %v", cause)
	return nil
}

func (c *Client) warn(format string, args ...any) {
	c.publish(holder.Event{Kind: holder.EventWarning, Text: fmt.Sprintf(format, args...)})
}

// attach makes a holder the current one, if there is one that takes clients.
func (c *Client) attach(ctx context.Context) error {
	for _, process := range control.Holders(c.options.Home) {
		current, snapshot, err := attach(ctx, process, c.options.Device)
		if err == nil && c.config.Sessions.Profiles != nil { // or Configure is still to come
			if err = current.Configure(ctx, c.config); err != nil {
				current.close()
			}
		}
		if holderLeft(err) {
			continue
		}
		if err != nil {
			return err
		}
		reap(process.PID)
		c.publish(snapshot)
		c.mu.Lock()
		c.current, c.lastID = current, current.id
		c.mu.Unlock()
		c.watching.Go(func() { c.follow(current) })
		return nil
	}
	return nil
}

// follow passes on a holder's events until it leaves.
func (c *Client) follow(current *connection) {
	var n notice
	for ; current.notices.Decode(&n) == nil && !n.Retiring; n = (notice{}) {
		c.publish(n.Event)
	}
	c.drop(current)
	// If the holder is still there, it ends its shells unless a client comes back.
	for !c.refresh() {
		select {
		case <-c.life.Done():
			return
		case <-time.After(reattachPause):
		}
	}
	c.mu.Lock()
	gone := c.current == nil || c.current.client.Address != current.client.Address
	c.mu.Unlock()
	if gone && !n.Retiring && c.life.Err() == nil {
		c.warn("the shells have ended, because their holder (process %d) was killed or told to stop", current.client.PID)
	}
}

// refresh brings the subscriber up to date after a holder has come or gone, and
// reports whether it could.
func (c *Client) refresh() bool {
	_, release, err := c.acquire(c.life, false)
	if err == nil {
		release()
	}
	return err == nil
}

// dropIfLeft reports whether an error says that the holder has left, and if so
// makes the next request look for another.
func (c *Client) dropIfLeft(shells backend, err error) bool {
	current, attached := shells.(*connection)
	if !attached || !holderLeft(err) {
		return false
	}
	c.drop(current)
	return true
}

func (c *Client) drop(current *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == current {
		c.current = nil
		c.watching.Go(func() {
			current.users.Wait()
			current.close()
		})
	}
}
