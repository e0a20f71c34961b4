package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
)

const (
	// lookPause is the time between questions to a device that is upgrading.
	lookPause = 50 * time.Millisecond
	// absenceLimit is how long it may go without answering, as while it restarts.
	absenceLimit = 30 * time.Second
)

// Command is "holdfast upgrade".
type Command struct{}

// Help is the long description that kong shows.
func (Command) Help() string {
	return "It checks the download's digest, and restarts a running device, whose shells go on. " +
		"If the new version does not connect, the old one stays.\n\nExample:\n\n  holdfast upgrade"
}

// Run upgrades the running device, and this program if it is another copy.
func (Command) Run(ctx context.Context) error {
	program, err := os.Executable() // first, since the device may replace it
	if err != nil {
		return err
	}
	started, err := os.Stat(program)
	if err != nil {
		return err
	}
	home, err := config.HomePath()
	if err != nil {
		return err
	}
	pairing, err := vault.Open(home).Pairing()
	if errors.Is(err, vault.ErrNotPaired) {
		return errors.New("upgrades come from the paired relay, and this machine has none. " +
			"Install the new release as you did this one, then run `holdfast restart`")
	} else if err != nil {
		return err
	}
	device, err := findDevice(ctx, home)
	if err != nil {
		return err
	}
	shown := &display{live: term.IsTerminal(int(os.Stderr.Fd()))}
	defer shown.endLine()
	if device != nil {
		if err := shown.finish(upgradeDevice(ctx, home, device, shown)); err != nil {
			return err
		}
		if now, err := os.Stat(program); err == nil && !os.SameFile(started, now) {
			return nil
		}
	}
	switch done, err := (Installation{home, program, pairing.URL, pairing.Proxy}).install(ctx, shown.show); {
	case err != nil:
		return shown.finish(failed(fmt.Errorf("%s: %w", program, err)), nil)
	case len(done.swaps) > 0:
		keepSwaps(done.swaps)
		return shown.finish(owner.Upgrade{Text: fmt.Sprintf("Upgraded %s from %s to %s.", program, build.Version(), done.version)}, nil)
	case device == nil:
		return shown.finish(upToDate(done.version), nil)
	}
	return nil
}

func findDevice(ctx context.Context, home string) (*control.Client, error) {
	running, err := control.List(ctx, home)
	if at := slices.IndexFunc(running, func(client *control.Client) bool { return client.Role == "device" }); at >= 0 {
		return running[at], nil
	}
	return nil, err
}

// upgradeDevice has the device do the work, since it knows which copy it runs from.
// One that has started afresh knows of no upgrade, and may be at either version,
// so it is asked again.
func upgradeDevice(ctx context.Context, home string, device *control.Client, shown *display) (owner.Upgrade, error) {
	for range 2 {
		state, err := awaitUpgrade(ctx, home, device, shown)
		if err != nil || !strings.HasPrefix(state.Text, noUpgradeYet) {
			return state, err
		}
		if device, _ = findDevice(ctx, home); device == nil {
			break
		}
	}
	return owner.Upgrade{}, errors.New("the device stopped during the upgrade. Its window or log says why, and `holdfast status` gives its version")
}

func awaitUpgrade(ctx context.Context, home string, device *control.Client, shown *display) (owner.Upgrade, error) {
	state, err := control.Call[owner.Upgrade](ctx, device, owner.ControlUpgrade, protocol.Validity{})
	if err != nil {
		return state, fmt.Errorf("%s: %s", device, control.Message(err))
	}
	for answered := time.Now(); state.Busy; {
		shown.show(state)
		select {
		case <-time.After(lookPause):
		case <-ctx.Done():
			return state, errors.New("interrupted. The device goes on with the upgrade: see `holdfast status`")
		}
		if latest, err := askState(ctx, home); err == nil {
			state, answered = latest, time.Now()
		} else if time.Since(answered) > absenceLimit {
			return state, errors.New("the device stopped, and did not start again. Its window or log says why. " +
				"Start it again within 5 minutes to keep its shells; if the new version crashed, that brings the old one back")
		}
	}
	return state, nil
}

func askState(ctx context.Context, home string) (owner.Upgrade, error) {
	ctx, cancel := context.WithTimeout(ctx, absenceLimit)
	defer cancel()
	device, err := findDevice(ctx, home)
	if device == nil {
		return owner.Upgrade{}, errors.Join(control.ErrGone, err)
	}
	return control.Call[owner.Upgrade](ctx, device, owner.ControlUpgradeState, control.None{})
}

// display shows each step on stderr, with a download's progress: in place on a
// terminal, and elsewhere as a line for each quarter.
type display struct {
	live bool
	step string
	part int64 // of the download, as last shown
	open bool  // the progress line has no line break yet
}

func (d *display) show(state owner.Upgrade) {
	if state.Text != d.step {
		d.endLine()
		d.step, d.part = state.Text, 0
		fmt.Fprintln(os.Stderr, visible.Line(state.Text))
	}
	parts := int64(4)
	if d.live {
		parts = 100
	}
	if state.Total == 0 || state.Done*parts/state.Total == d.part {
		return
	}
	d.part, d.open = state.Done*parts/state.Total, true
	if d.live {
		fmt.Fprint(os.Stderr, "\r")
	}
	fmt.Fprintf(os.Stderr, "  %3d%% of %.1f MiB", state.Done*100/state.Total, float64(state.Total)/(1<<20))
	if !d.live {
		d.endLine()
	}
}

func (d *display) endLine() {
	if d.open {
		fmt.Fprintln(os.Stderr)
	}
	d.open = false
}

// finish prints how an upgrade ended, or returns that as an error.
func (d *display) finish(state owner.Upgrade, err error) error {
	d.endLine()
	if text := visible.Line(state.Text); err == nil && state.Failed {
		return errors.New(strings.ToLower(text[:min(1, len(text))]) + text[min(1, len(text)):])
	} else if err == nil {
		fmt.Println(text)
	}
	return err
}
