package manage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/device/internal/holder/detached"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/sessions/mask"
)

const (
	// answerTimeout keeps one suspended process from hiding the others.
	answerTimeout = 5 * time.Second
	shownCommand  = 80
)

// StatusCommand is "holdfast status".
type StatusCommand struct {
	JSON bool `help:"Print JSON."`
}

// Help is the long description that kong shows.
func (StatusCommand) Help() string { return "Example:\n\n  holdfast status --json" }

// report is what the command prints as JSON.
type report struct {
	// Version is that of the program that prints it.
	Version   string          `json:"version"`
	Paused    bool            `json:"paused"`
	Processes []process       `json:"processes"`
	Sessions  []owner.Session `json:"sessions"`
	Waiting   []waiting       `json:"waiting"`
}

type process struct {
	PID     int         `json:"pid"`
	Role    string      `json:"role"`
	Version string      `json:"version"`
	Started time.Time   `json:"started"`
	Link    *linkStatus `json:"link,omitempty"`
	// Error says why the process could not be asked.
	Error string `json:"error,omitempty"`

	listing owner.Listing
	gate    owner.State
}

type linkStatus struct {
	Connected bool   `json:"connected"`
	State     string `json:"state"`
	// Stopped is the relay's Stop.
	Stopped bool `json:"stopped,omitempty"`
}

// waiting is something that only the owner can answer.
type waiting struct {
	// Kind is approval or password.
	Kind string `json:"kind"`
	// ID is the request's or the session's.
	ID     string `json:"id"`
	Client string `json:"client,omitempty"`
	Text   string `json:"text"`
}

// Run prints the report. It fails if a process could not be asked.
func (cmd StatusCommand) Run(ctx context.Context) error {
	home, err := config.HomePath()
	if err != nil {
		return err
	}
	status, err := gather(ctx, home)
	if err != nil {
		return err
	}
	if cmd.JSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(status)
	} else {
		err = status.print(os.Stdout)
	}
	for _, p := range status.Processes {
		if p.Error != "" {
			err = errors.Join(err, fmt.Errorf("%s %d could not be asked: %s", visible.Line(p.Role), p.PID, visible.Line(p.Error)))
		}
	}
	return err
}

func gather(ctx context.Context, home string) (report, error) {
	clients, err := control.ListAll(ctx, home)
	status := report{Version: build.Version(), Processes: make([]process, len(clients)), Sessions: []owner.Session{}, Waiting: []waiting{}}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for i, client := range clients {
		asking.Go(func() {
			p := &status.Processes[i]
			*p = process{PID: client.PID, Role: client.Role, Version: client.Version, Started: client.Started.Truncate(time.Second)}
			if err := p.ask(ctx, client); err != nil {
				p.Error = control.Message(err)
			}
		})
	}
	asking.Wait()
	for _, p := range status.Processes {
		status.add(p)
	}
	return status, err
}

func (p *process) ask(ctx context.Context, client *control.Client) (err error) {
	if p.listing, err = control.Call[owner.Listing](ctx, client, owner.ControlSessions, control.None{}); err != nil || p.Role == control.RoleHolder {
		return err
	}
	if p.gate, err = control.Call[owner.State](ctx, client, owner.ControlState, control.None{}); err != nil || !client.ServesRelay() {
		return err
	}
	state, err := client.LinkState(ctx)
	p.Link = &linkStatus{Connected: state.Kind != "" && !state.Problem, State: cmp.Or(state.Text, "connecting"), Stopped: p.gate.Stopped}
	return err
}

func (r *report) add(p process) {
	r.Paused = r.Paused || p.gate.Paused
	for _, request := range p.gate.Requests {
		r.Waiting = append(r.Waiting, waiting{Kind: "approval", ID: request.ID, Client: request.Client, Text: mask.Short(request.Text, shownCommand)})
	}
	for _, session := range p.listing.Sessions {
		// Every process that is attached to the holder lists its sessions.
		if slices.ContainsFunc(r.Sessions, func(known owner.Session) bool { return known.ID == session.ID }) {
			continue
		}
		r.Sessions = append(r.Sessions, session)
		if session.State == holder.StateSecret {
			r.Waiting = append(r.Waiting, waiting{Kind: "password", ID: session.ID, Text: session.Command})
		}
	}
}

func (r report) print(out io.Writer) error {
	if len(r.Processes) == 0 {
		_, err := fmt.Fprintf(out, "Holdfast %s. Nothing is running: start `holdfast device` or `holdfast up`.\n", r.Version)
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = visible.Line(cells[i])
		}
		fmt.Fprintln(table, strings.TrimRight(strings.Join(cells, "\t"), " "))
	}
	row("PROCESS", "VERSION", "STARTED", "STATE")
	for _, p := range r.Processes {
		row(fmt.Sprint(p.Role, " ", p.PID), p.Version, p.Started.Local().Format("2006-01-02 15:04"), r.describe(p))
	}
	if len(r.Sessions) > 0 {
		row()
		for _, cells := range r.sessionRows() {
			row(cells...)
		}
	}
	if r.Paused || len(r.Waiting) > 0 {
		row()
		row("Waiting for you, in `holdfast console`:")
	}
	if r.Paused {
		row("  resume", "this machine is paused")
	}
	for _, w := range r.Waiting {
		if w.Kind == "approval" {
			row("  approve "+w.ID, w.Client+": "+w.Text)
		} else {
			row("  secret "+w.ID, w.Text)
		}
	}
	return table.Flush()
}

// sessionRows gives nested shells a column of their own, which no folder's name can imitate.
func (r report) sessionRows() [][]string {
	const insideColumn = 4
	rows, nested := [][]string{{"SESSION", "NAME", "PROFILE", "STATE", "INSIDE", "FOLDER", "COMMAND"}}, false
	for _, s := range r.Sessions {
		if s.Lost {
			s.State = "lost"
		}
		rows = append(rows, []string{s.ID, s.Name, s.Profile, s.State, cmp.Or(s.Inside, "-"), s.Cwd, mask.Short(s.Command, shownCommand)})
		nested = nested || s.Inside != ""
	}
	if !nested {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], insideColumn, insideColumn+1)
		}
	}
	return rows
}

func (r report) describe(p process) string {
	switch {
	case p.Error != "":
		return "could not be asked"
	case p.Role == control.RoleHolder && len(r.Processes) == 1:
		return fmt.Sprintf("no device is running; its shells end %.0f minutes after the last one stopped", detached.UnattendedLimit.Minutes())
	case p.Role == control.RoleHolder:
		return "holds the shells"
	case p.Link == nil:
		return "serves a local client"
	case p.Link.Stopped:
		return p.Link.State + "; Stop is on at the relay"
	}
	return p.Link.State
}
