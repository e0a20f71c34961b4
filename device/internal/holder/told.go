package holder

import (
	"cmp"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// noteStart records the session of an operation, if it is new, and the caller's
// input to it. It reports whether the shell was live, or the request is closing
// it. done is to be called once the operation has been waited for.
func (h *Holder) noteStart(operation *sessions.Operation, place Entry, request Request) (entry Entry, wasLive bool, done func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	session := operation.Session()
	r := h.kept[session.ID()]
	if r == nil {
		if session.ID() == place.ID {
			return place, false, func() {} // it was forgotten meanwhile
		}
		r = h.addLocked(session, place)
		h.tellLocked(r, request.Caller, sessions.StateRunning, "")
	}
	if h.records[r.Slot] == r && request.types() {
		known := h.tellLocked(r, request.Caller, sessions.StateRunning, "")
		if known.inputs, known.input = session.InputCount(), nil; request.Action == protocol.TerminalInput {
			known.input = operation
		}
		if request.byDefault() && !known.Default {
			known.Default = true
			h.store.save(r, true)
		}
	}
	known := cmp.Or(r.Callers[request.Caller], new(knowledge))
	known.waits++
	return r.Entry, r.End == "" || request.Action == protocol.TerminalClose, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		known.waits--
	}
}

// types reports whether the request sends a command or keys to its session.
func (r Request) types() bool {
	return r.Action == protocol.TerminalRun || r.Action == protocol.TerminalInput
}

// latestInput returns a caller's latest input to a session, if it is known.
func (h *Holder) latestInput(id string, caller CallerID) *sessions.Operation {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.recordOfLocked(id); r != nil && r.Callers[caller] != nil {
		return r.Callers[caller].input
	}
	return nil
}

// noteReply notes what a reply tells its caller, and adds what follows from an end.
func (h *Holder) noteReply(reply *Reply, request Request, wasLive bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	view := &reply.View
	r := h.recordOfLocked(view.SessionID)
	if r == nil {
		return
	}
	if view.State != sessions.StateExited {
		if view.Cwd != r.Cwd && view.Inside == "" {
			h.refreshLocked(r) // so that the folder is stored before the caller hears of it
		}
		h.noteNestedEndLocked(r, reply, request.Caller)
		if known := r.Callers[request.Caller]; known != nil && known.Session == r.ID && r.session != nil && !request.leaves() {
			_ = h.checkNestedLocked(r, request) // for the calls that were sent along
		}
		h.noteNewsLocked(r, request.Caller, view.State)
		h.tellPlaceLocked(r, request.Caller, *view)
		return
	}
	h.refreshLocked(r)
	view.Cwd = r.Cwd
	onPurpose := wasLive && (request.Action == protocol.TerminalClose || request.types() && r.exitedByItself())
	if !onPurpose {
		h.noteNewsLocked(r, request.Caller, view.State)
	}
	known := h.tellLocked(r, request.Caller, view.State, view.Cwd)
	if onPurpose {
		known.OnPurpose = true
		h.store.save(r, false)
	}
	if request.Action != protocol.TerminalClose {
		reply.Notes = append(reply.Notes, sessions.Note{Fact: "The shell " + r.End + ". " + r.aftermath(known)})
	}
}

// noteClosing notes why a session is about to be closed.
func (h *Holder) noteClosing(id, end string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.recordOfLocked(id); r != nil {
		h.endLocked(r, end)
	}
}
