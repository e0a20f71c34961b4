package terminal

import (
	"testing"

	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/sessions"
)

func TestTheConsoleShowsNoInputThatMayBeAPassword(t *testing.T) {
	in := func(state sessions.State) holder.Inspection { return holder.Inspection{State: state} }
	for _, c := range []struct {
		args holder.Args
		seen holder.Inspection
		want string
	}{
		{holder.Args{Data: "hunter2\n"}, in(sessions.StateSecret), `(hidden)`},
		{holder.Args{Data: "hunter2\n"}, in(sessions.StateRunning), `(hidden)`},
		{holder.Args{Data: "hunter2\n"}, holder.Inspection{}, `(hidden)`},
		{holder.Args{Keys: []string{"p", "w", "enter"}}, in(sessions.StateSecret), `(hidden) <enter>`},
		{holder.Args{Data: "\x03", Keys: []string{"ctrl-c"}}, holder.Inspection{}, `"\x03" <ctrl-c>`},
		{holder.Args{Data: "y", Keys: []string{"q"}}, in(sessions.StateInput), `"y" <q>`},
		{holder.Args{Data: "alice\nhunter2\n"}, in(sessions.StateInput), `"alice\n" (hidden)`},
		{holder.Args{Data: "token = \"a b\"\n"}, in(sessions.StateInput), `"token = [masked]\n"`},
		{holder.Args{Data: "sudo ls\nhunter2\n"}, holder.Inspection{Command: "sudo ls"}, `"sudo ls\n" (hidden)`},
		{holder.Args{Data: "cd a\nls\n"}, holder.Inspection{Command: "cd a\nls"}, `"cd a\nls\n"`},
	} {
		if got := typedForConsole(c.args, c.seen); got != c.want {
			t.Errorf("%+v at %+v is shown as %s, want %s", c.args, c.seen, got, c.want)
		}
	}
}

func TestAnApprovalHidesThePasswordAndNothingAfterIt(t *testing.T) {
	for want, args := range map[string]holder.Args{
		`(a password, not shown) "\n"`:         {Data: "hunter2\n"},
		`(a password, not shown) "\nreboot\n"`: {Data: "hunter2\nreboot\n"},
		`(a password, not shown) <enter> <q>`:  {Keys: []string{"p", "w", "enter", "q"}},
		`"\nreboot\n"`:                         {Data: "\nreboot\n"},
		`<ctrl-d>`:                             {Keys: []string{"ctrl-d"}},
	} {
		if got := typedForApproval(args); got != want {
			t.Errorf("%+v is shown as %s, want %s", args, got, want)
		}
	}
}
