package detached

import (
	"context"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/owner"
)

// Timeouts say how soon a holder exits.
type Timeouts struct {
	// Unattended applies while no client is attached.
	Unattended time.Duration
	// Empty applies once it has no session, not even the output of a closed one.
	Empty time.Duration
	// Outdated applies after an upgrade, once no shell is alive. It leaves time
	// to read their last output.
	Outdated time.Duration
}

var usualTimeouts = Timeouts{Unattended: UnattendedLimit, Empty: 3 * time.Second, Outdated: time.Minute}

// detachTimeout is how long a retiring holder waits for a client that is suspended.
const detachTimeout = 5 * time.Second

// heldLock keeps the garbage collector from closing the lock's file.
var heldLock *flock.Flock //nolint:unused // Being reachable is its purpose.

// touchLocked notes activity, after which the holder's lifetime needs another look.
func (s *server) touchLocked() {
	s.activeAt = time.Now()
	s.wake()
}

func (s *server) wake() {
	select {
	case s.review <- struct{}{}:
	default:
	}
}

// awaitLastUse returns when ctx ends or the holder has no more use.
func (s *server) awaitLastUse(ctx context.Context) {
	defer s.shells.Subscribe(func(event holder.Event) {
		if event.Kind == holder.EventRemoved {
			s.wake()
		}
	})()
	for {
		wait := s.timeToLive(ctx)
		if wait <= 0 {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-s.review:
		case <-time.After(wait):
		}
	}
}

// timeToLive returns how long to wait before asking again, or 0 to exit. It
// retires the holder when it is time.
func (s *server) timeToLive(ctx context.Context) time.Duration {
	s.mu.Lock()
	activeAt, busy := s.activeAt, len(s.starts) > 0
	s.mu.Unlock()
	live, empty := hasLiveShell(ctx, s.shells), s.shells.Empty()
	if live || s.wasLive {
		s.liveAt = time.Now() // the last shell may have ended only now
	}
	s.wasLive = live

	s.mu.Lock()
	defer s.mu.Unlock()
	quiet := time.Since(s.activeAt)
	switch {
	case s.retiring && len(s.clients) == 0:
		return 0
	case s.retiring:
		return detachTimeout - quiet
	case len(s.clients) == 0 && !empty:
		return s.timeouts.Unattended - quiet
	case busy || s.activeAt != activeAt: // a start may have opened a shell since the look
		return s.timeouts.Empty
	case empty && quiet < s.timeouts.Empty:
		return s.timeouts.Empty - quiet
	case empty, s.outdated && min(quiet, time.Since(s.liveAt)) >= s.timeouts.Outdated && !live:
		s.retireLocked()
		return detachTimeout
	}
	return s.timeouts.Outdated
}

func hasLiveShell(ctx context.Context, shells *holder.Holder) bool {
	listing, _ := shells.List(ctx, "") // a Holder's never fails
	return slices.ContainsFunc(listing.Sessions, func(session owner.Session) bool { return session.State != holder.StateExited })
}

func (s *server) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retiring = true
}

func (s *server) retireLocked() {
	s.retiring = true
	s.touchLocked()
	for _, client := range s.clients {
		client.push(notice{Retiring: true})
	}
}
