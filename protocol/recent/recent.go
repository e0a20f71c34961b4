// Package recent keeps the latest items of a series for readers that follow it
// at their own pace, so that adding an item never waits for a reader.
package recent

import "sync"

// Log numbers its items from 0. The zero value is empty and ready to use, and a
// Log is safe for concurrent use.
type Log[T any] struct {
	mu      sync.Mutex
	items   []T // item n is at n % len(items)
	count   int
	changed chan struct{} // closed by Add; nil while nobody waits
}

// Add appends an item and returns its number. The log keeps the latest keep
// items; give the same keep each time.
func (l *Log[T]) Add(item T, keep int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count < keep {
		l.items = append(l.items, item)
	} else {
		l.items[l.count%keep] = item
	}
	l.count++
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
	return l.count - 1
}

// Since returns the items from number first on that are still kept, the number
// of the next item, and a channel that is closed when that is added.
func (l *Log[T]) Since(first int) (items []T, next int, added <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for n := max(first, l.count-len(l.items)); n < l.count; n++ {
		items = append(items, l.items[n%len(l.items)])
	}
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return items, l.count, l.changed
}
