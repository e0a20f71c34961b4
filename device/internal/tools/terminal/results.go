package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/device/internal/visible"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// viewData is the structured form of a view.
type viewData struct {
	sessions.View
	Interrupted bool `json:"interrupted,omitempty"`
}

func viewResult(reply holder.Reply, call action.Call) (*protocol.Result, error) {
	view := reply.View
	view.Hint = hint(reply.Notes, view.SessionID, call.Caller)
	// A receipt may be read long after its snapshot was taken.
	if call.Caller.Remote && call.Action != protocol.TerminalRead && !finished(view) && !strings.Contains(view.Hint, protocol.TerminalRead) {
		view.Hint = strings.TrimSpace(view.Hint + " terminal_read shows what has happened since.")
	}
	result, err := protocol.NewResult(viewData{view, reply.Interrupted}, viewText(view))
	if err == nil {
		result.Brief = brief(view, call.Action)
	}
	return result, err
}

func finished(view sessions.View) bool {
	return view.State == sessions.StateIdle || view.State == sessions.StateExited
}

// viewText puts the facts before the output, which then cannot pass for them.
func viewText(view sessions.View) string {
	var text strings.Builder
	fmt.Fprintf(&text, "session %s: %s, cursor %d", view.SessionID, describe(string(view.State), view.ExitCode, view.Cwd), view.Cursor)
	if view.Omitted != nil {
		fmt.Fprintf(&text, ", omitted %d to %d", view.Omitted.From, view.Omitted.To)
	}
	if view.More {
		text.WriteString(", more")
	}
	for _, part := range [][2]string{{"hint: ", view.Hint}, {"output:\n", view.Output}, {"screen:\n", view.Screen}} {
		if part[1] != "" {
			text.WriteString("\n" + part[0] + part[1])
		}
	}
	return text.String()
}

func describe(state string, exitCode *int, cwd string) string {
	if exitCode != nil {
		state += fmt.Sprintf(", exitCode %d", *exitCode)
	}
	if cwd != "" {
		state += ", cwd " + visible.Line(cwd)
	}
	return state
}

// brief is the outcome as the owner is shown it.
func brief(view sessions.View, name string) string {
	switch {
	case name == protocol.TerminalClose && view.State == sessions.StateExited:
		return "closed"
	case name == protocol.TerminalOpen:
		return "session " + view.SessionID + ", " + string(view.State)
	case view.State == sessions.StateInput:
		return "waits for typing"
	case view.State == sessions.StateSecret:
		return "waits for a password"
	case view.State == sessions.StateIdle && view.ExitCode != nil && name != protocol.TerminalResize:
		return fmt.Sprintf("exit %d", *view.ExitCode)
	}
	return string(view.State)
}

func listResult(listing owner.Listing) (*protocol.Result, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "profiles: %s (default %s)", cmp.Or(strings.Join(listing.Profiles, ", "), "none"), cmp.Or(listing.DefaultProfile, "none"))
	if len(listing.Sessions) == 0 {
		text.WriteString("\nno sessions")
	}
	for _, session := range listing.Sessions {
		text.WriteString("\nsession " + session.ID)
		if session.Name != "" {
			fmt.Fprintf(&text, " %q", session.Name)
		}
		if session.OfOtherCaller {
			text.WriteString(" of another conversation")
		}
		if session.Lost {
			session.State = "lost in a restart"
		}
		fmt.Fprintf(&text, " (%s): %s, cursor %d, opened %s, active %s", session.Profile, describe(session.State, session.ExitCode, session.Cwd),
			session.Cursor, session.OpenedAt.Format(time.RFC3339), session.ActiveAt.Format(time.RFC3339))
		if session.Command != "" {
			fmt.Fprintf(&text, ", command %q", session.Command)
		}
	}
	if listing.Unlisted > 0 {
		fmt.Fprintf(&text, "\nand %d more idle shells of other conversations", listing.Unlisted)
	}
	for _, job := range listing.Jobs {
		fmt.Fprintf(&text, "\n%s: %s, started %s", job.ID, describe(job.State, job.ExitCode, ""), job.StartedAt.Format(time.RFC3339))
	}
	return protocol.NewResult(listing, text.String())
}

func forgottenResult(id string) (*protocol.Result, error) {
	return protocol.NewResult(struct {
		owner.SessionTarget
		Forgotten bool `json:"forgotten"`
	}{owner.SessionTarget{SessionID: id}, true}, "session "+id+": forgotten")
}
