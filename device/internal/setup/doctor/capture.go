package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/sessions"
)

// repeatBare repeats a failed trial in a shell that reads no start-up file and
// has none of the profile's variables. Such a shell prints no secret, so if the
// trial fails again its terminal's bytes are saved for a bug report. It returns
// what to tell the user, which is nothing if no such shell can be had.
func (t *tester) repeatBare(ctx context.Context, failed trial) string {
	profile, ok := bareProfile(t.profile, t.shellName)
	if !ok {
		return ""
	}
	bare, err := newTester(profile, t.allowElevated, t.timeout)
	if err != nil {
		return ""
	}
	defer bare.close(ctx)
	bare.manager.Capture()
	if bare.shell, err = bare.open(ctx); err != nil {
		return ""
	}
	if _, err = bare.run(ctx, bare.version); err == nil && failed.try != nil {
		err = failed.try(bare, ctx)
	}
	if err == nil || ctx.Err() != nil {
		return " It passed in a shell without start-up files and without the profile's variables."
	}
	path, err := bare.saveCapture(failed.name)
	if err != nil {
		return " The terminal's stream could not be saved: " + visible.Line(err.Error()) + "."
	}
	return " It also fails without start-up files. Attach " + visible.Line(path) + " to the report: it holds only that shell's prompts and this trial."
}

// bareProfile returns the profile's shell without the user's settings. name is
// the shell that it turned out to be, if it started.
func bareProfile(profile sessions.Profile, name string) (sessions.Profile, bool) {
	bare := sessions.Profile{Command: profile.Command, WSL: profile.WSL}
	if bare.Command == "" { // the WSL user's own
		bare.Command = cmp.Or(name, "bash")
	}
	switch program := programOf(bare); {
	case strings.HasPrefix(program, "bash"):
		bare.Args = []string{"--norc"}
	case strings.HasPrefix(program, "zsh"):
		bare.Args = []string{"-f"}
	case program == "fish":
		bare.Args = []string{"--no-config"}
	case isPowerShell(program):
		bare.Args = []string{"-NoProfile"}
	}
	return bare, bare.Args != nil
}

func (t *tester) saveCapture(trial string) (path string, err error) {
	file, err := os.CreateTemp("", "holdfast-doctor-"+strings.ReplaceAll(trial, " ", "-")+"-*.cast")
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(t.shell.WriteCapture(file, trial, t.want, t.wantCode), file.Close())
}
