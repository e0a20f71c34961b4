//go:build unix

package qualify

import (
	"bufio"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

// planted begins each secret, and what follows it says how that one got in.
var planted = regexp.MustCompile(`plantd[\w-]*`)

func wantNothingPlanted(t *testing.T, where, text string) {
	t.Helper()
	if found := planted.FindAllString(text, 5); found != nil {
		t.Errorf("%s has %q", where, found)
	}
}

func TestASecretInACommandIsRepeatedNowhere(t *testing.T) {
	t.Parallel()
	hook, temporary, backups := startWebhook(t), t.TempDir(), t.TempDir()
	config := writableRoot(t.TempDir())
	config["defaultProfile"], config["profiles"] = "bash", rig.Args{"bash": rig.Args{"command": "bash"}, "guarded": rig.Args{"command": "bash", "approval": "ask"}}
	relay, machine := rig.StartRelay(t, "HOLDFAST_NOTIFY_URL="+hook.url), bashMachine(t, config)
	machine.Env = append(machine.Env, "TMPDIR="+temporary)
	machine.Pair(relay, "laptop")
	device := machine.StartDeviceOnTerminal()
	sender, other := relay.Client(), relay.Client()
	browser, csrf, _ := signInOwner(t, relay)

	// look searches all that the other client and the dashboard are told of a session.
	look := func(name string, actions ...string) {
		t.Helper()
		replies := []rig.Reply{other.Call("device_status", nil)}
		for _, action := range actions {
			args := rig.Args{"sessionId": name}
			if action == "run" {
				args["command"] = "true"
			}
			replies = append(replies, other.Act(action, args))
		}
		for _, reply := range replies {
			wantNothingPlanted(t, "a reply to another client", reply.Text+string(reply.Result))
		}
		_, updates := ownerStream(t, browser, http.MethodPost, relay.URL+"/api/updates", "{}", csrf)
		for lines, line := bufio.NewReader(updates), ""; !strings.Contains(line, `"sessions":[`); {
			var err error
			line, err = lines.ReadString('\n')
			rig.Must(t, err)
			wantNothingPlanted(t, "the dashboard", line)
		}
	}
	input := func(name, data, waitFor string) {
		sender.View("input", rig.Args{"sessionId": name, "data": data, "waitFor": waitFor, "waitMs": 60000})
	}
	const stay = "echo ready-$((1+1)); sleep 1000"
	for name, command := range map[string]string{
		"named":   "GITHUB_TOKEN=plantd-named DB_PASSWORD_PROD='plantd two'; " + stay,
		"options": ": aws configure set aws_secret_access_key plantd-setter; : psql -c \"ALTER USER a PASSWORD 'plantd-sql'\"\n" + stay,
		"long":    "sudo() { :; }; echo plantd-before-the-cut" + strings.Repeat("-x", 300) + " | sudo -S true; " + stay,
	} {
		sender.View("run", rig.Args{"name": name, "job": name, "cwd": "/", "command": command, "waitFor": "ready-2", "waitMs": 60000})
		wantError(t, other.Act("run", rig.Args{"sessionId": name, "command": "API_KEY=plantd-refused true"}), protocol.SessionBusy)
		look(name, "run", "read")
	}

	// The terminal echoes a typed command, so that session's output is not searched.
	sender.View("run", rig.Args{"name": "typed", "command": "true"})
	input("typed", "A_TOKEN=plantd-typed sleep 1\n", "sleep 1")
	input("typed", "B_TOKEN=plantd-ahead; "+stay+"\n", "ready-2")
	look("typed", "run")

	if asking := sender.View("run", rig.Args{"name": "prompt", "command": `read -rsp 'Password: ' p; echo "got $p"; ` + stay}); asking.State != "secret" {
		t.Fatalf("got %+v", asking)
	}
	input("prompt", "plantd-at-the-prompt\n", "ready-2")
	look("prompt", "run", "read")
	sender.Effect("file_edit", rig.Args{"edits": []rig.Args{{"op": "create", "path": ".env", "content": "TOKEN=plantd-in-a-file"}}})
	device.Expect(`\.env`)
	wantNothingPlanted(t, "the console", device.Output())

	// Only its own approval shows a command whole.
	sender.Act("run", rig.Args{"profile": "guarded", "command": "C_TOKEN=plantd-held true"})
	device.Type("deny " + device.Expect(`approve (\w+), or`)[1] + "\r")
	wantAuditRow(t, machine, `denied by console .*C_TOKEN=\[masked\] true`)
	look("named")

	_, history := ownerRequest(t, browser, http.MethodPost, relay.URL+"/api/history", `{"device":"laptop","args":{"limit":100}}`, csrf)
	if wantNothingPlanted(t, "History", history); !strings.Contains(history, "B_TOKEN=[masked]") {
		t.Errorf("History is: %s", history)
	}
	device.Stop()
	machine.StartDevice()
	other.Epoch = ""
	look("named", "run")

	rig.Succeed(t, relay.Command("backup", filepath.Join(backups, "backup")))
	wantNothingPlanted(t, "the relay's log", relay.Output())
	for len(hook.notices) > 0 {
		wantNothingPlanted(t, "a notification", <-hook.notices)
	}
	for _, folder := range []string{relay.Data, backups, machine.Home, machine.UserHome, temporary} {
		rig.Must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				content, _ := os.ReadFile(path) // a temporary file may have gone
				wantNothingPlanted(t, path, string(content))
			}
			return nil
		}))
	}
}
