//go:build unix

package qualify

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/device/devicetest"
	"github.com/holdfast/holdfast/protocol"
)

func TestTheAuditLineComesBeforeTheEffect(t *testing.T) {
	eachTransport(t, rig.Args{}, func(t *testing.T, machine *rig.Machine, client *rig.Client) {
		var seen devicetest.AuditEntry
		rig.Must(t, json.Unmarshal([]byte(client.Run("cat "+machine.Home+"/audit/*").Output), &seen))
		if seen.Event != devicetest.EventStart || seen.Client != rig.ClientName || seen.Action != protocol.TerminalRun ||
			seen.Session != "bash" || seen.Decision != "allowed" || !strings.HasPrefix(seen.Text, "cat ") {
			t.Errorf("the command found this line about itself: %+v", seen)
		}
		found := rig.Succeed(t, machine.Command("audit", seen.OperationID.String()))
		if !regexp.MustCompile(`^TIME .*\n[\d :-]+Rig +run +bash +allowed +exit 0 +[\d.]+m?s +cat .*\n$`).MatchString(found) {
			t.Errorf("holdfast audit printed:\n%s", found)
		}

		rig.Must(t, os.RemoveAll(devicetest.AuditFolder(machine.Home)))
		rig.Must(t, os.WriteFile(devicetest.AuditFolder(machine.Home), nil, 0o600))
		wantError(t, client.Act("run", rig.Args{"command": "touch never"}), protocol.Capacity)
		client.View("read", rig.Args{"sessionId": "bash"})
		client.View("close", rig.Args{"sessionId": "bash"})
		wantNoFile(t, machine, "never")
		rig.Must(t, os.Remove(devicetest.AuditFolder(machine.Home)))
		wantOutput(t, client.Run("echo mended"), "mended", 0)
	})
}

func TestTheAuditKeepsCommandsAndNothingElseThatIsTyped(t *testing.T) {
	t.Parallel()
	machine := bashMachine(t, writableRoot(t.TempDir()))
	client := machine.Stdio()
	client.Run("export GH_TOKEN=unlogged-1")
	client.View("input", rig.Args{"sessionId": "bash", "data": "read -p 'Name: '\n", "waitFor": "Name: "})
	client.View("input", rig.Args{"sessionId": "bash", "data": "unlogged-2\n"})
	client.Call("file_edit", rig.Args{"edits": []rig.Args{{"op": "create", "path": "notes.txt", "content": "unlogged-3"}}})
	if !client.Call("file_edit", rig.Args{"edits": []rig.Args{{"op": "replace", "path": "notes.txt", "old": "unlogged-4", "new": ""}}}).MCP.IsError {
		t.Fatal("an edit that cannot match was made")
	}
	log := rig.Succeed(t, machine.Command("audit", "--json"))
	for _, kept := range []string{"export GH_TOKEN=[masked]", "read -p 'Name: '", "notes.txt", `"outcome":"failed"`} {
		if !strings.Contains(log, kept) || strings.Contains(log, "unlogged") {
			t.Fatalf("want %s and nothing unlogged in:\n%s", kept, log)
		}
	}
}

func TestARecordingIsMadeAfterRedaction(t *testing.T) {
	t.Parallel()
	const typed = "correct-horse-battery"
	machine := bashMachine(t, rig.Args{"defaultProfile": "taped", "profiles": rig.Args{
		"taped": rig.Args{"command": "bash", "record": true}, "plain": rig.Args{"command": "bash"},
	}})
	client, window := machine.Stdio(), rig.StartOnTerminal(t, machine.Command("console"))
	client.View("run", rig.Args{"profile": "plain", "command": "echo unrecorded"})
	asking := client.Run(`read -rsp 'Password: ' word; echo "got <$word> ü"`)
	window.Expect("waits for a password")
	window.Type("secret " + asking.SessionID + "\r")
	window.Expect("(?i)hidden")
	window.Type(typed + "\r")
	client.View("read", rig.Args{"sessionId": asking.SessionID, "waitFor": "ü", "waitMs": 40000})
	client.View("resize", rig.Args{"sessionId": asking.SessionID, "cols": 91, "rows": 17})
	rig.Must(t, client.Session.Close())

	files, err := filepath.Glob(filepath.Join(machine.Home, "recordings", "*"))
	if err != nil || len(files) != 1 || !strings.Contains(files[0], asking.SessionID) {
		t.Fatalf("recordings: %v, %v", files, err)
	}
	recording, err := os.ReadFile(files[0])
	rig.Must(t, err)
	if text := string(recording); !strings.HasPrefix(text, `{"version":2,`) || strings.Contains(text, typed) ||
		!strings.Contains(text, "> ü") || !strings.Contains(text, `"r","91x17"`) {
		t.Errorf("the recording is:\n%s", text)
	}
}
