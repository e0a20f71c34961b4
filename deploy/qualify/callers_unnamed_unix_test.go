//go:build unix

package qualify

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// serveInTurn starts a stdio server, sends each request once the one before it
// has been answered, and returns the last answer.
func serveInTurn(t *testing.T, machine *rig.Machine, requests ...string) (answer string) {
	t.Helper()
	cmd := machine.Command("mcp")
	in, err := cmd.StdinPipe()
	rig.Must(t, err)
	out, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	lines := bufio.NewReader(out)
	for id, request := range requests {
		_, err := fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%s}`+"\n", id, request)
		rig.Must(t, err)
		for answer = ""; !strings.Contains(answer, fmt.Sprintf(`"id":%d,`, id)); {
			answer, err = lines.ReadString('\n')
			rig.Must(t, err)
		}
	}
	rig.Must(t, in.Close())
	rig.Must(t, cmd.Wait())
	return answer
}

func TestAStdioClientIsTheSameCallerWithOrWithoutAHandshake(t *testing.T) {
	t.Parallel()
	hello := func(name string) string {
		return `"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"` + name + `","version":"1"}}`
	}
	run := func(command string) string {
		return `"tools/call","params":{"name":"terminal_run","arguments":{"waitMs":40000,"command":"` + command + `"}}`
	}
	enter, where := run("mkdir -p ~/proj; cd ~/proj"), run("echo in-$(basename $PWD)")
	machine := rig.NewMachine(t)
	for _, c := range []struct {
		name     string
		requests []string
		want     string
	}{
		{"a late handshake", []string{enter, hello("editor"), where}, "in-proj"},
		{"a restart after a late handshake", []string{hello("editor"), where}, "SESSION_EXITED"},
		{"another client", []string{hello("chat"), enter, where}, "in-proj"},
		{"a restart with no handshake", []string{where}, "SESSION_EXITED"},
	} {
		if answer := serveInTurn(t, machine, c.requests...); !strings.Contains(answer, c.want) {
			t.Errorf("%s: want %s, got %s", c.name, c.want, answer)
		}
	}
}
