//go:build unix

package qualify

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

// holdIn holds a command for a session of its own.
func holdIn(t *testing.T, client *rig.Client, session, command string) heldCall {
	t.Helper()
	return wantHeld(t, client, client.Act("run", rig.Args{"command": command, "name": session}))
}

func (h heldCall) wantWaiting(t *testing.T) {
	t.Helper()
	if reply := h.client.Call("terminal_result", rig.Args{"operationId": h.operation, "waitMs": 0}); reply.Status != protocol.StatusAwaitingApproval {
		t.Fatalf("it no longer waits: %s", reply.Text)
	}
}

func TestPhoneDecidesOnlyWhatItShows(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	config := writableRoot(root)
	config["approval"] = "ask"
	relay, machine, device := rig.StartBash(t, config)
	client, tab := namedClient(t, relay, "ChatGPT"), browser.NewTab(t)
	tab.Open(relay.URL + "/unlock")

	// The page slides when the last card goes, and the other's button comes under the finger.
	for _, button := range []string{".approve", ".deny"} {
		upper, lower := holdIn(t, client, "upper", "touch never"), holdIn(t, client, "lower", "true")
		tab.Counts(".request", 2)
		lowest := ".request:not(:has(~ .request)) " + button
		tab.Sees(lowest+":not([aria-disabled])", "")
		tab.Text("scrollTo(0, 1e6)")
		// In the page, so that the second tap follows the slide however loaded the machine is.
		tab.Text(fmt.Sprintf(`new MutationObserver((_, self) => document.querySelectorAll(".request").length === 1 && (self.disconnect(), document.querySelector(%q).click()))
			.observe(waiting, {childList: true})`, button))
		tab.Tap(lowest)
		tab.Counts(".request", 1)
		lower.result()
		tab.Until(`document.activeElement.matches(".outcome")`)
		tab.Sees(".request "+button+":not([aria-disabled])", "")
		upper.wantWaiting(t)
		tab.Tap(".deny")
		upper.wantFailure(t, protocol.ApprovalDenied)
		tab.Tap(".dismiss-all")
	}

	// Fields stand apart from the text, and a line that wraps is still one line.
	long := "echo " + strings.Repeat("long ", 20)
	wantHeld(t, client, client.Act("run", rig.Args{"name": "a", "cwd": root, "job": "nightly", "command": long + "\necho\tsecond"}))
	mimic := holdIn(t, client, "b", "(in "+root+") echo hi")
	tab.Sees(".request .fields", "Folder"+root+"Logged as jobnightly")
	tab.Counts(".request:nth-of-type(1) .line", 2)
	tab.Counts(".request:nth-of-type(2) .fields dt", 3)
	tab.Look("requests")

	// A length that was picked outlasts a reconnect, and a period approves nothing else.
	tab.Set(".request select", "60")
	relay.Kill()
	tab.Sees("#bar", "Reconnecting")
	relay.Start()
	device.Expect(rig.Connected)
	tab.Sees("#bar", "Live")
	tab.Tap(".approve-for")
	tab.Until(`/(1 min|under a minute) left/.test(document.querySelector(".period")?.textContent)`)
	tab.Sees(".outcome", "It ran: exit 0.")
	mimic.wantWaiting(t)
	tab.Tap(".lock")
	tab.Counts(".period", 0)

	// Each request that Unlock names has an outcome of its own.
	holdIn(t, client, "b", "touch never")
	file := filepath.Join(root, "notes.txt")
	rig.Must(t, os.WriteFile(file, []byte("old\n"), 0o600))
	wantHeld(t, client, client.Effect("file_edit", rig.Args{"edits": []rig.Args{{"op": "create", "path": "new.txt", "content": "x"}}}))
	rig.Must(t, os.Rename(file, filepath.Join(root, "new.txt")))
	tab.Sees("#unlock", "also approves the 3 requests")
	tab.Tap("#unlock-now")
	tab.Sees(".outcome", "It ran and failed: exit 2.")
	tab.Sees(".outcome", "Nothing ran, because its session had other input")
	tab.Sees(".outcome", "It was approved, but did not run: ")
	tab.Look("outcomes")
	wantNoFile(t, machine, "never")

	// The page follows who is waiting, and takes any length from its address.
	tab.Open(relay.URL + "/unlock?seconds=300&device=laptop")
	tab.Tap("#unlock-now")
	tab.Sees(".period", "5 min left")
	twin := namedClient(t, relay, "ChatGPT")
	tab.Text("scrollTo(0, 1e6)")
	second := holdIn(t, twin, "twin", "echo twin")
	tab.Sees("#bar .count", "1 waiting")
	tab.Until(`document.querySelector("[name=client]").selectedOptions[0].text === "ChatGPT (2)"`)
	tab.Tap("#unlock-now")
	second.wantOutput(t, "twin")

	tab.Open(relay.URL + "/clients")
	tab.Tap(".name")
	tab.Set("dialog input", "chatgpt")
	tab.Tap(".rename button")
	tab.Sees("dialog .notice", "Another client is called")
	tab.Set("dialog input", "Work chat")
	tab.Tap(".rename button")
	tab.Sees(".period", "Work chat is unlocked on laptop")
	tab.Look("clients-twins")
	wantOutput(t, twin.View("run", rig.Args{"name": "twin", "command": "echo named"}), "named", 0)
	if log := rig.Succeed(t, machine.Command("audit", "--client", "Work chat")); !strings.Contains(log, "echo named") {
		t.Errorf("the audit log has:\n%s", log)
	}
}

func TestPhoneOverAStalledLink(t *testing.T) {
	t.Parallel()
	relay, machine, device, network := rig.StartBashOnNetwork(t, rig.Args{"approval": "ask"})
	client, tab := namedClient(t, relay, "ChatGPT"), browser.NewTab(t)
	held := holdIn(t, client, "held", "touch never")
	tab.Open(relay.URL + "/unlock")

	// Either leg may stall. What was reported as failed does nothing when it arrives.
	for _, leg := range []*rig.Route{&network.Devices, &network.Others} {
		tab.Sees("#unlock-now:not([aria-disabled])", "")
		leg.Stall()
		tab.Tap("#unlock-now")
		tab.Tap(".approve")
		tab.Counts("[aria-busy]", 2)
		tab.Counts("[aria-busy]", 0)
		tab.Told("in time")
		leg.Resume()
		check := holdIn(t, client, "check", "true") // it passes along both legs, behind them
		tellConsole(t, machine, "deny "+check.RequestID)
		tab.Counts(".request", 1)
		held.wantWaiting(t)
	}
	tab.Tap(".deny")
	held.wantFailure(t, protocol.ApprovalDenied)
	tab.Counts(".request", 0) // Unlock then rests, and so cannot seem to have come before the Deny

	// A period stays in view, and can be ended, while its machine is offline.
	tab.Tap("#unlock-now")
	tab.Sees(".period", "ChatGPT is unlocked on laptop")
	network.Devices.Stall()
	network.Devices.Cut()
	tab.Sees(".period", "laptop is offline")
	tab.Tap(".lock")
	tab.Sees(".period", "Ends as soon as laptop hears")
	relay.Stop()
	tab.Sees("#bar", "Reconnecting")
	relay.Start()
	tab.Sees("#bar", "Live")
	tab.Sees(".period", "Ends as soon as laptop hears")
	tab.Look("offline-period")
	network.Devices.Resume()
	device.Expect(rig.Connected)
	holdIn(t, client, "held", "touch never")
	tab.Counts(".period", 0)

	network.Devices.Stall()
	tab.Tap("#stop")
	tab.Sees("#bar", "laptop has not heard yet")
	network.Devices.Resume()
	tab.Sees("#bar", "Nothing new can start")
	wantNoFile(t, machine, "never")
}

func TestPhoneAddressesDevicesByIdentity(t *testing.T) {
	t.Parallel()
	relay, _, _ := rig.StartBash(t, rig.Args{"approval": "ask"})
	other := bashMachine(t, rig.Args{"approval": "ask"})
	other.Pair(relay, "other")
	other.StartDevice()
	client, tab := relay.Client(), browser.NewTab(t)

	tab.Open(relay.URL + "/unlock")
	tab.Set("[name=device]", "*")
	tab.Tap("#unlock-now")
	tab.Counts(".period", 2)
	tab.Tap(".lock-all")
	tab.Counts(".period", 0)

	tab.Open(relay.URL)
	tab.Tap(`[aria-label="Manage laptop"]`)
	elsewhere, csrf, _ := signInOwner(t, relay)
	for _, body := range []string{`{"device": "laptop", "args": {"name": "desk"}}`, `{"device": "other", "args": {"name": "laptop"}}`} {
		if status, text := ownerRequest(t, elsewhere, http.MethodPost, relay.URL+"/api/rename-device", body, csrf); status != http.StatusOK {
			t.Fatalf("renaming gives %d %s", status, text)
		}
	}
	tab.Sees(".device h2", "desk")
	tab.Tap("dialog .revoke")
	tab.Sees("dialog h2", "Revoke desk?")
	tab.Tap(".confirm")
	tab.Counts(".device", 1)
	if devices := client.Devices(); len(devices) != 1 || devices[0].DeviceID != "laptop" {
		t.Fatalf("left: %+v", devices)
	}

	tab.Open(relay.URL + "/no/such/page")
	tab.Sees("h1", "There is no such page")
	tab.Look("not-found")
	tab.Open(relay.URL + "/pair")
	tab.Look("pair")
	tab.Tap("#stop")
	tab.Sees("#bar", "Stopped")
}

func TestPhoneOutlastsARestartOfUp(t *testing.T) {
	t.Parallel()
	machine, tab, address := bashMachine(t, rig.Args{}), browser.NewTab(t), rig.FreeAddress(t)
	start := func() *rig.Process {
		up := rig.Start(t, machine.Command("up", "--listen", address))
		up.Expect(rig.Connected)
		return up
	}
	up := start()
	tab.Open(strings.TrimSpace(rig.Succeed(t, machine.Command("dashboard"))))
	tab.Sees("h1", "One step to go")
	token, err := os.ReadFile(filepath.Join(machine.Home, "local-token"))
	rig.Must(t, err)
	rig.ConnectWithToken(t, "http://"+address, string(token))
	tab.Counts("#first-visit[hidden]", 1)

	up.Stop()
	start()
	tab.Sees("#bar", "Signed out")
	tab.Tap("#bar button")
	tab.Sees("h1", "Sign in first")
	tab.Look("signed-out")
	// The advice works in a window that has neither this build on its PATH nor this home.
	advice := exec.Command("sh", "-c", tab.Text(`document.querySelector("pre").textContent`))
	advice.Env = rig.Environ()
	tab.Open(strings.TrimSpace(rig.Succeed(t, advice)))
	tab.Sees("#bar", "1 of 1 device online")
	tab.Counts("#first-visit[hidden]", 1)
}

func TestRevokingAClientEndsItsWait(t *testing.T) {
	t.Parallel()
	relay, machine, _ := rig.StartBash(t, nil)
	client := relay.Client()
	view := client.View("run", rig.Args{"command": "echo began; until [ -e go ]; do sleep 0.05; done; echo later$((1+1))", "waitFor": "began"})
	answered := make(chan string)
	go func() {
		reply, err := client.Try(t.Context(), "terminal_read", rig.Args{"sessionId": view.SessionID, "waitMs": 40000})
		answered <- fmt.Sprint(reply.Text, err)
	}()
	relay.Expect("tool call received.*terminal_read")
	rig.Succeed(t, relay.Command("revoke-all"))
	if text := <-answered; !strings.Contains(text, "revoked") {
		t.Errorf("the client got: %s", text)
	}
	rig.Must(t, os.WriteFile(filepath.Join(machine.UserHome, "go"), nil, 0o600))
}

func TestCtrlCPassesAPauseInAnySpelling(t *testing.T) {
	t.Parallel()
	machine := bashMachine(t, rig.Args{})
	client := machine.Stdio()
	session := client.Run("true").SessionID
	tellConsole(t, machine, "pause")
	for _, key := range []string{"c+c", "C-C", "^C", "Control+c", "\x03"} {
		client.View("input", rig.Args{"sessionId": session, "keys": []string{key}, "waitMs": 0})
	}
	for _, keys := range [][]string{{"ctrl-c", "enter"}, {"alt-ctrl-c"}, {"c"}} {
		wantError(t, client.Act("input", rig.Args{"sessionId": session, "keys": keys}), protocol.Forbidden)
	}
}

func TestTheConsoleShowsEveryFieldAndTheOutcome(t *testing.T) {
	t.Parallel()
	machine := bashMachine(t, rig.Args{"approval": "ask"})
	client, folder := machine.Stdio(), t.TempDir()
	unseen := holdIn(t, client, "other", "touch never")
	held := wantHeld(t, client, client.Act("run", rig.Args{"command": "false ", "cwd": folder, "job": "nightly"}))
	refused := machine.Command("console")
	refused.Stdin = strings.NewReader("approve " + held.RequestID + " 7d\n")
	if stdout, stderr, code := rig.Output(t, refused); code == 0 || !strings.Contains(stdout+stderr, "type allow <request>") {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
	shown := tellConsole(t, machine, "allow "+held.RequestID)
	held.result()
	shown += tellConsole(t, machine, "approvals")
	for _, want := range []string{"  Folder: " + folder + "\n  Logged as job: nightly\n  │ false‹SPACE›\n", unseen.RequestID + " is still waiting", "It ran and failed: exit 1."} {
		if !strings.Contains(shown, want) {
			t.Errorf("no %q in:\n%s", want, shown)
		}
	}
	unseen.wantWaiting(t)
}

func TestACardsApprovalDoesNothingLateAndItsOutcomeLasts(t *testing.T) {
	t.Parallel()
	relay, machine, _, network := rig.StartBashOnNetwork(t, rig.Args{"approval": "ask"})
	remote := relay.Client()
	hostCards(t, relay, remote, "")
	held := holdIn(t, remote, "held", "touch never")
	nonce := held.nonce()
	network.Devices.Stall()
	wantError(t, held.decide(nonce), protocol.DeviceOffline)
	network.Devices.Resume()
	heldUpByTheChat := rig.Args{"operationId": held.operation, "nonce": nonce, "decision": "approve", "madeAt": time.Now().Add(-time.Minute).UnixMilli()}
	wantError(t, remote.Call("approval_decide", heldUpByTheChat), protocol.NotExecuted)
	held.wantWaiting(t)

	// On stdio there is no relay to keep a receipt.
	local := machine.Stdio()
	failed := holdIn(t, local, "local", "false")
	tellConsole(t, machine, "approve "+failed.RequestID)
	failed.result()
	rig.Must(t, local.Session.Close())
	card := machine.Stdio().Call("approval_view", rig.Args{"operationId": failed.operation}).MCP.Meta["holdfast/card"]
	if shown := fmt.Sprint(card); !strings.Contains(shown, "It ran and failed: exit 1.") {
		t.Errorf("after a restart the card has %s", shown)
	}
	wantError(t, remote.Call("approval_view", rig.Args{"operationId": failed.operation}), protocol.NotFound)
}
