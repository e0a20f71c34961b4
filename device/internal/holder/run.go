package holder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// destination is where a run goes: a live session, or else a new one.
type destination struct {
	Entry
	session *sessions.Session
	shell   int // the nested shell that the caller expects
	// cwd is where the slot's last shell was, if the caller knew that shell.
	cwd string
}

// run starts a command where its caller expects it to run, or refuses once and
// says where the next would.
func (h *Holder) run(ctx context.Context, request Request) (*sessions.Operation, Entry, error) {
	args := request.Args
	h.mu.Lock()
	to, err := h.destinationLocked(request)
	h.mu.Unlock()
	if err != nil {
		return nil, to.Entry, err
	}
	if to.session != nil || args.SessionID != "" {
		if err := request.checkProfile(to.Profile); err != nil {
			return nil, to.Entry, err
		}
	}
	if to.session != nil {
		operation, err := to.session.StartRunFrom(to.shell, args.Cwd, args.Command, args.wait())
		return operation, to.Entry, h.tellIfEnded(err, to.ID, request)
	}

	options := sessions.RunOptions{Profile: request.Expect.Profile, OpenOptions: args.openOptions(), Unnamed: to.Name == "" || to.Owner != ""}
	if options.Name = to.Name; to.cwd != "" && !isAbsolute(args.Cwd) {
		if options.Cwd = to.cwd; args.Cwd != "" {
			options.Cwd += "/" + args.Cwd
		}
	}
	operation, err := h.withRoom(ctx, func() (*sessions.Operation, error) {
		return h.manager.StartRun(ctx, args.Command, options, args.wait())
	})
	if errors.Is(err, sessions.ErrNoFolder) && args.Cwd == "" && to.cwd != "" {
		err = h.tellFolderGone(to, request.Caller)
	}
	return operation, to.Entry, err
}

// isAbsolute reports whether a cwd means the same from any folder, on any system.
func isAbsolute(cwd string) bool {
	return cwd != "" && (strings.ContainsAny(cwd[:1], `/\~`) || strings.Index(cwd, ":") == 1)
}

func (h *Holder) destinationLocked(request Request) (destination, error) {
	target := h.directory.Target(request.Caller, request.Action, request.Args, request.Expect.Profile)
	if err := h.checkMoveLocked(request, target.Slot); err != nil {
		return destination{}, err
	}
	r, given := h.records[target.Slot], request.Args.SessionID
	switch err := h.checkDefaultLocked(target, request); {
	case err != nil:
		return destination{}, err
	case given != "" && target.ID == "":
		return destination{}, unknownSession(given)
	case given != "" && r == nil:
		return destination{}, errEnded(target.ID)
	case r == nil:
		return destination{Entry: target}, nil
	}
	state, known := h.refreshLocked(r), r.Callers[request.Caller]
	if word := request.Word(); word != r.ID && (word == target.ID || word == r.Former) && !known.follows(word) {
		return destination{}, errEnded(word)
	}
	if r.End == "" {
		return destination{Entry: r.Entry, session: r.session, shell: r.knownShell(request.Caller)}, h.checkLiveLocked(r, state, request)
	}
	switch {
	case known == nil:
		// A caller that never saw the shell may still have heard of it, from the user.
		surprising := !r.EndTold && !isAbsolute(request.Args.Cwd) ||
			request.Args.Profile == "" && request.Expect.Profile != h.config.Sessions.DefaultProfile
		if given == "" && !surprising {
			return destination{Entry: r.Entry}, nil
		}
	case known.Session == r.ID && known.OnPurpose && given != "":
		return destination{}, errEnded(r.ID)
	case known.Session == r.ID && known.Ended:
		return destination{Entry: r.Entry, cwd: known.Cwd}, nil
	}
	return destination{}, h.tellEndLocked(r, request)
}

// follows reports whether the id of an earlier session leads the caller to the slot's latest.
func (k *knowledge) follows(id string) bool {
	return k != nil && (k.Former == id || k.Session == id && !k.OnPurpose)
}

func unknownSession(word string) *Refusal {
	return &Refusal{Code: protocol.UnknownSession, Cause: fmt.Sprintf("there is no session %.64q", word), Next: sessions.StepList}
}

// errEnded refuses a session that has ended, and that no other will replace for this request.
func errEnded(id string) error {
	cause := fmt.Errorf("session %s has ended, so nothing was typed; any output that it left can still be read", id)
	return &sessions.Refusal{Kind: sessions.ErrSessionExited, Cause: cause, Next: sessions.StepReopen}
}

// checkDefaultLocked refuses a run that names no shell, if the default profile is
// no longer the one that such runs of this caller went to.
func (h *Holder) checkDefaultLocked(target Entry, request Request) error {
	if r := h.records[target.Slot]; !request.byDefault() || r != nil && r.Callers[request.Caller] != nil && r.Callers[request.Caller].Default {
		return nil
	}
	for _, r := range h.records {
		if known := r.Callers[request.Caller]; known != nil && known.Default {
			known.Default = false
			h.store.save(r, true)
			return h.moveLocked(r, request.Caller, target.Slot, refuse(protocol.SessionExited, "the default profile has changed from %s to %s, so nothing ran. "+
				"The next run that gives no profile goes to a %[2]s shell, with its own folder and variables; profile %[1]s goes on in %[3]q", r.Profile, target.Name, r.Cwd))
		}
	}
	return nil
}

// checkLiveLocked refuses a run in a live shell that is not the one, or not in
// the folder, that the caller was last told of. Callers can share a shell.
func (h *Holder) checkLiveLocked(r *record, state sessions.State, request Request) error {
	if err := h.checkNestedLocked(r, request); err != nil || r.Callers[request.Caller] == nil {
		return err
	}
	return h.checkPlaceLocked(r, state, request)
}

// checkPlaceLocked is the part of checkLiveLocked that is about the session's own
// shell, for a caller that knows the slot.
func (h *Holder) checkPlaceLocked(r *record, state sessions.State, request Request) error {
	known := r.Callers[request.Caller]
	moved := known.Cwd != r.Cwd && !isAbsolute(request.Args.Cwd)
	var refusal *Refusal
	switch {
	case known.Session != r.ID && request.Word() != r.ID && (!known.Ended || moved):
		refusal = refuse(protocol.SessionExited, "session %s has ended, with its variables and background jobs, so nothing ran. "+
			"Another caller has since opened %s: a %s shell in %q. The next run goes there", known.Session, r.describe(), r.Profile, r.Cwd)
	case known.Session == r.ID && moved && known.Cwd != "" && state == sessions.StateIdle && known.inputs != r.session.InputCount():
		refusal = refuse(protocol.SessionBusy, "another caller or the user has moved %s from %q to %q, so nothing ran. "+
			"The next run goes there unless it gives cwd; another name gives a shell that is not shared", r.describe(), known.Cwd, r.Cwd)
	default:
		return nil
	}
	h.tellLocked(r, request.Caller, state, r.Cwd)
	return h.moveLocked(r, request.Caller, r.Slot, refusal)
}

// tellEndLocked returns the refusal that tells a caller of its shell's end.
func (h *Holder) tellEndLocked(r *record, request Request) *Refusal {
	known := h.tellLocked(r, request.Caller, sessions.StateExited, r.Cwd)
	return h.moveLocked(r, request.Caller, r.Slot,
		refuse(protocol.SessionExited, "%s %s, so nothing ran. %s", r.describe(), r.End, strings.TrimSuffix(r.aftermath(known), ".")))
}

// tellIfEnded turns the library's refusal of an ended session into one that tells the caller.
func (h *Holder) tellIfEnded(err error, id string, request Request) error {
	if !errors.Is(err, sessions.ErrSessionExited) {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.recordOfLocked(id)
	if r == nil {
		return err
	}
	if h.refreshLocked(r) != sessions.StateExited {
		return cmp.Or(h.checkNestedLocked(r, request), err)
	}
	if known := r.Callers[request.Caller]; known != nil && known.Session == id && known.OnPurpose {
		return errEnded(id)
	}
	if err := h.checkMoveLocked(request, r.Slot); err != nil {
		return err
	}
	return h.tellEndLocked(r, request)
}

func (h *Holder) tellFolderGone(to destination, caller CallerID) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.records[to.Slot]; r != nil && r.Callers[caller] != nil {
		r.Cwd, r.Callers[caller].Cwd = "", ""
		h.store.save(r, false)
	}
	return h.moveLocked(h.records[to.Slot], caller, to.Slot, refuse(protocol.SessionExited, "%s has ended and its folder %q can no longer be entered, so nothing ran. "+
		"The next run opens a new shell in the profile's starting folder, unless it gives cwd", to.describe(), to.cwd))
}

// describe names a session in a message.
func (e Entry) describe() string {
	if e.Name == "" {
		return "session " + e.ID
	}
	return fmt.Sprintf("session %s %q", e.ID, e.Name)
}

// aftermath says what was lost with a shell, and what the next run does.
func (r *record) aftermath(known *knowledge) string {
	folder := "the profile's starting folder"
	if r.Cwd != "" {
		folder = fmt.Sprintf("its last folder, %q", r.Cwd)
	}
	run := "The next run"
	if known.OnPurpose {
		if r.Name == "" {
			return "Its variables, functions and background jobs are gone."
		}
		run = "The next run there without sessionId"
	}
	return "Its variables, functions and background jobs are gone. " + run + " opens a new " + r.Profile + " shell in " + folder + "."
}

// Word returns the id or name by which the request means its session.
func (r Request) Word() string {
	if r.Action == protocol.TerminalRun {
		return cmp.Or(r.Args.SessionID, r.Args.Name, r.Expect.Profile)
	}
	return cmp.Or(r.Args.SessionID, r.Args.Name)
}

// byDefault reports whether the request is a run that leaves the choice of shell to the device.
func (r Request) byDefault() bool {
	return r.Action == protocol.TerminalRun && r.Args.SessionID == "" && r.Args.Name == "" && r.Args.Profile == ""
}

// checkProfile refuses to type into another kind of shell than was asked or planned for.
func (r Request) checkProfile(profile string) error {
	switch {
	case r.Args.Profile != "" && r.Args.Profile != profile:
		return refuse(protocol.InvalidArgument, "session %.64q is a %s shell, not %.64q. Use another session, or leave out profile", r.Word(), profile, r.Args.Profile)
	case r.Expect.Profile != profile:
		return refuse(protocol.SessionBusy, "session %.64q was opened or closed while this call waited its turn, so nothing was typed. Send it again", r.Word())
	}
	return nil
}
