package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
)

// listTimeout is short, so that one suspended process does not hold up work on
// the sessions of the others.
const listTimeout = 5 * time.Second

// session is a session and the process that has it.
type session struct {
	owner.Session
	client *control.Client
}

func (s session) String() string {
	return visible.Line(s.ID + " (" + cmp.Or(s.Name, s.Profile) + ")")
}

func (s session) live() bool { return s.State != holder.StateExited }

func (s session) target() holder.Target { return holder.Target{SessionID: s.ID} }

// gather lists every process's sessions. With an error, it still returns those
// of the processes that answered.
func (c *console) gather(ctx context.Context) ([]session, error) {
	clients, err := c.processes(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	found, failures := make([][]session, len(clients)), make([]error, len(clients))
	var calls sync.WaitGroup
	for i, client := range clients {
		calls.Go(func() {
			listing, err := control.Call[owner.Listing](ctx, client, owner.ControlSessions, control.None{})
			if err != nil && !errors.Is(err, control.ErrGone) {
				failures[i] = fmt.Errorf("%s: %s", client, control.Message(err))
			}
			for _, each := range listing.Sessions {
				found[i] = append(found[i], session{each, client})
			}
		})
	}
	calls.Wait()
	// Every process that is attached to the holder lists its sessions.
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(found...), func(each session) bool {
		listed := seen[each.ID]
		seen[each.ID] = true
		return listed
	}), errors.Join(failures...)
}

func (c *console) find(ctx context.Context, word string) (session, error) {
	all, incomplete := c.gather(ctx)
	found, err := resolve(all, word)
	if incomplete != nil && (err != nil || found.ID != word) {
		// A name may also belong to a session that could not be listed.
		return session{}, errors.Join(incomplete, err, errors.New("Only an id is certain until every process answers."))
	}
	return found, err
}

// resolve takes a word as an id, then as a live session's name, then as its profile.
func resolve(all []session, word string) (session, error) {
	for _, differs := range []func(session) bool{
		func(s session) bool { return s.ID != word },
		func(s session) bool { return s.Name != word || !s.live() },
		func(s session) bool { return s.Profile != word || !s.live() },
	} {
		switch matches := slices.DeleteFunc(slices.Clone(all), differs); {
		case len(matches) == 1:
			return matches[0], nil
		case len(matches) > 1:
			return session{}, fmt.Errorf("That fits %d sessions. Use one id: %s.", len(matches), join(matches))
		}
	}
	// The error does not quote the word: someone may have typed a password after
	// the secret command.
	live := slices.DeleteFunc(slices.Clone(all), func(s session) bool { return !s.live() })
	if len(live) == 0 {
		return session{}, errors.New("No session is open.")
	}
	return session{}, fmt.Errorf("No live session has that id, name or profile. Open: %s.", join(live))
}

// sessionWords returns the ids and names that Tab may type.
func (c *console) sessionWords(ctx context.Context) []string {
	all, _ := c.gather(ctx) // the command itself will say what is wrong
	var words []string
	for _, each := range all {
		for _, word := range []string{each.ID, each.Name} {
			if each.live() && word != "" && word == visible.Line(word) {
				words = append(words, word)
			}
		}
	}
	return words
}

func (c *console) sessions(ctx context.Context, _ string) error {
	all, err := c.gather(ctx)
	if len(all) == 0 {
		if err == nil {
			c.screen.print("No sessions.")
		}
		return err
	}
	rows := [][]string{c.heading("PROCESS", "ID", "NAME", "PROFILE", "STATE", "QUIET", "INSIDE", "COMMAND")}
	for _, each := range all {
		const nameWidth = 24
		rows = append(rows, []string{
			each.client.String(), visible.Line(each.ID), ansi.Truncate(visible.Line(cmp.Or(each.Name, "-")), nameWidth, "…"),
			visible.Line(each.Profile), c.state(each.State), brief(max(time.Second, time.Since(each.ActiveAt))),
			visible.Line(cmp.Or(each.Inside, "-")), visible.Line(each.Command),
		})
	}
	if !slices.ContainsFunc(all, func(each session) bool { return each.Inside != "" }) {
		for i, row := range rows {
			rows[i] = slices.Delete(row, len(row)-2, len(row)-1)
		}
	}
	if all[0].client == all[len(all)-1].client {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	c.screen.table(rows)
	return err
}

func (c *console) state(state string) string {
	colours := map[string]colour{
		holder.StateRunning: green, holder.StateInput: yellow, holder.StateSecret: yellow, holder.StateExited: faint,
	}
	return c.screen.paint(colours[state], visible.Line(state))
}
