package broker

import (
	"cmp"
	"slices"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
)

const (
	// largestBacklog bounds the requests that wait to cross one device's link.
	largestBacklog = 32 << 20
	// smallRequest is the size up to which a request has three times that limit,
	// so that large ones never shut out Ctrl-C. Those that share a commit are
	// checked together, and can take the backlog to twice the limit.
	smallRequest = 4 << 10
)

// checkRoom refuses a request for which a link's queue has no room.
func (l *deviceConn) checkRoom(operation protocol.Operation) error {
	limit, size := largestBacklog, len(operation.Args)
	if size <= smallRequest {
		limit *= 3
	}
	if backlog := l.wire.Backlog(); backlog+size > limit {
		return protocol.Errorf(protocol.Capacity, "%d MiB of earlier requests are still on their way to %s, so this call did nothing. "+
			"Repeat it when they have finished.", backlog>>20, l.name)
	}
	return nil
}

// lanesLocked returns the lanes that keep an operation behind the earlier ones that the
// device would start first: those for the same session, or else for the same
// capability. It may overtake any other large request on the link.
func (l *deviceConn) lanesLocked(capability protocol.Capability, session string) []link.Lane {
	names := l.sessionNames
	if capability != protocol.Terminals || names == nil {
		return []link.Lane{link.Lane("capability " + capability)}
	}
	session = cmp.Or(names[session], session)
	if session != "" && !slices.Contains(l.device.record.Profiles, session) {
		return []link.Lane{link.Lane("session " + session)}
	}
	// It is for a default shell, which may be any session that has no name.
	lanes := []link.Lane{"default session"}
	for id, name := range names {
		if name == "" {
			lanes = append(lanes, link.Lane("session "+id))
		}
	}
	return lanes
}
