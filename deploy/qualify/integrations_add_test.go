package qualify

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

func TestAddIntegrationTriesAServerBeforeSavingIt(t *testing.T) {
	t.Parallel()
	reference, machine := referenceServer(t, nil), rig.NewMachine(t)
	node, _ := reference["command"].(string)
	script, _ := reference["args"].([]string)
	machine.Configure(rig.Args{"terminals": false})
	client, path := machine.Stdio(), filepath.Join(machine.Home, "config.json")
	before, err := os.ReadFile(path)
	rig.Must(t, err)
	before = append([]byte("// mine\n"), before...)
	rig.Must(t, os.WriteFile(path, before, 0o600))
	add := func(args ...string) []string { return slices.Concat([]string{"config", "add-integration"}, args) }
	refused := func(want string, args ...string) {
		t.Helper()
		if _, stderr, code := rig.Output(t, machine.Command(add(args...)...)); code == 0 || !strings.Contains(stderr, want) || strings.Contains(stderr, "hunter2") {
			t.Errorf("%q exits %d, want %q: %s", args, code, want, stderr)
		}
	}

	refused("is not found", "ref", "--", "no-such-server --stdio")
	refused("no such table", "ref", "--", node, "-e", "console.error('no such table'); process.exit(3)")
	refused("looks like a credential", "ref", "--env", "API_KEY=hunter2", "--", node)
	refused("lacks a credential", "ref", "--env", "API_KEY=${secret:absent}", "--", node)
	refused("cannot name", "a b", "--", node)
	refused("needs https", "ref", "http://example.invalid/mcp", "--header", "Team=a")
	wantFile(t, path, string(before))

	good := slices.Concat([]string{"ref", "--env", "LIST=a;b=c,d", "--", node}, script)
	if printed := rig.Succeed(t, machine.Command(add(good...)...)); !strings.Contains(printed, "  echo ") || !strings.Contains(printed, "Reloaded 1") {
		t.Errorf("it printed: %s", printed)
	}
	wantText(t, client.Call("integration_call", rig.Args{"server": "ref", "tool": "get-env"}), "a;b=c,d")
	refused("--replace", "ref", "--", node)
	if printed := rig.Succeed(t, machine.Command(add(good...)...)); !strings.Contains(printed, "already in") {
		t.Errorf("again, it printed: %s", printed)
	}
	if after, err := os.ReadFile(path); err != nil || !strings.HasPrefix(string(after), "// mine\n") {
		t.Errorf("the file is now %s (%v)", after, err)
	}
}
