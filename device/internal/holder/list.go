package holder

import (
	"context"
	"time"

	"github.com/holdfast/holdfast/protocol/owner"
)

// List implements Shells.
func (h *Holder) List(context.Context, CallerID) (owner.Listing, error) {
	names, fallback := h.manager.Profiles()
	listing := owner.Listing{Profiles: append([]string{}, names...), DefaultProfile: fallback, Sessions: []owner.Session{}, Jobs: h.listJobs()}
	for _, info := range h.manager.List() {
		listing.Sessions = append(listing.Sessions, owner.Session{
			ID: info.ID, Name: info.Name, Profile: info.Profile, State: string(info.State), Cwd: info.Cwd, Command: info.Command,
			ExitCode: info.ExitCode, OpenedAt: wholeSeconds(info.OpenedAt), ActiveAt: wholeSeconds(info.ActiveAt), Cursor: info.Cursor,
		})
	}
	return listing, nil
}

func wholeSeconds(at time.Time) time.Time { return at.UTC().Truncate(time.Second) }
