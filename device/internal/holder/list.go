package holder

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
	"github.com/holdfast/holdfast/sessions/mask"
)

const (
	// maxListedLost bounds the shells that are listed from before a restart.
	maxListedLost = 16
	// maxListedIdle bounds the idle shells of other callers that a caller is shown.
	maxListedIdle = 4
	maxLastLine   = 160
)

// List implements Shells. A caller is shown only the latest few of the shells
// that are other callers' own and idle, and none that have ended.
func (h *Holder) List(ctx context.Context, caller CallerID) (owner.Listing, error) {
	defer h.holdNews(ctx, caller)
	names, fallback := h.manager.Profiles()
	listing := owner.Listing{Profiles: append([]string{}, names...), DefaultProfile: fallback, Jobs: h.listJobs()}
	listing.User, listing.Home = account()
	h.mu.Lock()
	defer h.mu.Unlock()
	var idle, lost []owner.Session
	for _, r := range h.kept {
		switch listed := h.listedLocked(r, caller); {
		case !listed.OfOtherCaller:
			listing.Sessions = append(listing.Sessions, listed)
		case listed.State == StateIdle:
			idle = append(idle, listed)
		case listed.State != StateExited:
			listing.Sessions = append(listing.Sessions, listed)
		}
	}
	for _, r := range h.records {
		if r.Lost && r.session == nil && !r.Forgotten && (caller == "" || r.Owner == "" || r.Owner == caller) {
			lost = append(lost, h.listedLocked(r, caller))
		}
	}
	listing.Unlisted = max(0, len(idle)-maxListedIdle)
	listing.Sessions = slices.Concat(listing.Sessions, latest(idle, maxListedIdle), latest(lost, maxListedLost))
	slices.SortFunc(listing.Sessions, func(a, b owner.Session) int { return a.OpenedAt.Compare(b.OpenedAt) })
	for i := range listing.Sessions {
		listed := &listing.Sessions[i]
		listed.OpenedAt, listed.ActiveAt = wholeSeconds(listed.OpenedAt), wholeSeconds(listed.ActiveAt)
		if r := h.kept[listed.ID]; r != nil && caller != "" {
			listed.LastLine = mask.Short(r.session.LastLine(), maxLastLine)
		}
		if r := h.recordOfLocked(listed.ID); r != nil && r.Callers[caller] != nil && r.Callers[caller].Session == r.ID {
			local := listed.Cwd
			if listed.Inside != "" {
				local = ""
			}
			h.noteNewsLocked(r, caller, sessions.State(listed.State))
			h.tellLocked(r, caller, sessions.State(listed.State), local)
		}
	}
	if listing.Sessions == nil {
		listing.Sessions = []owner.Session{}
	}
	return listing, nil
}

func (h *Holder) listedLocked(r *record, caller CallerID) owner.Session {
	listed := owner.Session{
		ID: r.ID, Name: r.Name, Profile: r.Profile, State: StateExited, Cwd: r.Cwd, Command: r.Command,
		OpenedAt: r.OpenedAt, ActiveAt: r.ActiveAt, Lost: r.Lost,
	}
	if caller != "" && r.Owner != "" && r.Owner != caller {
		listed.Name, listed.OfOtherCaller = "", true // to this caller, that name means its own shell
	}
	if r.session != nil {
		info := r.session.Info()
		listed.State, listed.Cwd, listed.Command = string(info.State), info.Cwd, info.Command
		listed.ExitCode, listed.ActiveAt, listed.Cursor, listed.Inside = info.ExitCode, info.ActiveAt, info.Cursor, info.Inside
		if info.State == sessions.StateExited {
			h.refreshLocked(r) // so that no later reply is behind this listing
		}
	}
	return listed
}

// account returns the name and the home folder of the user whose shells these are.
var account = sync.OnceValues(func() (name, home string) {
	home, _ = os.UserHomeDir() // a service account has none
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return cmp.Or(name, os.Getenv("USER")), home
})

// latest returns the n sessions that were active last.
func latest(list []owner.Session, n int) []owner.Session {
	slices.SortFunc(list, func(a, b owner.Session) int { return b.ActiveAt.Compare(a.ActiveAt) })
	return list[:min(n, len(list))]
}

func wholeSeconds(at time.Time) time.Time { return at.UTC().Truncate(time.Second) }
