package sessions

import (
	"slices"
	"sync"
)

// bus hands events to subscribers, each on a goroutine of its own. Its lock is
// taken last.
type bus[E any] struct {
	mu          sync.Mutex
	subscribers []*subscriber[E]
	shutDown    bool
}

// subscriber's goroutine waits for the next event, since a new one would have to
// grow its stack again. After a shutdown it runs only while there are events.
type subscriber[E any] struct {
	notify   func(E)
	limit    int // of the backlog, or 0 for none
	delivery sync.WaitGroup
	// Under the bus's lock.
	backlog    []E
	changed    sync.Cond
	delivering bool
	removed    bool
}

func (b *bus[E]) subscribe(notify func(E), limit int) *subscriber[E] {
	sub := &subscriber[E]{notify: notify, limit: limit, changed: sync.Cond{L: &b.mu}}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.subscribers = append(b.subscribers, sub)
	return sub
}

// cancel removes a subscriber, and drops the events that wait for it.
func (b *bus[E]) cancel(sub *subscriber[E]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sub.backlog = nil
	b.removeLocked(sub)
}

// finish removes a subscriber, and returns when it has had every earlier event.
func (b *bus[E]) finish(sub *subscriber[E]) {
	b.mu.Lock()
	b.removeLocked(sub)
	b.mu.Unlock()
	sub.delivery.Wait()
}

func (b *bus[E]) removeLocked(sub *subscriber[E]) {
	b.subscribers = slices.DeleteFunc(b.subscribers, func(other *subscriber[E]) bool { return other == sub })
	sub.removed = true
	sub.changed.Signal()
}

// shutdown lets the goroutines end. Later events are still delivered.
func (b *bus[E]) shutdown() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shutDown = true
	for _, sub := range b.subscribers {
		sub.changed.Signal()
	}
}

// publish makes an event for each subscriber, so that they share no memory.
func (b *bus[E]) publish(event func() E) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, sub := range b.subscribers {
		if sub.limit > 0 && len(sub.backlog) == sub.limit {
			sub.backlog = sub.backlog[1:]
		}
		sub.backlog = append(sub.backlog, event())
		sub.changed.Signal()
		if !sub.delivering {
			sub.delivering = true
			sub.delivery.Go(func() { b.deliver(sub) })
		}
	}
}

func (b *bus[E]) deliver(sub *subscriber[E]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(sub.backlog) > 0 || !sub.removed && !b.shutDown {
		if len(sub.backlog) == 0 {
			sub.backlog = nil
			sub.changed.Wait()
			continue
		}
		event := sub.backlog[0]
		sub.backlog = sub.backlog[1:]
		b.mu.Unlock()
		sub.notify(event)
		b.mu.Lock()
	}
	sub.backlog, sub.delivering = nil, false
}
