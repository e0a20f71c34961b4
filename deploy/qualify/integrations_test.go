package qualify

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

func referenceServer(t *testing.T, env rig.Args) rig.Args {
	t.Helper()
	script := filepath.Join(need.Path(t, "HOLDFAST_TEST_NODE_MODULES"), "@modelcontextprotocol", "server-everything", "dist", "index.js")
	return rig.Args{"command": need.Program(t, "node"), "args": []string{script, "stdio"}, "env": env}
}

func firstImage(t *testing.T, reply rig.Reply) []byte {
	t.Helper()
	for _, content := range reply.MCP.Content {
		if picture, ok := content.(*mcp.ImageContent); ok {
			return picture.Data
		}
	}
	t.Fatalf("no image came with: %s", reply.Text)
	return nil
}

func TestIntegrationThroughRelay(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse"
	relay, machine, device := rig.StartPaired(t, rig.Args{"integrations": rig.Args{
		"ref": referenceServer(t, rig.Args{"KEY": "${secret:key}"}), "broken": rig.Args{"command": "false"},
	}})
	store := machine.Command("config", "set-secret", "key")
	store.Stdin = strings.NewReader(secret + "\n")
	rig.Succeed(t, store)
	client := relay.Client()
	call := func(server, tool string) rig.Reply {
		return client.Effect(protocol.IntegrationCall, rig.Args{"server": server, "tool": tool})
	}

	if listing := client.Call(protocol.IntegrationList, rig.Args{"server": "ref"}); !strings.Contains(listing.Text, `"name":"echo"`) {
		t.Fatal(listing.Text)
	}
	if picture := firstImage(t, call("ref", "get-tiny-image")); !strings.HasPrefix(string(picture), "\x89PNG") {
		t.Errorf("the image begins %.8q", picture)
	}
	if env := call("ref", "get-env").Text; !strings.Contains(env, `"KEY": "[redacted]"`) || strings.Contains(env+device.Output(), secret) {
		t.Error(env)
	}

	// This tool flips a switch, so a second run would show.
	toggle := rig.Args{"operationId": uuid.NewString(), "server": "ref", "tool": "toggle-subscriber-updates"}
	first, again := client.Effect(protocol.IntegrationCall, toggle), client.Effect(protocol.IntegrationCall, toggle)
	if next := call("ref", "toggle-subscriber-updates"); !strings.Contains(first.Text, "Started") || !again.Replayed || !strings.Contains(next.Text, "Stopped") {
		t.Errorf("first: %s\nretry: %s\nnext: %s", first.Text, again.Text, next.Text)
	}

	if reply := call("broken", "any"); reply.Status != protocol.StatusFailed || reply.Code() != protocol.IntegrationUnavailable {
		t.Error(reply.Text)
	}
	if view := client.Run("echo unharmed"); !strings.Contains(view.Output, "unharmed") {
		t.Errorf("%+v", view)
	}
}

func TestIntegrationsAddTwoTools(t *testing.T) {
	t.Parallel()
	machine := rig.NewMachine(t)
	without, _ := machine.Stdio().Tools()
	machine.Configure(rig.Args{"integrations": rig.Args{"ref": referenceServer(t, rig.Args{})}})
	with, _ := machine.Stdio().Tools()
	added := slices.DeleteFunc(strings.Fields(with), func(name string) bool { return slices.Contains(strings.Fields(without), name) })
	if !slices.Equal(added, []string{protocol.IntegrationCall, protocol.IntegrationList}) {
		t.Errorf("integrations added %v to: %s", added, without)
	}
}

func TestIntegrationCallsAreGatedAndAuditedWithoutArguments(t *testing.T) {
	t.Parallel()
	for approval, want := range map[string]protocol.Code{"off": "", "read-only": protocol.Forbidden} {
		machine := rig.NewMachine(t)
		machine.Configure(rig.Args{"approval": approval, "integrations": rig.Args{"ref": referenceServer(t, rig.Args{})}})
		client := machine.Stdio()
		reply := client.Call(protocol.IntegrationCall, rig.Args{"server": "ref", "tool": "echo", "arguments": rig.Args{"message": "unrecorded"}})
		if reply.Code() != want {
			t.Errorf("approval %s: %s", approval, reply.Text)
		}
		rig.Must(t, client.Session.Close())
		var kept []byte
		rig.Must(t, filepath.WalkDir(machine.Home, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(path)
			kept = append(kept, content...)
			return err
		}))
		if !bytes.Contains(kept, []byte("ref echo")) || bytes.Contains(kept, []byte("unrecorded")) {
			t.Errorf("approval %s: the home holds %s", approval, kept)
		}
	}
}
