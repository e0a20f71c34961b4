package sessions

// EventKind says what happened to a session.
type EventKind string

// The kinds of event.
const (
	EventOpened    EventKind = "opened"
	EventState     EventKind = "state" // its state changed, other than to exited
	EventExited    EventKind = "exited"
	EventForgotten EventKind = "forgotten"
)

// Event is a change to a session.
type Event struct {
	Kind    EventKind
	Session Info
}

// maxBacklog bounds the events that wait for one subscriber.
const maxBacklog = 4096

// Subscribe calls notify with each event, in order, until cancel is called. It
// runs on a goroutine of its own and may call the manager. A subscriber that
// falls thousands of events behind loses the oldest.
func (m *Manager) Subscribe(notify func(Event)) (cancel func()) {
	sub := m.events.subscribe(notify, maxBacklog)
	return func() { m.events.cancel(sub) }
}

func (m *Manager) publish(kind EventKind, info func() Info) {
	m.events.publish(func() Event { return Event{kind, info()} })
}
