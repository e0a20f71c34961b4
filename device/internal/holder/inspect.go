package holder

import (
	"context"
	"fmt"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// Inspect implements Shells.
func (h *Holder) Inspect(_ context.Context, request Request) (Inspection, error) {
	return h.inspect(request), nil
}

func (h *Holder) inspect(request Request) Inspection {
	entry, session := h.target(request)
	if session == nil {
		inspection := Inspection{Version: "none", Cwd: h.nextFolder(entry, request)}
		if _, isJob := h.jobNamed(request); !isJob && entry.ID == "" && request.Args.SessionID != "" {
			inspection.Refusal = unknownSession(request.Word())
		}
		return inspection
	}
	info := session.Info()
	state := info.State
	inspection := Inspection{Version: fmt.Sprint(session.ID(), " ", session.InputCount(), " ", state == sessions.StateExited, " ", info.Inside), Cwd: info.Cwd}
	inspection.Inside, inspection.Remote = info.Inside, info.Remote
	if state == sessions.StateExited {
		inspection.Cwd = h.nextFolder(entry, request)
	} else if state != sessions.StateIdle {
		inspection.Running = info.Command
	}
	if request.Action == protocol.TerminalInput {
		// An answer whose program has ended would be run by the shell.
		inspection.Version += fmt.Sprint(" ", state == sessions.StateIdle)
		inspection.State = state
		inspection.Command = session.CommandText(request.Args.input())
	}
	return inspection
}

// nextFolder returns where a run would open a shell in place of one that has
// ended, or "" for the profile's starting folder.
func (h *Holder) nextFolder(entry Entry, request Request) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.records[entry.Slot]; r != nil && r.Callers[request.Caller] != nil && request.Action == protocol.TerminalRun {
		return r.Callers[request.Caller].Cwd
	}
	return ""
}
