package holder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// nestedKnowledge is the nested shell that a caller was last told of. It is not
// stored, since such a shell ends with its session.
type nestedKnowledge struct {
	shell       int // see sessions.View
	inside, cwd string
}

// checkNestedLocked refuses a command that would go to another nested shell than
// the caller was last told of, or to another folder there.
func (h *Holder) checkNestedLocked(r *record, request Request) error {
	info, known := r.session.Info(), r.Callers[request.Caller]
	var refusal *Refusal
	if known == nil || known.Session != r.ID {
		// A profile that is itself another machine has never had a folder here.
		if info.Inside == "" || r.Cwd == "" || request.Action != protocol.TerminalRun {
			return nil
		}
		refusal = refuse(protocol.SessionBusy, "%s has been left in %s, so nothing ran. The next run goes there; another name gives a new shell", r.describe(), where(info))
	} else if end := r.session.ShellEnd(known.nested.shell); end != "" {
		refusal = refuse(protocol.SessionExited, "nothing ran in %s. %s", r.describe(), strings.TrimSuffix(end, "."))
	} else {
		moved := info.Inside != "" && info.State == sessions.StateIdle && known.nested.cwd != "" && info.Cwd != known.nested.cwd && !isAbsolute(request.Args.Cwd)
		if known.inputs == r.session.InputCount() || !moved && (info.Shell == known.nested.shell || info.Inside == known.nested.inside) {
			return nil
		}
		refusal = refuse(protocol.SessionBusy, "another caller or the user has moved %s to %s, so nothing ran. "+
			"The next run goes there; another name gives a shell that is not shared", r.describe(), where(info))
	}
	h.tellPlaceLocked(r, request.Caller, sessions.View{State: info.State, Cwd: info.Cwd, Inside: info.Inside, Shell: info.Shell})
	return h.moveLocked(r, request.Caller, r.Slot, refusal)
}

func where(info sessions.Info) string {
	shell := "the session's own shell"
	if info.Inside != "" {
		shell = "a shell inside " + info.Inside
	}
	if info.Cwd == "" {
		return shell
	}
	return fmt.Sprintf("%s, in %q", shell, info.Cwd)
}

// tellPlaceLocked notes that a caller is being told where a live session is. Only
// a folder on this machine is stored, since a new shell would start in it.
func (h *Holder) tellPlaceLocked(r *record, caller CallerID, view sessions.View) {
	local := view.Cwd
	if view.Inside != "" {
		local = r.Cwd
	}
	h.tellLocked(r, caller, view.State, local).nested = nestedKnowledge{view.Shell, view.Inside, view.Cwd}
}

// noteNestedEndLocked makes a reply tell of the end of the nested shell that its
// caller knew, which the library tells only to whoever looks first.
func (h *Holder) noteNestedEndLocked(r *record, reply *Reply, caller CallerID) {
	known := r.Callers[caller]
	if known == nil || known.Session != r.ID || known.nested.shell == reply.View.Shell || r.session == nil {
		return
	}
	if end := (sessions.Note{Fact: r.session.ShellEnd(known.nested.shell)}); end.Fact != "" && !slices.Contains(reply.Notes, end) {
		reply.Notes = append(reply.Notes, end)
	}
}

// knownShell returns the nested shell that a caller was last told of.
func (r *record) knownShell(caller CallerID) int {
	if known := r.Callers[caller]; known != nil && known.Session == r.ID {
		return known.nested.shell
	}
	return 0
}
