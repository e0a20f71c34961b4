package terminal

import (
	"fmt"
	"strings"

	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// waitFields gives the tools' names for the fields of a sessions.Wait.
var waitFields = map[string]string{"For": "waitFor", "MaxBytes": "maxBytes"}

// advice words a note's next step with the names of the tools that the caller has.
func advice(note sessions.Note, sessionID string, caller protocol.Caller) string {
	input, list := protocol.TerminalInput, protocol.TerminalList
	if caller.Remote {
		input, list = "terminal_submit (action input)", "device_status"
	}
	const second = "or run with another name for a second shell."
	switch note.Next {
	case sessions.StepWait:
		return fmt.Sprintf("terminal_read with cursor %d and waitMs waits for more; ctrl-c through %s stops it.", note.Cursor, input)
	case holder.StepFollowJob:
		return fmt.Sprintf("terminal_read with cursor %d and waitMs follows it.", note.Cursor)
	case sessions.StepPage:
		return fmt.Sprintf("terminal_read with cursor %d pages through it; with grep it searches instead.", note.Cursor)
	case sessions.StepSearchOn:
		return fmt.Sprintf("The same terminal_read with cursor %d gives the next.", note.Cursor)
	case stepReadSince:
		return "terminal_read shows what has happened since."
	case sessions.StepRaiseBudget:
		return "Raise maxBytes to see the rest."
	case sessions.StepAnswer:
		return "Answer with " + input + `, ending data with \n for Enter, or press ctrl-c. With waitMs that waits for the next question.`
	case sessions.StepType:
		return "Type with " + input + "."
	case sessions.StepSecret:
		return "Do not send one: ask them to type `secret " + sessionID + "` in the Holdfast console there, then call terminal_read with waitMs."
	case stepRemoteSecret:
		return "Do not send one: ask them to enter it on this session's page in the Holdfast dashboard, or with `secret " + sessionID +
			"` in the console there. Then call terminal_read with waitMs."
	case sessions.StepRead:
		return "terminal_read looks without typing."
	case sessions.StepList:
		return list + " shows the sessions, and run without sessionId opens one."
	case sessions.StepReopen:
		return "Run without sessionId opens a new shell; give the same name again, if it had one."
	case sessions.StepWaitOrSwitch:
		return "Wait with terminal_read, press ctrl-c with " + input + ", " + second
	case sessions.StepAnswerOrSwitch:
		return "See it with terminal_read, answer it or press ctrl-c with " + input + ", " + second
	}
	return ""
}

// stepRemoteSecret is sessions.StepSecret where the dashboard takes passwords too.
const stepRemoteSecret sessions.Step = "remote-secret"

// offerDashboard changes the advice about a password, if the owner can answer from afar.
func (s *Service) offerDashboard(notes []sessions.Note, caller protocol.Caller) {
	for i, note := range notes {
		if note.Next == sessions.StepSecret && caller.Remote && s.config.RemoteSecrets != nil && s.config.RemoteSecrets() {
			notes[i] = sessions.Note{Fact: "It seems to wait for a password, which the user must type.", Next: stepRemoteSecret}
		}
	}
}

// wordRefusal makes the error that a caller sees.
func wordRefusal(refusal *holder.Refusal, caller protocol.Caller) error {
	message := waitFields[refusal.Field] + " " + refusal.Cause + ". " + advice(sessions.Note{Next: refusal.Next}, "", caller)
	if message = strings.TrimSpace(message); refusal.Others != "" {
		message += "\nothers: " + refusal.Others
	}
	return &protocol.Error{Code: refusal.Code, Message: message}
}
