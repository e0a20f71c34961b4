package holder

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Slot is a place that one shell after another can fill: a name, or else the id
// of a session that has no name. Requests are ordered by slot.
type Slot string

// NamedSlot returns the slot of a name, which all callers share.
func NamedSlot(name string) Slot { return Slot("name " + name) }

// Entry is what never changes about a session.
type Entry struct {
	ID       string    `json:"id"`
	Slot     Slot      `json:"slot"`
	Name     string    `json:"name,omitempty"`
	Profile  string    `json:"profile"`
	OpenedAt time.Time `json:"openedAt"`
}

// Label is what the owner is shown for the session: its name, or else its id.
func (e Entry) Label() string { return cmp.Or(e.Name, e.ID) }

// Directory finds sessions by the words that callers use for them. The holder
// has one, and the terminal tools keep a copy from its events so that they can
// plan a call without asking. The zero value is empty. It is not safe for
// concurrent use.
type Directory struct {
	byID   map[string]Entry
	latest map[Slot]Entry
}

// Add notes a session. Adding one again does nothing.
func (d *Directory) Add(entry Entry) {
	if d.byID == nil {
		d.byID, d.latest = map[string]Entry{}, map[Slot]Entry{}
	}
	d.byID[entry.ID] = entry
	if !entry.OpenedAt.Before(d.latest[entry.Slot].OpenedAt) {
		d.latest[entry.Slot] = entry
	}
}

// Remove drops a session. Its slot goes back to the one before it, if any.
func (d *Directory) Remove(id string) {
	removed := d.byID[id]
	delete(d.byID, id)
	if d.latest[removed.Slot].ID != id {
		return
	}
	delete(d.latest, removed.Slot)
	for _, entry := range d.byID {
		if entry.Slot == removed.Slot {
			d.Add(entry)
		}
	}
}

// Entries returns every session, oldest first.
func (d *Directory) Entries() []Entry {
	return slices.SortedFunc(maps.Values(d.byID), func(a, b Entry) int { return a.OpenedAt.Compare(b.OpenedAt) })
}

// Find returns the session that an id or a name means. If there is none, the
// entry has no ID, and gives the slot and name that one would have.
func (d *Directory) Find(word string) Entry {
	if entry, ok := d.byID[word]; ok {
		return entry
	}
	return d.inSlot(NamedSlot(word), word)
}

func (d *Directory) inSlot(slot Slot, name string) Entry {
	if entry, ok := d.latest[slot]; ok {
		return entry
	}
	return Entry{Slot: slot, Name: name}
}
