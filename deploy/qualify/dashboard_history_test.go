//go:build unix

package qualify

import (
	"fmt"
	"os"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

func TestHistoryInChromium(t *testing.T) {
	t.Parallel()
	relay, machine, device, network := rig.StartBashOnNetwork(t, writableRoot(t.TempDir()))
	client, tab := namedClient(t, relay, "ChatGPT"), browser.NewTab(t)
	for i := range 30 {
		client.Run(fmt.Sprintf("sh -c 'exit %d' step-%d", []int{2, 0, 0, 1, 0, 0, 127, 0, 0, 0}[i%10], i))
	}
	machine.Stdio().Run("echo local-only")
	tab.Open(relay.URL + "/activity")
	tab.Sees("#tally", "9 of 30 failed")
	tab.Tap("#failed")
	tab.Counts(".entry", 9)
	tab.Sees(".entry:first-child", "step-26exit 127")
	tab.Sees(".entry:first-child .where", "ChatGPT → laptop · bash")
	tab.Set("#words", "STEP-1")
	tab.Counts(".entry", 3)
	tab.Tap("#all")
	tab.Counts(".entry", 11)
	tab.Set("#words", "local-only")
	tab.Sees("#history", "Nothing matches.")
	tab.Set("#words", "")

	// A command's text cannot pass for its folder.
	client.View("run", rig.Args{"name": "moved", "cwd": "/usr", "command": "true in-a-folder"})
	tab.Sees(".entry:first-child .where", "moved · /usr")
	tab.Until(`document.querySelector(".entry .what").textContent === "true in-a-folder"`)

	// New rows arrive by themselves, and a long command's row gets its end.
	client.Effect("file_edit", rig.Args{"edits": []rig.Args{{"op": "create", "path": "notes.txt", "content": "x"}}})
	client.Run("DB_PASSWORD_PROD=hunter2 true '" + hostileMarkup + "'\necho second line\necho third line")
	client.View("run", rig.Args{"name": "build", "command": "echo compiling; until [ -e go ]; do sleep 0.1; done; (exit 3)", "waitFor": "compiling\n"})
	tab.Sees(".entry.running", "Output")
	tab.Sees("#history", "create /code/notes.txt")
	tab.Sees("#history", "DB_PASSWORD_PROD=[masked] true '"+hostileMarkup)
	tab.Counts("main img", 0)
	tab.Tap(".entry:nth-child(2) .what")
	tab.Sees(".entry:nth-child(2) .where", machine.UserHome)
	tab.Look("activity")

	network.Devices.Stall()
	tab.Tap("#failed")
	tab.Sees(".gap", "laptop is slow to answer")
	network.Devices.Cut()
	tab.Sees(".gap", "laptop is offline")
	network.Devices.Resume()
	tab.Counts(".entry", 9)

	// The command ends while neither side runs.
	device.Kill()
	relay.Kill()
	rig.Must(t, os.WriteFile(machine.UserHome+"/go", nil, 0o600))
	relay.Start()
	machine.StartDevice()
	tab.Open(relay.URL)
	tab.Sees("#latest .entry.failed:first-child", "(exit 3)exit 3")
	tab.Look("home")
	tab.Tap("#latest .entry:first-child .output")
	tab.Until(`location.pathname.startsWith("/watch/") && document.body.innerText.includes("compiling")`)
}

func TestHistoryOfSeveralMachinesInChromium(t *testing.T) {
	t.Parallel()
	relay, tab := rig.StartRelay(t), browser.NewTab(t)
	old, busy := machineOfFirstRelease(t), bashMachine(t, rig.Args{})
	busy.WriteAuditRows(120)
	old.Pair(relay, "old")
	busy.Pair(relay, "busy")
	old.StartDevice()
	busy.StartDevice()

	tab.Open(relay.URL + "/activity")
	for _, rows := range []int{50, 100} {
		tab.Counts(".entry", rows)
		tab.Sees("#older", "Show older")
		tab.Text(`document.querySelector("#older button").click()`) // a tap is repeated if the page moves, as it does here
	}
	tab.Counts(".entry", 127)
	tab.Counts("#older button", 0)
	tab.Until(`[...document.querySelectorAll(".entry time")].every((time, i, all) => !i || new Date(time.dateTime) <= new Date(all[i - 1].dateTime))`)
	tab.Open(relay.URL + "/activity?device=old")
	tab.Sees("#tally", "3 of 7 failed")
	tab.Sees(".entry.unknown", "echo listening; sleep 100no result")
	tab.Sees("#history", "DB_PASSWORD_PROD=[masked]")
	tab.Look("activity-machines")
	tab.Set("#words", "hunter2")
	tab.Sees("#history", "Nothing matches.")
}
