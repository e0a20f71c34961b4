// Package doctor provides "holdfast doctor", which tries everything that a
// device needs from this machine. It uses shells of its own and never takes
// the link, so it can run beside a device.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol/checkup"
	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/sessions"
)

// maxParallel bounds the profiles being tried, since PowerShell and WSL are heavy.
const maxParallel = 4

// Command is "holdfast doctor". It needs a context bound.
type Command struct {
	Profiles []string      `arg:"" optional:"" name:"profile" help:"The profiles to try, if not all."`
	JSON     bool          `help:"Print a report that holds no secret, for a bug report."`
	Timeout  time.Duration `default:"30s" help:"How long a shell may take over each step."`
	AsClient bool          `hidden:"" help:"Try one profile for the doctor that started this process."`
}

// Help is the long description that kong shows.
func (Command) Help() string {
	return "It runs a few harmless commands in each profile, and exits 1 if a check fails. " +
		"A fault that is Holdfast's own is saved in a file for the bug report.\n\nExample:\n\n  holdfast doctor --json wsl-kali"
}

// Run prints the report.
func (cmd Command) Run(ctx context.Context) error {
	if cmd.Timeout <= 0 {
		return errors.New("--timeout must be above zero, such as 60s")
	}
	home, err := config.HomePath()
	if err != nil {
		return err
	}
	if cmd.AsClient {
		return cmd.runAsClient(ctx, home)
	}
	fmt.Fprintln(os.Stderr, "Checking. Each shell takes a few seconds.")
	checks := cmd.examine(ctx, home)
	if ctx.Err() != nil {
		return errors.New("the checks were cancelled")
	}
	return checkup.Print(os.Stdout, checks, cmd.JSON)
}

func (cmd Command) examine(ctx context.Context, home string) []checkup.Check {
	relay := make(chan []checkup.Check, 1)
	go func() { relay <- checkRelay(ctx, home) }()

	checks := []checkup.Check{checkHome(home)}
	for _, private := range control.PrivateHomes(home) {
		checks = append(checks, checkup.Remark("home", "a packaged app has a private copy, whose files hide those of the home from it: "+visible.Line(private),
			"Quit that app, move what you need into the home, and delete the copy."))
	}
	if approval.Paused(home) {
		checks = append(checks, checkup.Remark("pause", "this machine is paused, so every client's effects are refused", "Type `resume` in `holdfast console`."))
	}
	if settings, err := config.Load(home); err != nil {
		checks = append(checks, checkup.Fail("configuration", visible.Line(config.Path(home))+" is refused, so no profile was tried",
			"Correct it. `holdfast config check` lists each fault with its line.").Quoting(visible.Block(err.Error())))
	} else {
		checks = slices.Concat(checks, checkSettings(home, settings),
			[]checkup.Check{checkRights(runtime.GOOS, sessions.Elevated(), settings.AllowElevated)}, cmd.checkProfiles(ctx, home, settings))
	}
	return slices.Concat(checks, <-relay, checkProcesses(ctx, home))
}

// checkHome writes where the home is, or where it would be made.
func checkHome(home string) checkup.Check {
	folder := home
	probe, err := os.MkdirTemp(folder, ".holdfast-")
	for errors.Is(err, fs.ErrNotExist) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		probe, err = os.MkdirTemp(folder, ".holdfast-")
	}
	if err != nil {
		return checkup.Fail("home", visible.Line(home+" cannot be written: "+err.Error()),
			"Make it writable, or set "+config.HomeVariable+" to a folder that is. Pairing, the console and the audit log need it.")
	}
	_ = os.Remove(probe)
	return checkup.Pass("home", visible.Line(home)+" can be written")
}

func checkSettings(home string, settings config.Config) []checkup.Check {
	detail := visible.Line(config.Path(home)) + " is valid"
	if _, err := os.Stat(config.Path(home)); err != nil {
		detail = "the defaults apply: there is no " + visible.Line(config.Path(home))
	}
	checks := []checkup.Check{checkup.Pass("configuration", detail)}
	for _, root := range settings.Roots {
		if info, err := os.Stat(root.Path); err != nil || !info.IsDir() {
			checks = append(checks, checkup.Fail("root "+root.Name, visible.Line(root.Path)+" is not a folder that can be reached",
				`Connect its drive, or correct it under "roots" in config.json.`))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Integrations)) {
		integration := settings.Integrations[name]
		if _, found := integration.Program(); integration.Command != "" && !found {
			checks = append(checks, checkup.Fail("integration "+name, "its program is not found",
				`Install it, or correct its "command" in config.json. Arguments go in "args".`).Quoting(visible.Line(integration.Command)))
		}
		if _, err := integration.Resolve(vault.Open(home)); err != nil {
			checks = append(checks, checkup.Fail("integration "+name, visible.Line(err.Error()),
				"Store the secret with `holdfast config set-secret NAME`, or set the variable where the device starts."))
		}
	}
	return checks
}

func checkRights(goos string, elevated, allowed bool) checkup.Check {
	const name, shared = "elevation", "every caller's shell would have administrator or root rights"
	switch {
	case !elevated:
		return checkup.Pass(name, "running as an ordinary user")
	case goos == "windows" && !allowed:
		return checkup.Fail(name, "this window is elevated, so the device refuses to start in it",
			`Use a window that was not run as administrator, or set "allowElevated": true in config.json.`)
	}
	return checkup.Remark(name, shared, "Run Holdfast as an ordinary user, unless you mean that.")
}

func (cmd Command) checkProfiles(ctx context.Context, home string, settings config.Config) []checkup.Check {
	const name = "profiles"
	if !settings.Terminals {
		return []checkup.Check{checkup.Remark(name, `none was tried, since "terminals" is false`, "")}
	}
	profiles, preferred, err := settings.SessionProfiles()
	if err != nil {
		return []checkup.Check{checkup.Fail(name, visible.Line(err.Error()), `Correct or remove "defaultProfile" in config.json.`)}
	}
	if len(profiles) == 0 {
		return []checkup.Check{checkup.Fail(name, "there is no shell to offer", `Install PowerShell, bash or zsh, or name a shell under "profiles" in config.json.`)}
	}
	names := slices.Sorted(maps.Keys(profiles))
	all := strings.Join(names, ", ")
	if len(cmd.Profiles) > 0 {
		names = cmd.Profiles
	}
	results := make([][]checkup.Check, len(names))
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for i, tried := range names {
		profile, known := profiles[tried]
		if !known {
			results[i] = []checkup.Check{checkup.Fail(visible.Line(tried), "no profile has that name", "Name one of: "+all+".")}
			continue
		}
		group.Go(func() error {
			results[i] = cmd.checkProfile(ctx, home, tried, profile, settings.AllowElevated)
			return nil
		})
	}
	_ = group.Wait() // faults are in the results
	return append([]checkup.Check{checkup.Pass(name, all+"; the default is "+preferred), checkWithheld(profiles[preferred], settings.PassEnv)}, slices.Concat(results...)...)
}
