package approval

import (
	"slices"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// Hear takes an event from the relay, and ignores those that are not the gate's.
func (g *Gate) Hear(event link.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch event.Name {
	case owner.EventAccess:
		if access, err := control.Decode[owner.Access](event.Data); err == nil {
			g.applyAccessLocked(access)
		}
	case owner.EventRevoked:
		if r, err := control.Decode[owner.Revocation](event.Data); err == nil {
			if !r.All {
				g.revoked[r.Grant] = true
			}
			g.dropClientsLocked(func(grant string) bool { return r.All || grant == r.Grant })
		}
	}
}

func (g *Gate) applyAccessLocked(access owner.Access) {
	g.setStoppedLocked(access.Stopped)
	for _, grant := range access.EndPeriods {
		g.endPeriodLocked(owner.Revocation{Grant: grant}, ViaRelay)
	}
	if access.Grants != nil {
		g.dropClientsLocked(func(grant string) bool { return !slices.Contains(access.Grants, grant) })
	}
}

// dropClientsLocked ends everything of the clients that have lost their OAuth grants.
func (g *Gate) dropClientsLocked(revoked func(grant string) bool) {
	g.cancelLocked(func(t *Ticket) bool { return revoked(t.grant) }, cancellation("the client's access was revoked"))
	g.endPeriodsLocked(func(p owner.Period) bool { return revoked(p.Grant) }, ViaRelay)
}
