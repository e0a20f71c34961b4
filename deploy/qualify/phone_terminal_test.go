//go:build unix

package qualify

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// lineInView is the line at the middle of the output box, and where on the screen it is.
const lineInView = `((box) => {
	const {offsetNode: node, offset} = document.caretPositionFromPoint(box.x + 20, box.y + box.height / 2)
	const start = node.data.lastIndexOf("\n", offset - 1) + 1, range = new Range()
	range.setStart(node, start), range.setEnd(node, start + 1)
	return node.data.slice(start, node.data.indexOf("\n", offset)) + " at " + Math.round(range.getBoundingClientRect().y)
})(output.getBoundingClientRect())`

const atEnd = `output.scrollHeight - output.scrollTop - output.clientHeight < 4`

// release lets a command go on that waits for a file.
func release(t *testing.T, machine *rig.Machine, name string) {
	t.Helper()
	rig.Must(t, os.WriteFile(filepath.Join(machine.UserHome, name), nil, 0o600))
}

func awaitIdle(t *testing.T, client *rig.Client, session string) rig.View {
	t.Helper()
	for {
		if view := rig.Decode[rig.View](t, client.Call("terminal_read", rig.Args{"sessionId": session, "waitMs": 20000, "maxBytes": 1000})); view.State == "idle" {
			return view
		}
	}
}

// copied taps an entry of the menu, and waits for the clipboard to satisfy a condition on text.
func copied(tab browser.Tab, entry, condition string) {
	tab.Text(`navigator.clipboard.write = async ([item]) => { window.text = await (await item.getType("text/plain")).text() }`)
	tab.Tap(".others")
	tab.Tap(entry)
	tab.Until(condition)
}

func TestPhoneReadsAllOfASession(t *testing.T) {
	t.Parallel()
	relay, machine, device, network := rig.StartBashOnNetwork(t, nil)
	client, tab := relay.Client(), browser.NewTab(t)
	tab.Open(relay.URL)
	const waitFor = `w() { until [ -e $1 ]; do sleep 0.05; done; }; `
	run := func(command string) rig.View {
		return client.View("run", rig.Args{"name": "build", "command": command, "waitMs": 0})
	}
	id := run(`seq -f "line %g of a build, with words enough to fill the row" 138000`).SessionID // 7.7 MiB
	middle := awaitIdle(t, client, id).Cursor
	run(waitFor + `echo 'é <b>Needle</b>'; seq -f "more %g" 3000; w one; seq -f "later %g" 3000; w two; echo offline; w three; seq -f "flood %g" 60000; false`)

	tab.Open(relay.URL + "/watch/laptop/build")
	tab.Sees("#output", "more 3000")
	tab.Until(atEnd + ` && output.clientHeight > innerHeight * 0.8 && output.textContent.length < 200000`)
	tab.Look("session")

	// It holds still under a finger, a hidden tab, a stall and restarts, while output goes on.
	tab.Swipe("#output", 250)
	tab.Sees("#to-end", "Latest")
	place := tab.Text(lineInView)
	stays := func(after string) {
		t.Helper()
		if now := tab.Text(lineInView); now != place {
			t.Fatalf("after %s the view moved from %q to %q", after, place, now)
		}
	}
	release(t, machine, "one")
	tab.Sees("#output", "later 1\n")
	stays("more output")
	tab.SetHidden(true)
	network.Devices.Stall()
	network.Devices.Cut()
	release(t, machine, "two")
	tab.SetHidden(false)
	tab.Sees("#notices", "laptop is offline")
	tab.Look("session-offline")
	relay.Kill()
	relay.Start()
	network.Devices.Resume()
	device.Expect(rig.Connected)
	tab.Counts("#notices .notice", 0)
	stays("a reconnect")
	device.Kill() // its shells go on
	tab.Sees("#notices", "laptop is offline")
	device, client.Epoch = machine.StartDevice(), ""
	tab.Counts("#notices .notice", 0)
	stays("a restart of the device")
	tab.Open(tab.Text("location.href"))
	tab.Until(lineInView + fmt.Sprintf(" === %q", place))
	tab.Tap("#to-end")
	tab.Sees("#output", "later 3000\noffline\n")

	// Find covers what the page has not fetched, and the start can be reached.
	tab.Tap(".find")
	tab.Type("LINE 7000")
	tab.Sees("#matches", "11 of 11")
	tab.Tap("#later")
	tab.Sees("#matches", "1 of 11")
	tab.Until(`document.querySelector("mark.current").nextSibling.data.startsWith(" of a build")`)
	const matchInView = `((m, box) => m.top > box.top && m.bottom < box.bottom)(document.querySelector("mark.current").getBoundingClientRect(), output.getBoundingClientRect())`
	tab.Until(matchInView)
	tab.Do(browser.Desktop()) // the lines wrap differently
	tab.Until(`innerWidth > 360 && ` + matchInView)
	tab.Look("session-find")
	tab.Until(matchInView)
	tab.Tap(".find")
	tab.Tap(".others")
	tab.Look("session-menu")
	tab.Tap(".to-start")
	tab.Sees("#output .command", `seq -f "line %g`)
	tab.Open(fmt.Sprintf("%s/watch/laptop/%s?at=%d", relay.URL, id, middle))
	tab.Sees("#output", "é <b>Needle</b>")
	copied(tab, ".copy-latest", `/^\$ w\(\).*\né <b>Needle<\/b>\nmore 1\n[^$]*later 3000\noffline\n$/.test(window.text)`)
	copied(tab, ".copy-all", `text.split("\n").slice(1, 138001).every((line, i) => line.startsWith("line " + (i + 1) + " of")) && text.length > 7e6`)

	// What scrolls out of the device's memory is said to be gone, and the rest outlasts the session.
	release(t, machine, "three")
	awaitIdle(t, client, id)
	client.View("close", rig.Args{"sessionId": id})
	tab.Sees("#session .badge", "ended")
	tab.Tap("#to-end")
	tab.Sees("#output .failure", "exit 1")
	tab.Sees("#output", "flood 60000\n")
	tab.Tap(".others")
	tab.Tap(".to-start")
	tab.Sees("#above", "Earlier output is no longer kept")

	// A job's log outlasts the device too.
	client.View("run", rig.Args{"name": "other", "job": "nightly", "command": `seq -f "job %g é" 9000`})
	device.Stop()
	machine.StartDevice()
	tab.Open(relay.URL + "/watch/laptop/job:nightly")
	tab.Sees("#output", "job 9000 é")
	copied(tab, ".copy-all", `window.text === Array.from({length: 9000}, (_, i) => "job " + (i + 1) + " é\n").join("")`)
	tab.Open(relay.URL + "/watch/laptop/" + id)
	tab.Sees("#notices", "laptop no longer has this session")
	tab.Look("session-gone")
	rig.Succeed(t, relay.Command("remove-device", "laptop"))
	tab.Sees("#notices", "not paired with this relay")
}

// The box grows when the keyboard closes, and new output may come in the same frame.
func TestOutputIsFollowedWhenItsBoxGrows(t *testing.T) {
	t.Parallel()
	relay, _, _ := rig.StartBash(t, nil)
	client, tab := relay.Client(), browser.NewTab(t)
	id := client.View("run", rig.Args{"command": "seq 500; read -p 'Go on? '; seq -f 'more %g' 20000"}).SessionID
	tab.Open(relay.URL + "/watch/laptop/" + id)
	tab.Sees("#output", "Go on?")
	tab.Sees("#session .badge", "wants input")
	tab.Until(`output.style.cssText = "flex: none; height: 0; padding: 0"`) // nothing is drawn meanwhile
	client.View("input", rig.Args{"sessionId": id, "data": "\n"})
	tab.Sees("#session .badge", "idle")
	tab.Until(`output.style.cssText = "flex: none; height: 1000px"`)
	tab.Sees("#output", "more 20000\n")
	tab.Counts("#to-end[hidden]", 1)
}

// screenFits is true if all the text on the terminal's screen is inside its box.
const screenFits = `[...document.querySelectorAll(".xterm-rows > div")].every((row) => {
	const box = document.getElementById("screen").getBoundingClientRect(), walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT), range = new Range()
	for (let node; (node = walker.nextNode()); ) {
		range.setStart(node, 0), range.setEnd(node, node.data.trimEnd().length)
		const text = range.getBoundingClientRect()
		if (!range.collapsed && (text.right > box.right + 1 || text.bottom > box.bottom + 1)) return false
	}
	return true
})`

// resized is true if the terminal's type is large enough to read with ease.
const resized = `parseFloat(getComputedStyle(document.querySelector(".xterm-rows")).fontSize) * (grid.style.scale || 1) >= 11 && ` + screenFits

func TestPhoneStepsIn(t *testing.T) {
	t.Parallel()
	need.Program(t, "vim")
	need.Program(t, "top")
	relay, machine, device, network := rig.StartBashOnNetwork(t, nil)
	client, tab := relay.Client(), browser.NewTab(t)
	run := func(command string) rig.View {
		return client.View("run", rig.Args{"name": "work", "command": command, "waitMs": 0})
	}
	id := run("top -d 5").SessionID
	tab.Open(relay.URL + "/watch/laptop/" + id)
	tab.Sees(".xterm-rows", "COMMAND")
	tab.Until(screenFits)
	tab.Look("session-top")
	tab.Tap("#fit button")
	tab.Until(`document.querySelectorAll(".xterm-rows > div").length > 50 && ` + screenFits)
	tab.Sees(".xterm-rows", "COMMAND")
	tab.Look("session-top-fitted")
	tab.Tap(".keyboard")
	tab.Tap(".interrupt")
	awaitIdle(t, client, id)
	tab.Sees("#output :is(.end, .failure)", "exit")

	run(`printf 'one\ntwo\n' > notes; vim -u NONE -N -n -c 'set laststatus=2 statusline=%=edge' notes`)
	tab.Sees(".xterm-rows", "edge")
	tab.Until(screenFits)
	tab.Tap(".keyboard")
	tab.Until(resized)
	tab.Tap(`[aria-label=Down]`)
	tab.Type("A é")
	tab.Tap(`[aria-label=Tab]`)
	tab.Type("junk")
	tab.Tap(`[aria-label=Ctrl]`)
	tab.Type("wend")
	tab.Tap(`[aria-label=Escape]`)
	tab.Sees(".xterm-rows", "end")
	tab.Until(screenFits)
	tab.Look("session-vim")
	tab.Type(":wq\r")
	awaitIdle(t, client, id)
	wantFile(t, filepath.Join(machine.UserHome, "notes"), "one\ntwo é\tend\n")
	tab.Type("echo typed$((1+1))\r")
	tab.Sees(".xterm-rows", "typed2")

	// One page has the keyboard at a time.
	signedIn, csrf, _ := signInOwner(t, relay)
	_, elsewhere := ownerStream(t, signedIn, http.MethodPost, relay.URL+"/api/keyboard", `{"device": "laptop", "args": {"sessionId": "`+id+`", "cols": 70, "rows": 20}}`, csrf)
	tab.Told("Another page has taken the keyboard")
	tab.Tap(".keyboard")
	_, err := io.Copy(io.Discard, elsewhere) // until it ends
	rig.Must(t, err)
	tab.Counts("#keys.ready", 1)

	// Keys that a stall holds up are never typed, and nor is the rest of their line.
	network.Devices.Stall()
	tab.Type("touch never\r")
	tab.Told("in time")
	network.Devices.Resume()
	tab.Counts("#keys[hidden]", 1)
	for size := ""; size != "40 160"; { // the session gets its own size back
		run("stty size")
		size = strings.TrimSpace(awaitIdle(t, client, id).Output)
	}
	wantNoFile(t, machine, "never")

	// Stop is for clients. A restart of the relay ends the hold, and the owner can take it again.
	tab.Tap("#stop")
	tab.Tap(".keyboard")
	tab.Counts("#keys.ready", 1)
	relay.Kill()
	tab.Told("connection to the machine was lost")
	relay.Start()
	device.Expect(rig.Connected)
	tab.Counts("#notices .notice", 0)
	tab.Tap(".keyboard")
	tab.Counts("#keys.ready", 1)
	tab.Type("echo stopped$((1+1))\r")
	tab.Sees(".xterm-rows", "stopped2")

	// What was set at the machine holds, also for a keyboard that was taken before.
	tellConsole(t, machine, "pause")
	tab.Type("t")
	tab.Told("is paused")
	tellConsole(t, machine, "resume")
	tab.Tap(".keyboard")
	tab.Counts("#keys.ready", 1)
	machine.Configure(rig.Args{"approval": "read-only"})
	tellConsole(t, machine, "reload")
	tab.Type("t")
	tab.Told("read-only")
	tab.Counts(".keyboard", 0)

	log := rig.Succeed(t, machine.Command("audit", "--json", "--limit", "0", "--client", "owner"))
	for _, want := range []string{`"action":"interrupt"`, `"action":"keyboard"`, `"action":"end-keyboard"`, `"text":"echo typed$((1+1))"`} {
		if !strings.Contains(log, want) || strings.Contains(log, "junk") {
			t.Errorf("want %s, and nothing typed into vim:\n%s", want, log)
		}
	}
}
