package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/sessions"
)

// viewData is the structured form of a view.
type viewData struct {
	sessions.View
	Name        string `json:"name,omitempty"`
	Interrupted bool   `json:"interrupted,omitempty"`
	Others      string `json:"others,omitempty"`
}

func viewResult(reply holder.Reply, call action.Call, sent holder.Args, isNew func(sessions.Step) bool) (*protocol.Result, error) {
	data := viewData{reply.View, reply.Name, reply.Interrupted, reply.Others}
	if call.Caller.Remote && call.Action != protocol.TerminalRead && data.State == sessions.StateInput {
		reply.Notes = append(reply.Notes, sessions.Note{Next: stepReadSince})
	}
	data.Hint = hint(reply.Notes, data.View, call.Caller, isNew)
	result, err := protocol.NewResult(data, viewText(data, sent))
	if err == nil {
		if result.Brief = brief(data.View, call.Action, sent); data.Inside != "" {
			result.Brief += ", inside " + data.Inside
		}
	}
	return result, err
}

// viewText puts the facts before the output, which then cannot pass for them. It
// leaves out the id and the folder if the caller has just sent them.
func viewText(view viewData, sent holder.Args) string {
	var text strings.Builder
	text.WriteString("session")
	if view.SessionID != sent.SessionID {
		text.WriteString(" " + view.SessionID)
	}
	if view.Name != "" {
		fmt.Fprintf(&text, " %q", view.Name)
	}
	if view.Cwd == sent.Cwd {
		view.Cwd = ""
	}
	fmt.Fprintf(&text, ": %s, cursor %d", describe(string(view.State), view.ExitCode, view.Inside, view.Cwd), view.Cursor)
	if view.Matches != nil {
		fmt.Fprintf(&text, ", matches %d", *view.Matches)
	}
	if view.Omitted != nil {
		fmt.Fprintf(&text, ", omitted %d to %d", view.Omitted.From, view.Omitted.To)
	}
	if view.More {
		text.WriteString(", more")
	}
	if strings.Contains(view.Output, view.Match) || strings.Contains(view.Screen, view.Match) {
		view.Match = ""
	}
	for _, part := range [][2]string{
		{"hint: ", view.Hint}, {"others: ", view.Others}, {"match: ", visible.Line(view.Match)}, {"output:\n", view.Output}, {"screen:\n", view.Screen},
	} {
		if part[1] != "" {
			text.WriteString("\n" + part[0] + part[1])
		}
	}
	return text.String()
}

func describe(state string, exitCode *int, inside, cwd string) string {
	if exitCode != nil {
		state += fmt.Sprintf(", exitCode %d", *exitCode)
	}
	if inside != "" {
		state += ", inside " + visible.Line(inside)
	}
	if cwd != "" {
		state += ", cwd " + visible.Line(cwd)
	}
	return state
}

// brief is the outcome as the owner is shown it.
func brief(view sessions.View, name string, sent holder.Args) string {
	// The view's exit code is then an earlier command's, and would make this text seem to have run.
	entersNothing := name == protocol.TerminalInput && !strings.ContainsFunc(sent.Data, isControlKey) &&
		!slices.ContainsFunc(sent.Keys, func(key string) bool { return !strings.EqualFold(key, "tab") })
	switch {
	case name == protocol.TerminalClose && view.State == sessions.StateExited:
		return "closed"
	case name == protocol.TerminalOpen:
		return "session " + view.SessionID + ", " + string(view.State)
	case view.State == sessions.StateInput:
		return "waits for typing"
	case view.State == sessions.StateSecret:
		return "waits for a password"
	case view.State == sessions.StateIdle && view.ExitCode != nil && name != protocol.TerminalResize && !entersNothing:
		return fmt.Sprintf("exit %d", *view.ExitCode)
	}
	return string(view.State)
}

func isControlKey(r rune) bool { return r < ' ' && r != '\t' }

func listResult(listing owner.Listing) (*protocol.Result, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "profiles: %s (default %s)", cmp.Or(strings.Join(listing.Profiles, ", "), "none"), cmp.Or(listing.DefaultProfile, "none"))
	fmt.Fprintf(&text, "\nuser %s, home %s", visible.Line(listing.User), visible.Line(listing.Home))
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
			session.State = "lost when Holdfast stopped"
		}
		fmt.Fprintf(&text, " (%s): %s, cursor %d, active %s", session.Profile, describe(session.State, session.ExitCode, session.Inside, session.Cwd),
			session.Cursor, session.ActiveAt.Format(time.RFC3339))
		if session.Command != "" {
			fmt.Fprintf(&text, ", command %q", session.Command)
		}
		if session.LastLine != "" {
			fmt.Fprintf(&text, ", last line %q", session.LastLine)
		}
	}
	if listing.Unlisted > 0 {
		fmt.Fprintf(&text, "\nand %d more idle shells of other conversations", listing.Unlisted)
	}
	for _, job := range listing.Jobs {
		fmt.Fprintf(&text, "\n%s: %s, started %s", job.ID, describe(job.State, job.ExitCode, "", ""), job.StartedAt.Format(time.RFC3339))
	}
	return protocol.NewResult(listing, text.String())
}

func forgottenResult(reply holder.Reply) (*protocol.Result, error) {
	text := "session " + reply.View.SessionID + ": forgotten"
	if reply.Others != "" {
		text += "\nothers: " + reply.Others
	}
	return protocol.NewResult(struct {
		SessionID string `json:"sessionId"`
		Forgotten bool   `json:"forgotten"`
		Others    string `json:"others,omitempty"`
	}{reply.View.SessionID, true, reply.Others}, text)
}
