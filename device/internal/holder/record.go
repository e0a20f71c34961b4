package holder

import (
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/sessions"
)

// maxCallers bounds the callers that one record remembers. The rest are treated
// as new to the shell.
const maxCallers = 64

// record is the latest shell of a slot, and what each caller was last told of
// it. It outlives the shell and this process, so that a caller whose shell has
// gone is told before anything runs in another. The holder's lock guards it.
//
// Its exported fields are stored in the home. Later releases only add fields.
type record struct {
	Entry
	Cwd string `json:"cwd,omitempty"`
	// Command is the latest one, masked.
	Command  string    `json:"command,omitempty"`
	ActiveAt time.Time `json:"activeAt"`
	// End says how the shell ended, in words that follow its name. It is empty
	// while the shell lives.
	End string `json:"end,omitempty"`
	// Lost means that the shell ended with the process that held it.
	Lost bool `json:"lost,omitempty"`
	// Forgotten means that the session is no longer listed or found.
	Forgotten bool `json:"forgotten,omitempty"`
	// EndTold means that some caller has been told of the end.
	EndTold bool                    `json:"endTold,omitempty"`
	Callers map[CallerID]*knowledge `json:"callers,omitempty"`

	session *sessions.Session // nil once its output is no longer kept
	file    recordFile
}

// knowledge is what one caller was last told of a slot.
type knowledge struct {
	Session string `json:"session"`
	Cwd     string `json:"cwd,omitempty"`
	// Ended means that it knows of that session's end.
	Ended bool `json:"ended,omitempty"`
	// OnPurpose means that it ended the session itself. A run that gives that
	// session as its sessionId then opens no other.
	OnPurpose bool `json:"onPurpose,omitempty"`
	// Default means that it reaches the slot by naming no session and no profile.
	Default bool `json:"default,omitempty"`
	// Former is the id of the session before, which still leads it to this slot.
	Former string `json:"former,omitempty"`
	// Move is the latest that it was told of.
	Move *move `json:"move,omitempty"`

	inputs uint64         // the session's count after the caller's own latest input
	state  sessions.State // as it was last reported
	at     time.Time
	nested nestedKnowledge
	input  *sessions.Operation // its latest
	waits  int                 // its replies about this session that are still to come
}

// The ways in which a shell ends, other than by its own exit.
const (
	endClosed      = "was closed"
	endByOwner     = "was closed by the user"
	endStopped     = "ended when Holdfast stopped"
	endLost        = "was lost when Holdfast was killed or the machine restarted"
	endIdle        = "was closed after a day without use"
	endForCapacity = "was closed while idle, to make room for another shell"
)

// exitCommand is a command that ends a shell, with any code that it likes.
var exitCommand = regexp.MustCompile(`^(exit|logout)( +\d+)?$`)

// bySignal reports whether a shell was killed. Ctrl-D leaves with the last
// command's code, so the signals that commands usually die of do not count.
func bySignal(info sessions.Info) bool {
	const hangUp, abort, bus, kill, segment, terminate = 1, 6, 7, 9, 11, 15
	return runtime.GOOS != "windows" && info.ExitCode != nil && !exitCommand.MatchString(info.Command) &&
		slices.Contains([]int{hangUp, abort, bus, kill, segment, terminate}, *info.ExitCode-128)
}

// update takes in the state of the record's session, and reports whether
// anything changed that is worth storing.
func (r *record) update(info sessions.Info) bool {
	before := [...]string{r.Cwd, r.Command, r.End}
	if info.Cwd != "" && info.Inside == "" {
		r.Cwd = info.Cwd
	}
	r.Command, r.ActiveAt = info.Command, info.ActiveAt
	switch {
	case r.End != "" || info.State != sessions.StateExited:
	case bySignal(info):
		r.End = fmt.Sprintf("was killed by signal %d", *info.ExitCode-128)
	case info.ExitCode != nil:
		r.End = fmt.Sprintf("exited with code %d", *info.ExitCode)
	default:
		r.End = "exited"
	}
	return before != [...]string{r.Cwd, r.Command, r.End}
}

// exitedByItself reports whether the shell ended as it does when told to exit.
func (r *record) exitedByItself() bool { return strings.HasPrefix(r.End, "exited") }

// owesNews reports whether any caller has yet to be told of the shell's end.
func (r *record) owesNews() bool {
	for _, known := range r.Callers {
		if !known.Ended {
			return true
		}
	}
	return false
}

// knows returns a caller's knowledge, which it first moves to the record's session.
func (r *record) knows(caller CallerID) *knowledge {
	known := r.Callers[caller]
	if known == nil || known.Session != r.ID {
		fresh := &knowledge{Session: r.ID, at: time.Now()}
		if known != nil {
			if fresh.Default = known.Default; !known.OnPurpose {
				fresh.Former = known.Session
			}
		}
		known, r.Callers[caller] = fresh, fresh
	}
	if known.at = time.Now(); len(r.Callers) > maxCallers {
		delete(r.Callers, slices.MinFunc(slices.Collect(maps.Keys(r.Callers)), func(a, b CallerID) int { return r.Callers[a].at.Compare(r.Callers[b].at) }))
	}
	return known
}

// tellLocked notes that a caller is being told of the record's shell, in a state
// and a folder.
func (h *Holder) tellLocked(r *record, caller CallerID, state sessions.State, cwd string) *knowledge {
	previous := r.Callers[caller]
	known, ended := r.knows(caller), state == sessions.StateExited
	changed := known != previous || cwd != "" && cwd != known.Cwd || ended && !known.Ended
	if cwd != "" {
		known.Cwd = cwd
	}
	known.state, known.Ended, r.EndTold = state, known.Ended || ended, r.EndTold || ended
	if changed {
		h.store.save(r, true)
	}
	return known
}

// refreshLocked brings a record up to date with its session, whose events may
// still be on their way, and returns the session's state.
func (h *Holder) refreshLocked(r *record) sessions.State {
	if r.session == nil {
		return sessions.StateExited
	}
	info := r.session.Info()
	if r.update(info) {
		h.store.save(r, false)
	}
	if r.End != "" {
		return sessions.StateExited // it may still be closing
	}
	return info.State
}

// endLocked notes why a shell is about to be closed, unless it has ended already.
func (h *Holder) endLocked(r *record, end string) {
	if h.refreshLocked(r); r.End == "" {
		r.End = end
		h.store.save(r, false)
	}
}

// recordOfLocked returns the record of a session that is the latest in its slot.
func (h *Holder) recordOfLocked(id string) *record {
	if r := h.records[h.directory.byID[id].Slot]; r != nil && r.ID == id {
		return r
	}
	return nil
}

// addLocked makes a new session the latest in a slot. An empty slot gives it one
// of its own.
func (h *Holder) addLocked(session *sessions.Session, place Entry) *record {
	info := session.Info()
	if place.Label() == "" {
		place.Slot = NamedSlot(info.ID)
	}
	entry := Entry{ID: info.ID, Slot: place.Slot, Name: place.Name, Owner: place.Owner, Profile: info.Profile, OpenedAt: info.OpenedAt}
	callers := map[CallerID]*knowledge{}
	if old := h.records[entry.Slot]; old != nil {
		h.endLocked(old, endClosed)
		for _, known := range old.Callers {
			known.input = nil // it would keep the old output in memory
		}
		if callers = old.Callers; !old.Forgotten {
			entry.Former = old.ID
		}
		if old.session == nil {
			h.removeLocked(old.ID)
		}
	}
	r := &record{Entry: entry, session: session, Callers: callers}
	r.update(info)
	h.records[entry.Slot], h.kept[entry.ID] = r, r
	h.directory.Add(entry)
	h.publishLocked(Event{Kind: EventAdded, Sessions: []Entry{entry}})
	h.pruneLocked()
	h.armReaperLocked()
	return r
}

// pruneLocked drops the oldest record of an ended shell, if there are too many.
func (h *Holder) pruneLocked() {
	if len(h.records) <= maxRecords {
		return
	}
	var oldest *record
	for _, r := range h.records {
		if r.session == nil && (oldest == nil || r.ActiveAt.Before(oldest.ActiveAt)) {
			oldest = r
		}
	}
	if oldest != nil {
		h.dropLocked(oldest)
	}
}

// releaseLocked notes that the manager no longer has a session. The latest in a
// slot can still be found, by its record.
func (h *Holder) releaseLocked(id string) {
	if r := h.recordOfLocked(id); r != nil {
		h.refreshLocked(r)
		r.session = nil
		for _, known := range r.Callers {
			known.input = nil // it would keep the output in memory
		}
	} else {
		h.removeLocked(id)
	}
	delete(h.kept, id)
}

func (h *Holder) dropLocked(r *record) {
	delete(h.records, r.Slot)
	h.store.remove(r)
	h.removeLocked(r.ID)
}
