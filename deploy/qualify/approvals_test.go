//go:build unix

package qualify

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/device/devicetest"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// heldCall is a call that waits for the owner.
type heldCall struct {
	client               *rig.Client
	operation, RequestID string
	Hint                 string
}

func wantHeld(t *testing.T, client *rig.Client, reply rig.Reply) heldCall {
	t.Helper()
	if reply.Status != protocol.StatusAwaitingApproval {
		t.Fatalf("want awaiting_approval, got: %s", reply.Text)
	}
	held := rig.Decode[heldCall](t, reply)
	held.client, held.operation = client, reply.OperationID
	return held
}

func holdCommand(t *testing.T, client *rig.Client, command string) heldCall {
	t.Helper()
	return wantHeld(t, client, client.Act("run", rig.Args{"command": command}))
}

func (h heldCall) result() rig.Reply {
	return h.client.Call("terminal_result", rig.Args{"operationId": h.operation, "waitMs": 40000})
}

func (h heldCall) wantOutput(t *testing.T, output string) {
	t.Helper()
	wantOutput(t, rig.Decode[rig.View](t, h.result()), output, 0)
}

func (h heldCall) wantFailure(t *testing.T, code protocol.Code) {
	t.Helper()
	reply := h.result()
	if wantError(t, reply, code); reply.Status != protocol.StatusFailed {
		t.Fatalf("want failed, got: %s", reply.Text)
	}
}

// tellConsole runs commands through holdfast console, and returns what it printed.
func tellConsole(t *testing.T, machine *rig.Machine, commands string) string {
	t.Helper()
	cmd := machine.Command("console")
	cmd.Stdin = strings.NewReader(commands + "\n")
	return rig.Succeed(t, cmd)
}

func bashMachine(t *testing.T, config rig.Args) *rig.Machine {
	t.Helper()
	need.Program(t, "bash")
	machine := rig.NewMachine(t)
	machine.Configure(config)
	return machine
}

func wantNoFile(t *testing.T, machine *rig.Machine, name string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(machine.UserHome, name)); err == nil {
		t.Fatalf("%s exists, so a command ran that should not have", name)
	}
}

// eachTransport runs a test with a remote client, and with one on stdio.
func eachTransport(t *testing.T, config rig.Args, test func(*testing.T, *rig.Machine, *rig.Client)) {
	t.Parallel()
	t.Run("remote", func(t *testing.T) {
		t.Parallel()
		relay, machine, _ := rig.StartBash(t, config)
		test(t, machine, relay.Client())
	})
	t.Run("stdio", func(t *testing.T) {
		t.Parallel()
		machine := bashMachine(t, config)
		test(t, machine, machine.Stdio())
	})
}

func TestFiftyRacingApprovalsGiveOneEffect(t *testing.T) {
	eachTransport(t, rig.Args{"approval": "ask"}, func(t *testing.T, machine *rig.Machine, client *rig.Client) {
		held := holdCommand(t, client, "echo once >> ledger; cat ledger")
		processes, err := devicetest.ListProcesses(t.Context(), machine.Home)
		rig.Must(t, err)
		var won, lost atomic.Int32
		var racers sync.WaitGroup
		start := make(chan struct{})
		for range 50 {
			racers.Go(func() {
				<-start
				_, err := devicetest.Control[owner.Decided](t.Context(), processes[0], owner.ControlApprove, owner.Approval{ID: held.RequestID})
				if err == nil {
					won.Add(1)
				} else if protocol.AsError(err).Code == protocol.NotFound {
					lost.Add(1)
				}
			})
		}
		close(start)
		racers.Wait()
		if won.Load() != 1 || lost.Load() != 49 {
			t.Errorf("%d approvals took effect, and %d were told that they came late", won.Load(), lost.Load())
		}
		held.wantOutput(t, "once")
		// A second run would be ahead of this one in the session.
		check := holdCommand(t, client, "cat ledger")
		tellConsole(t, machine, "approve "+check.RequestID)
		check.wantOutput(t, "once")
	})
}

func TestWhatTheOwnerDoesNotApproveNeverRuns(t *testing.T) {
	eachTransport(t, rig.Args{"approval": "ask"}, func(t *testing.T, machine *rig.Machine, client *rig.Client) {
		denied := holdCommand(t, client, "touch never # \x1b[2K\u202e\necho second line")
		if !strings.Contains(denied.Hint, "`approve "+denied.RequestID+"`") || !strings.Contains(denied.Hint, "terminal_result") {
			t.Errorf("the hint is: %s", denied.Hint)
		}
		if shown := tellConsole(t, machine, "approvals\ndeny "+denied.RequestID); !strings.Contains(shown, "Rig asks to run in bash on ") ||
			!strings.Contains(shown, "  │ touch never # ‹ESC›[2K‹U+202E›\n  │ echo second line\n") {
			t.Errorf("the console showed:\n%s", shown)
		}
		denied.wantFailure(t, protocol.ApprovalDenied)

		// A request holds no place in its session, and is overtaken by one that is approved first.
		overtaken, first := holdCommand(t, client, "touch never"), holdCommand(t, client, "echo first")
		tellConsole(t, machine, "approve "+first.RequestID)
		first.wantOutput(t, "first")
		overtaken.wantFailure(t, protocol.ApprovalCancelled)

		interrupted := holdCommand(t, client, "touch never")
		client.View("input", rig.Args{"sessionId": "bash", "keys": []string{"ctrl-c"}})
		interrupted.wantFailure(t, protocol.ApprovalCancelled)

		reconfigured := holdCommand(t, client, "touch never")
		machine.Configure(rig.Args{"approval": "read-only"})
		tellConsole(t, machine, "reload")
		reconfigured.wantFailure(t, protocol.ApprovalCancelled)
		wantError(t, client.Act("run", rig.Args{"command": "touch never"}), protocol.Forbidden)
		client.View("read", rig.Args{"sessionId": "bash"})
		client.View("close", rig.Args{"sessionId": "bash"})
		wantNoFile(t, machine, "never")
	})
}

func TestAConsoleOpenedToApproveShowsTheRequestFirst(t *testing.T) {
	t.Parallel()
	machine := bashMachine(t, rig.Args{"approval": "ask"})
	client := machine.Stdio()
	held := holdCommand(t, client, "echo unseen")
	for range 25 { // more events than a console is given when it joins
		client.Call("approval_card", rig.Args{"operationId": held.operation})
	}
	window := rig.StartOnTerminal(t, machine.Command("console"))
	window.Expect(`echo unseen(?s:.*)approve ` + held.RequestID)
	window.Type("approve " + held.RequestID + "\r")
	held.wantOutput(t, "unseen")
}

func TestAReloadEndsOnlyTheRequestsThatItConcerns(t *testing.T) {
	t.Parallel()
	config := writableRoot(t.TempDir())
	config["approval"], config["defaultProfile"] = "ask", "kept"
	config["profiles"] = rig.Args{"kept": rig.Args{"command": "bash"}, "moved": rig.Args{"command": "bash"}}
	machine := bashMachine(t, config)
	client := machine.Stdio()
	kept, moved := holdCommand(t, client, "echo kept"), wantHeld(t, client, client.Act("run", rig.Args{"profile": "moved", "command": "touch never"}))
	edit := wantHeld(t, client, client.Call("file_edit", rig.Args{"edits": []rig.Args{{"op": "create", "path": "new.txt", "content": "x"}}}))

	config["roots"] = writableRoot(t.TempDir())["roots"]
	config["profiles"] = rig.Args{"kept": rig.Args{"command": "bash"}, "moved": rig.Args{"command": "bash", "cwd": t.TempDir()}}
	machine.Configure(config)
	tellConsole(t, machine, "reload\nallow "+kept.RequestID)
	kept.wantOutput(t, "kept")
	moved.wantFailure(t, protocol.ApprovalCancelled)
	edit.wantFailure(t, protocol.ApprovalCancelled)

	config["systemStatus"] = true
	machine.Configure(config)
	tellConsole(t, machine, "reload")
	wantOutput(t, client.Run("echo within the period"), "within the period", 0)
}

// An answer that is approved late must not reach the shell, which would run and log it.
func TestInputIsCancelledWhenItsProgramHasEnded(t *testing.T) {
	t.Parallel()
	machine := bashMachine(t, rig.Args{"approval": "ask"})
	client := machine.Stdio()
	wantError(t, client.Act("input", rig.Args{"sessionId": "bash", "data": "x"}), protocol.UnknownSession) // and the owner is not asked
	asking := wantHeld(t, client, client.Act("run", rig.Args{"command": "printf 'Name: '; until [ -e over ]; do sleep 0.05; done", "waitFor": "Name: "}))
	tellConsole(t, machine, "approve "+asking.RequestID)
	asking.result()
	answer := wantHeld(t, client, client.Act("input", rig.Args{"sessionId": "bash", "data": "touch never\n"}))
	rig.Must(t, os.WriteFile(filepath.Join(machine.UserHome, "over"), nil, 0o600))
	answer.wantFailure(t, protocol.ApprovalCancelled)
	if log := rig.Succeed(t, machine.Command("audit", "--json")); strings.Contains(log, "touch never") {
		t.Errorf("the answer was logged:\n%s", log)
	}
}

func TestPolicyGoesByProfileAndCoversFiles(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	config := writableRoot(root)
	config["approval"], config["defaultProfile"] = "ask", "free"
	config["profiles"] = rig.Args{
		"free": rig.Args{"command": "bash", "approval": "off"}, "guarded": rig.Args{"command": "bash", "approval": "ask"},
		"shut": rig.Args{"command": "bash", "approval": "read-only"},
	}
	machine := bashMachine(t, config)
	client := machine.Stdio()
	wantOutput(t, client.Run("echo free"), "free", 0)
	wantError(t, client.Act("open", rig.Args{"profile": "shut"}), protocol.Forbidden)

	edit := wantHeld(t, client, client.Call("file_edit", rig.Args{"edits": []rig.Args{{"op": "create", "path": "new.txt", "content": "the plan\n"}}}))
	if shown := tellConsole(t, machine, "approve "+edit.RequestID); !strings.Contains(shown, "│ + the plan") || edit.result().Status != protocol.StatusDone {
		t.Errorf("the console showed:\n%s", shown)
	}
	wantFile(t, filepath.Join(root, "new.txt"), "the plan\n")

	opened := wantHeld(t, client, client.Act("open", rig.Args{"profile": "guarded", "name": "prod"}))
	tellConsole(t, machine, "approve "+opened.RequestID)
	opened.result()
	if reply := client.Act("run", rig.Args{"name": "prod", "profile": "free", "command": "touch never"}); !reply.MCP.IsError {
		t.Errorf("naming another profile reached the guarded shell: %s", reply.Text)
	}
	machine.Configure(rig.Args{})
	tellConsole(t, machine, "reload")
	wantHeld(t, client, client.Act("run", rig.Args{"sessionId": "prod", "command": "touch never"}))
	wantNoFile(t, machine, "never")
}

func TestAPeriodIsOneClientsAndEndsWithTheProcess(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, rig.Args{"approval": "ask"})
	trusted, other := relay.Client(), relay.Client()
	held := holdCommand(t, trusted, "echo private-words")
	if device.Expect("waits for approval: .*approve " + held.RequestID); strings.Contains(device.Output(), "private-words") {
		t.Error("the device's log quotes the command")
	}
	if shown := tellConsole(t, machine, "allow "+held.RequestID+"\napprovals"); strings.Count(shown, "Rig need not ask for 6h") != 2 {
		t.Errorf("the console showed:\n%s", shown)
	}
	held.wantOutput(t, "private-words")
	wantOutput(t, trusted.Run("echo free"), "free", 0)
	tellConsole(t, machine, "revoke rig")
	held = holdCommand(t, trusted, "echo again")
	tellConsole(t, machine, "allow "+held.RequestID+" 2d")
	held.wantOutput(t, "again")

	waiting := holdCommand(t, other, "touch never")
	device.Stop()
	waiting.wantFailure(t, protocol.ApprovalCancelled)
	machine.StartDevice()
	trusted.Epoch = ""
	holdCommand(t, trusted, "touch never")
	wantNoFile(t, machine, "never")
}

func TestRetriesShareOneRequest(t *testing.T) {
	eachTransport(t, rig.Args{"approval": "ask"}, func(t *testing.T, machine *rig.Machine, client *rig.Client) {
		call := rig.Args{"command": "echo once >> ledger; cat ledger"}
		if client.Token != "" {
			call["operationId"] = uuid.NewString()
		}
		held := wantHeld(t, client, client.Act("run", call))
		call["waitMs"] = 30000
		if retry := client.Act("run", call); !retry.Replayed || wantHeld(t, client, retry) != held {
			t.Errorf("the retry got: %s", retry.Text)
		}
		if client.Token != "" {
			wantError(t, client.Act("run", rig.Args{"command": call["command"]}), protocol.AlreadyWaiting)
		}
		if shown := tellConsole(t, machine, "approvals"); strings.Count(shown, "asks to run") != 1 {
			t.Errorf("the console showed:\n%s", shown)
		}
		tellConsole(t, machine, "approve "+held.RequestID)
		if retry := client.Act("run", call); !retry.Replayed || retry.OperationID != held.operation {
			t.Errorf("a retry after the approval got: %s", retry.Text)
		}
		held.wantOutput(t, "once")
		if again := holdCommand(t, client, "echo once >> ledger; cat ledger"); again.operation == held.operation {
			t.Error("a call made after the result was collected was taken for a retry")
		}
	})
}

func TestPauseCoversTheMachineUntilItIsResumed(t *testing.T) {
	t.Parallel()
	relay, machine := rig.StartRelay(t), bashMachine(t, rig.Args{"approval": "ask"})
	machine.Pair(relay, "laptop")
	window := machine.StartDeviceOnTerminal()
	remote, local := relay.Client(), machine.Stdio()

	long := holdCommand(t, remote, "echo one\necho two")
	window.Expect(`Waiting for you \(approve ` + long.RequestID)
	window.Type("allow " + long.RequestID + "\r")
	window.Expect(`echo two(?s:.*)Approve all 17 bytes above\?`)
	window.Type("y\r")
	long.wantOutput(t, "one\ntwo")

	waiting := holdCommand(t, local, "touch never")
	window.Type("pause\r")
	window.Expect("Paused: ")
	waiting.wantFailure(t, protocol.Forbidden)
	for _, client := range []*rig.Client{remote, local, machine.Stdio()} {
		reply := client.Act("run", rig.Args{"command": "touch never"})
		if wantError(t, reply, protocol.Forbidden); !strings.Contains(reply.Text, "`resume` in `holdfast console`") {
			t.Errorf("the refusal does not say how to resume: %s", reply.Text)
		}
	}
	remote.View("input", rig.Args{"sessionId": "bash", "keys": []string{"ctrl-c"}})
	remote.View("close", rig.Args{"sessionId": "bash"})

	tellConsole(t, machine, "resume")
	holdCommand(t, remote, "touch never") // its period is over
	holdCommand(t, local, "touch never")
	wantNoFile(t, machine, "never")
}

// authenticatorCode plays the owner's app (RFC 6238), and shares no code with the device.
func authenticatorCode(seed []byte, at time.Time) string {
	mac := hmac.New(sha1.New, seed)
	mac.Write(binary.BigEndian.AppendUint64(nil, uint64(at.Unix()/30)))
	sum := mac.Sum(nil)
	return fmt.Sprintf("%06d", binary.BigEndian.Uint32(sum[sum[19]%16:])%(1<<31)%1e6)
}

func TestAnAuthenticatorCodeApprovesOnce(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, rig.Args{"approval": "ask"})
	remote, local := relay.Client(), machine.Stdio()
	enrol := rig.StartOnTerminal(t, machine.Command("authenticator", "enrol"))
	seed, err := base32.StdEncoding.DecodeString(enrol.Expect(`█(?s:.*) ([A-Z2-7]{32})\s`)[1])
	rig.Must(t, err)
	enrol.Expect("Code that the app shows: ")
	enrolledAt := time.Now()
	enrol.Type(authenticatorCode(seed, enrolledAt) + "\r")
	enrol.Expect("Enrolled")

	held, next := holdCommand(t, remote, "echo by code"), holdCommand(t, local, "touch never")
	code := authenticatorCode(seed, enrolledAt.Add(30*time.Second))
	give := func(to heldCall, code string) rig.Reply {
		return to.client.Call("approval_code", rig.Args{"operationId": to.operation, "code": code})
	}
	wantError(t, give(held, authenticatorCode(seed, enrolledAt)), protocol.Forbidden)
	wantText(t, give(held, code), "approved")
	held.wantOutput(t, "by code")
	if reply := give(next, code); !strings.Contains(reply.Text, "has been used") {
		t.Errorf("another process took the same code: %s", reply.Text)
	}
	holdCommand(t, remote, "touch never")
	wantNoFile(t, machine, "never")
	if logs := relay.Output() + device.Output() + rig.Succeed(t, machine.Command("audit", "--json")); strings.Contains(logs, `"`+code) || strings.Contains(logs, " "+code) {
		t.Errorf("the code was logged:\n%s", logs)
	}
}
