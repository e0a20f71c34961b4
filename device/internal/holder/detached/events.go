package detached

import (
	"reflect"
	"slices"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
)

// Subscribe implements holder.Shells. Another snapshot follows whenever a holder
// comes or goes.
func (c *Client) Subscribe(notify func(holder.Event)) (cancel func()) {
	c.watchHome.Do(func() {
		// Another process may start the holder. Without the watch, the next call finds it.
		_ = control.Watch(c.life, c.options.Home, func() {
			if len(control.Holders(c.options.Home)) > 0 {
				c.refresh()
			}
		})
	})
	c.publishing.Lock()
	defer c.publishing.Unlock()
	notify(holder.Event{Kind: holder.EventSnapshot, Sessions: c.directory.Entries()})
	c.subscribers = append(c.subscribers, &notify)
	return func() {
		c.publishing.Lock()
		defer c.publishing.Unlock()
		c.subscribers = slices.DeleteFunc(c.subscribers, func(other *func(holder.Event)) bool { return other == &notify })
	}
}

// publish drops a snapshot that says nothing new, or else a subscriber that
// lists the sessions on every snapshot would cause another.
func (c *Client) publish(event holder.Event) {
	c.publishing.Lock()
	defer c.publishing.Unlock()
	if c.snapshot != nil && reflect.DeepEqual(event, *c.snapshot) {
		return
	}
	if c.snapshot = nil; event.Kind == holder.EventSnapshot {
		c.snapshot = &event
	}
	c.directory.Apply(event)
	for _, notify := range c.subscribers {
		(*notify)(event)
	}
}
