package broker

import (
	"context"
	"errors"

	"github.com/holdfast/holdfast/protocol/owner"
)

// ErrRevoked is the cause of a context from WhileGranted whose grant has ended.
var ErrRevoked = errors.New("the client's access was revoked")

// SetLiveGrants sets the source of the grants that have access, which devices are
// sent. It is called under the broker's lock, and must not use the broker.
func (b *Broker) SetLiveGrants(live func() []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.oversight.liveGrants = live
}

// GrantEnded ends a client's calls that are under way, and tells the devices to
// drop its waiting requests and its period.
func (b *Broker) GrantEnded(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for cancel, grant := range b.oversight.calls {
		if grant == id {
			(*cancel)(ErrRevoked)
		}
	}
	b.broadcastLocked(event(owner.EventRevoked, owner.Revocation{Grant: id}))
	for _, d := range b.byKey {
		b.tellLocked(d, func(gate *gateMirror) { gate.RevocationUnheard = true })
	}
}

// WhileGranted returns a context that ends with ErrRevoked if a grant ends before
// done is called.
func (b *Broker) WhileGranted(ctx context.Context, grant string) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.oversight.calls == nil {
		b.oversight.calls = map[*context.CancelCauseFunc]string{}
	}
	b.oversight.calls[&cancel] = grant
	return ctx, func() {
		cancel(nil)
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.oversight.calls, &cancel)
	}
}

// ClientsChanged wakes those who wait for Changes, when only a client has changed.
func (b *Broker) ClientsChanged() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changedLocked(nil)
}
