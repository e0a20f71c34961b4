package holder

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

// Slot is a place that one shell after another can fill: a name, a caller's own
// shell of a profile, or else the id of a session that was opened without a name.
// Requests are ordered by slot.
type Slot string

// NamedSlot returns the slot of a name, which all callers share.
func NamedSlot(name string) Slot { return Slot("name " + name) }

// OwnSlot returns the slot in which a caller's runs go when they name no session.
func OwnSlot(caller CallerID, profile string) Slot {
	return Slot("own " + string(caller) + " " + profile)
}

// Entry is what never changes about a session.
type Entry struct {
	ID   string `json:"id"`
	Slot Slot   `json:"slot"`
	Name string `json:"name,omitempty"`
	// Owner is set for a caller's own shell. Its Name is then its profile's, and
	// finds it only for that caller.
	Owner    CallerID  `json:"owner,omitempty"`
	Profile  string    `json:"profile"`
	OpenedAt time.Time `json:"openedAt"`
	// Former is the id of the session that filled the slot before.
	Former string `json:"former,omitempty"`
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

// Has reports whether a session has been added, and not removed since.
func (d *Directory) Has(id string) bool {
	_, found := d.byID[id]
	return found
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

// Target returns the session that a request means. If there is none, the entry
// has no ID, and gives the slot and name that one would have. profile is the one
// for a run that names none.
func (d *Directory) Target(caller CallerID, action string, args Args, profile string) Entry {
	word := cmp.Or(args.SessionID, args.Name)
	switch {
	case action == protocol.TerminalOpen:
		return d.inSlot(Entry{Slot: NamedSlot(word), Name: word})
	case action == protocol.TerminalRun && word == "":
		return d.inSlot(Own(caller, cmp.Or(args.Profile, profile)))
	}
	return d.Find(caller, word)
}

// Own returns the entry of a caller's own shell that has yet to be opened.
func Own(caller CallerID, profile string) Entry {
	return Entry{Slot: OwnSlot(caller, profile), Name: profile, Owner: caller}
}

// Find takes a word as an id, then as the profile of the caller's own shell, then
// as a name, and last as the id of a session that another has replaced.
func (d *Directory) Find(caller CallerID, word string) Entry {
	if entry, ok := d.byID[word]; ok {
		return entry
	}
	for _, slot := range []Slot{OwnSlot(caller, word), NamedSlot(word)} {
		if entry, ok := d.latest[slot]; ok {
			return entry
		}
	}
	for _, entry := range d.latest {
		if entry.Former == word && word != "" {
			return entry
		}
	}
	return Entry{Slot: NamedSlot(word), Name: word}
}

// inSlot returns the latest session in the slot of place, or else place.
func (d *Directory) inSlot(place Entry) Entry {
	if entry, ok := d.latest[place.Slot]; ok {
		return entry
	}
	return place
}

// Apply makes the change that an event describes, if any.
func (d *Directory) Apply(event Event) {
	if event.Kind == EventSnapshot {
		*d = Directory{}
	}
	for _, entry := range event.Sessions {
		switch event.Kind {
		case EventSnapshot, EventAdded:
			d.Add(entry)
		case EventRemoved:
			d.Remove(entry.ID)
		default:
		}
	}
}
