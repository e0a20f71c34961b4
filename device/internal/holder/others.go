package holder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/sessions"
)

// others returns one line on the caller's sessions that have ended or begun to
// ask since it last heard of them, and notes that it now has.
func (h *Holder) others(caller CallerID) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var news []string
	for _, r := range h.kept {
		known := r.Callers[caller]
		if known == nil || known.Session != r.ID || known.Ended || known.waits > 0 || known.state == sessions.StateIdle && r.End == "" {
			continue
		}
		info := r.session.Info()
		switch state := h.refreshLocked(r); {
		case state == sessions.StateExited:
			h.noteNewsLocked(r, caller, state)
			news = append(news, fmt.Sprintf("%s %s, and a run there opens a new shell in %q", r.describe(), r.End, r.Cwd))
		case state != info.State: // it has just changed again, so the next reply tells
		case state == sessions.StateRunning:
			known.state = state
		case state == known.state:
		case known.nested.inside != "" && r.session.ShellEnd(known.nested.shell) != "":
			known.state = state // the exit code would be that of ssh, say, and not of the caller's command
			news = append(news, r.describe()+" is no longer inside "+known.nested.inside+", as that shell has ended")
		default:
			known.state = state
			news = append(news, r.describe()+" "+describeState(state, info.ExitCode))
		}
	}
	slices.Sort(news)
	return strings.Join(news, "; ")
}

// describeState gives a state in words that follow a session's name.
func describeState(state sessions.State, exitCode *int) string {
	switch {
	case state == sessions.StateRunning:
		return "is running"
	case state == sessions.StateInput:
		return "waits for typing"
	case state == sessions.StateSecret:
		return "waits for a password"
	case exitCode != nil:
		return fmt.Sprintf("finished with exitCode %d", *exitCode)
	}
	return "finished"
}
