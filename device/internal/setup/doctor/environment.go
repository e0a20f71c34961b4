package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/protocol/checkup"
	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/sessions"
)

// clientVariables are all that the TypeScript MCP SDK passes to a server, and
// so all that Claude Desktop and many other clients do.
func clientVariables() []string {
	if runtime.GOOS == "windows" {
		return strings.Fields("APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE")
	}
	return strings.Fields("HOME LOGNAME PATH SHELL TERM USER")
}

// checkAsClient starts this program again as an MCP client would, to try one
// profile there.
func (cmd Command) checkAsClient(ctx context.Context, home, profile string) checkup.Check {
	const remedy = "MCP clients start Holdfast with few variables. Set those that the shell needs under \"env\" in its profile, or in " + startFiles + "." + orReport
	name := profile + ": client's start"
	self, err := os.Executable()
	if err != nil {
		return checkup.Fail(name, visible.Line(err.Error()), remedy)
	}
	child := exec.CommandContext(ctx, self, "doctor", "--as-client", "--timeout", cmd.Timeout.String(), "--", profile)
	child.Env = []string{config.HomeVariable + "=" + home}
	for _, variable := range clientVariables() {
		if value, set := os.LookupEnv(variable); set {
			child.Env = append(child.Env, variable+"="+value)
		}
	}
	output, err := child.Output()
	var result clientResult
	if err == nil {
		err = json.Unmarshal(output, &result)
	}
	switch {
	case err != nil:
		return checkup.Fail(name, "Holdfast itself failed there: "+visible.Line(err.Error()), remedy)
	case result.Fault != "":
		return checkup.Fail(name, result.Fault, remedy).Quoting(result.Quote)
	}
	return checkup.Pass(name, "programs also run with only the variables that an MCP client passes")
}

// clientResult is what "doctor --as-client" prints. It is empty if all went well.
type clientResult struct{ Fault, Quote string }

// runAsClient is the process that checkAsClient starts.
func (cmd Command) runAsClient(ctx context.Context, home string) error {
	var result clientResult
	if err := cmd.tryPrograms(ctx, home); err != nil {
		check := failure("", err, "")
		result = clientResult{check.Detail, check.Quote}
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}

func (cmd Command) tryPrograms(ctx context.Context, home string) error {
	settings, err := config.Load(home)
	if err != nil {
		return errors.New("config.json is refused")
	}
	profiles, _, err := settings.SessionProfiles()
	if err != nil {
		return err
	}
	profile, found := profiles[strings.Join(cmd.Profiles, " ")]
	if !found {
		return errors.New("the shell is not found")
	}
	t, err := newTester(profile, settings.AllowElevated, cmd.Timeout)
	if err != nil {
		return err
	}
	defer t.close(ctx)
	if t.shell, err = t.open(ctx); err != nil {
		return err
	}
	if _, err := t.askVersion(ctx); err != nil {
		return err
	}
	return t.programs(ctx)
}

// incidental are the starts of names that describe the terminal, desktop or
// shell from which doctor was run. Nobody misses those in another shell.
const incidental = `_ SHLVL PWD OLDPWD PS1 PS2 PROMPT LS_COLORS LSCOLORS CLICOLOR COLORTERM COLORFGBG COLUMNS LINES LESS MAIL MOTD_ HOSTNAME HOSTTYPE
	TERM_ TERMINAL TMUX STY WINDOWID WT_ VTE_ ITERM_ KITTY_ KONSOLE_ WEZTERM_ ALACRITTY_ GHOSTTY_ VSCODE_ SSH_CLIENT SSH_CONNECTION SSH_TTY
	XDG_ GNOME_ GTK GDM QT_ KDE_ DESKTOP_ SESSION_MANAGER XMODIFIERS XPC_ INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID
	PSMODULEPATH POWERSHELL_DISTRIBUTION_CHANNEL FPS_BROWSER_ EFC_ USERDOMAIN_ROAMINGPROFILE`

// checkWithheld names the variables that a profile's shells lack, and never their values.
func checkWithheld(profile sessions.Profile, passed []string) checkup.Check {
	const name = "variables"
	starts := strings.Fields(incidental)
	withheld := slices.DeleteFunc(profile.Withheld(), func(variable string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(strings.ToUpper(variable), start) })
	})
	if len(withheld) == 0 {
		return checkup.Pass(name, "none of yours is withheld from shells")
	}
	example := withheld[max(0, slices.Index(withheld, "SSH_AUTH_SOCK"))]
	line, _ := json.Marshal(append(slices.Clone(passed), example)) // strings always encode
	return checkup.Remark(name, visible.Line("withheld from shells: "+strings.Join(withheld, ", ")),
		visible.Line(fmt.Sprintf(`Every client can use what you pass on. To pass on %s, put this line in config.json: "passEnv": %s`, example, line)))
}
