//go:build unix

package qualify

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

func TestHabitsAndMistakesGetUsefulAnswers(t *testing.T) {
	t.Parallel()
	machine := rig.NewMachine(t)
	want := func(cmd *exec.Cmd, code int, text string) {
		t.Helper()
		if stdout, stderr, got := rig.Output(t, cmd); got != code || !strings.Contains(stdout+stderr, text) {
			t.Errorf("%q exits %d, want %d and %q:\n%s%s", cmd.Args[1:], got, code, text, stdout, stderr)
		}
	}
	want(machine.Command("--version"), 0, "(commit ")
	want(machine.Command("help"), 0, "Usage: holdfast <command>")
	want(machine.Command("help", "relay"), 0, "HOLDFAST_OWNER")
	want(machine.Command("connect", "--all"), 80, "see `holdfast connect --help`")
	want(machine.Command("config", "add-root", "code"), 80, "see `holdfast config add-root --help`")
	want(machine.Command("relay", "--port", "1"), 80, "see `holdfast relay --help`")
	want(machine.Command("relay", "revoke-all"), 0, "No relay has run in "+machine.Home)

	script := machine.Command("mcp")
	script.Stdin = strings.NewReader(`not JSON
{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"script","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"terminal_list"}}`)
	want(script, 0, `"id":2,"result"`)

	removed := rig.Start(t, machine.Command("up", "--listen", "127.0.0.1:0"))
	want(machine.Command("relay", "remove-device", removed.Expect(rig.Connected + `(\S+)\s`)[1]), 0, "Removed")
	removed.Expect("To use this machine again, run `holdfast up`")
	removed.Wait()

	rig.Start(t, machine.Command("up", "--listen", "127.0.0.1:0")).Expect(rig.Connected)
	want(machine.Command("up", "--listen", "127.0.0.1:0"), 1, "holdfast console")
}
