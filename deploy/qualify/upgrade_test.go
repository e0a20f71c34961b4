//go:build linux

package qualify

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/failpoint"
	"github.com/holdfast/holdfast/protocol/link"
)

const laterVersion = "v99.0.0"

var hostBinary = build.BinaryName("holdfast", runtime.GOOS, runtime.GOARCH)

// laterBuild is a second real build. Its failpoints do nothing unless they are armed.
func laterBuild(t *testing.T) string {
	return rig.Build(t, runtime.GOOS, ".", "-tags", "failpoints", "-ldflags", "-w -X "+module+"/protocol/build.version="+laterVersion)
}

func digestOf(t *testing.T, path string) string {
	t.Helper()
	digest, err := build.Digest(path)
	rig.Must(t, err)
	return digest
}

// wantOnly checks that a program is a certain build, with nothing left beside it.
func wantOnly(t *testing.T, program, sameAs string) {
	t.Helper()
	if files, _ := os.ReadDir(filepath.Dir(program)); len(files) != 1 || digestOf(t, program) != digestOf(t, sameAs) {
		t.Errorf("%s is not the build that it should be, or is not alone: %v", program, files)
	}
}

func wantUpgrade(t *testing.T, machine *rig.Machine, code int, want string) {
	t.Helper()
	if stdout, stderr, got := rig.Output(t, machine.Command("upgrade")); got != code || !strings.Contains(stdout+stderr, want) {
		t.Fatalf("upgrade exits %d, want %d and %q:\n%s%s", got, code, want, stderr, stdout)
	}
}

// serveFromASession starts a web server in a session, and keeps asking it until
// the returned function is called. That fails the test if it ever did not answer.
func serveFromASession(t *testing.T, client *rig.Client) (stop func()) {
	server := rig.NewRelay(t) // the web server that is at hand
	command := "env"
	for _, variable := range server.Command().Env {
		if strings.HasPrefix(variable, "HOLDFAST_") {
			command += " '" + variable + "'"
		}
	}
	client.View("run", rig.Args{"name": "server", "command": command + " '" + server.Binary + "' relay", "waitFor": "relay listening", "waitMs": 40000})
	ctx, cancel := context.WithCancel(t.Context())
	failure := make(chan error, 1)
	go func() {
		var err error
		for err == nil && ctx.Err() == nil {
			var response *http.Response
			if response, err = http.Get(server.URL + "/health"); err == nil {
				err = response.Body.Close()
			}
			time.Sleep(20 * time.Millisecond)
		}
		failure <- err
	}()
	return func() {
		t.Helper()
		cancel()
		rig.Must(t, <-failure)
		if view := rig.Decode[rig.View](t, client.Call("terminal_read", rig.Args{"sessionId": "server", "waitMs": 0})); view.State != "running" {
			t.Errorf("the server's session is %+v", view)
		}
	}
}

func awaitOnline(t *testing.T, client *rig.Client) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); !client.Devices()[0].Online; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the device did not connect")
		}
	}
	client.Epoch = ""
}

func wantDeviceVersion(t *testing.T, machine *rig.Machine, later bool) {
	t.Helper()
	for _, process := range machine.Status().Processes {
		if process.Role == "device" && (process.Version == laterVersion) == later && process.Link.Connected {
			return
		}
	}
	t.Errorf("want a connected device that is upgraded: %v; status is %+v", later, machine.Status())
}

func TestAnUpgradeKeepsAServerAnswering(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T, *rig.Relay, *rig.Machine) *rig.Process{
		"under the launcher": func(t *testing.T, relay *rig.Relay, machine *rig.Machine) *rig.Process {
			launcher := *machine
			launcher.Program = []string{"sh", "-c", `"$0" -fsS "$1/start.sh" | sh`, need.Program(t, "curl"), relay.URL}
			cmd := launcher.Command()
			cmd.Env = append(cmd.Env, "TMPDIR="+t.TempDir())
			return rig.StartOnTerminal(t, cmd)
		},
		"under the supervisor": func(t *testing.T, _ *rig.Relay, machine *rig.Machine) *rig.Process {
			return rig.Start(t, machine.Command("autostart", "supervise", machine.Home))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			relay, machine := rig.StartRelay(t), bashMachine(t, rig.Args{})
			program := machine.Install()
			machine.Pair(relay, "laptop")
			parent, client := start(t, relay, machine), relay.Client()
			awaitOnline(t, client)
			stopAsking, before := serveFromASession(t, client), machine.Status()
			wantUpgrade(t, machine, 0, "already at the relay's version")

			relay.Stop()
			relay.Binary = laterBuild(t)
			relay.Start()
			client = rig.ConnectWithToken(t, relay.URL, client.Token)
			awaitOnline(t, client)
			wantUpgrade(t, machine, 0, "to "+laterVersion+". The shells were kept")
			wantDeviceVersion(t, machine, true)
			wantOnly(t, program, laterBuild(t))
			stopAsking()
			if after := machine.Status(); after.PID("device") != before.PID("device") || after.PID("holder") != before.PID("holder") {
				t.Errorf("the processes were %+v, and are %+v", before.Processes, after.Processes)
			}
			client.Epoch = ""
			wantOutput(t, client.Run("echo new"), "new", 0)
			rig.Succeed(t, machine.Command("stop"))
			if code := parent.Wait(); code != 0 {
				t.Errorf("what started the device exits %d", code)
			}
		})
	}
}

func TestAnUpgradeThatCannotWorkChangesNothing(t *testing.T) {
	t.Parallel()
	relay, machine := rig.StartRelay(t), bashMachine(t, rig.Args{})
	program := machine.Install()
	wantUpgrade(t, machine, 1, "this machine has none")
	machine.Pair(relay, "laptop")
	device, token := machine.StartDevice(), relay.Client().Token
	script := func(text string) string {
		path := filepath.Join(t.TempDir(), "script")
		rig.Must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text), 0o600))
		return path
	}
	ran := filepath.Join(t.TempDir(), "ran")
	for want, offer := range map[string]func(){
		"has no binary for":          func() { relay.Offer(script(""), "holdfast-plan9-386", laterVersion) },
		"did not connect (it broke)": func() { relay.Offer(script("echo it broke; exit 2"), hostBinary, laterVersion) },
		"(it exited without a word)": func() { relay.Offer(script("exit 0"), hostBinary, laterVersion) },
		"is changing the download": func() {
			rig.CopyProgram(t, script("touch "+ran), relay.Offer(script(""), hostBinary, laterVersion), "")
		},
	} {
		relay.Stop()
		offer()
		relay.Start()
		device.Expect(rig.Connected)
		client := rig.ConnectWithToken(t, relay.URL, token)
		epoch := client.Devices()[0].Epoch
		wantUpgrade(t, machine, 1, want)
		wantOnly(t, program, rig.Binary(t))
		if _, err := os.Stat(ran); err == nil || client.Devices()[0].Epoch != epoch {
			t.Errorf("%s: an unchecked download ran, or the device restarted", want)
		}
	}

	// With no device, the command upgrades itself, and then refuses to go back.
	device.Stop()
	for _, step := range []struct {
		program, version, want string
		code                   int
	}{{laterBuild(t), laterVersion, "to " + laterVersion, 0}, {rig.Binary(t), "v1.0.0", "older than this machine's", 1}} {
		relay.Stop()
		relay.Offer(step.program, hostBinary, step.version)
		relay.Start()
		wantUpgrade(t, machine, step.code, step.want)
		wantOnly(t, program, laterBuild(t))
	}
}

func TestTheOldVersionComesBackIfTheNewOneFailsAfterItsTrial(t *testing.T) {
	t.Parallel()
	for _, failure := range []string{"it crashed", "502 Bad Gateway"} {
		t.Run(failure, func(t *testing.T) {
			t.Parallel()
			if testing.Short() && failure != "it crashed" {
				t.Skip("waits for the device to give up")
			}
			relay, machine := rig.NewRelay(t), bashMachine(t, rig.Args{})
			program := machine.Install()
			old, err := os.Stat(program)
			rig.Must(t, err)
			// The proxy lets no link through while the program is another one.
			var blocking atomic.Bool
			forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(&url.URL{Scheme: "http", Host: relay.Listen})
				r.Out.Host = r.In.Host
			}}
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if now, _ := os.Stat(program); blocking.Load() && r.URL.Path == link.Path && !os.SameFile(old, now) {
					w.WriteHeader(http.StatusBadGateway)
					return
				}
				forward.ServeHTTP(w, r)
			}))
			t.Cleanup(proxy.Close)
			relay.URL = proxy.URL
			relay.Offer(laterBuild(t), hostBinary, laterVersion)
			relay.Start()
			machine.Pair(relay, "laptop")
			supervise := machine.Command("autostart", "supervise", machine.Home)
			if blocking.Store(failure != "it crashed"); !blocking.Load() {
				supervise.Env = append(supervise.Env, fmt.Sprintf("%s=%s 1", failpoint.Variable, failpoint.Upgraded))
			}
			rig.Start(t, supervise)
			client := relay.Client()
			awaitOnline(t, client)
			client.Run("kept=yes")

			wantUpgrade(t, machine, 1, failure)
			awaitOnline(t, client)
			wantDeviceVersion(t, machine, false)
			wantOnly(t, program, rig.Binary(t))
			wantOutput(t, client.Run("echo $kept"), "yes", 0)
		})
	}
}

func TestRestartAndUpgradeFromTheDashboardInChromium(t *testing.T) {
	t.Parallel()
	relay, machine, tab := rig.NewRelay(t), bashMachine(t, rig.Args{}), browser.NewTab(t)
	relay.Binary = laterBuild(t)
	relay.Start()
	program := machine.Install()
	machine.Pair(relay, "laptop")
	device, client := machine.StartDevice(), relay.Client()
	client.Run("kept=yes")
	signedIn, csrf, _ := signInOwner(t, relay)
	for _, c := range []struct {
		config     rig.Args
		verbs, why string
	}{
		{rig.Args{"approval": "read-only"}, "restart upgrade", "is read-only"},
		{rig.Args{"terminals": false, "systemStatus": true}, "upgrade", "run no commands"},
		{rig.Args{}, "", ""},
	} {
		machine.Configure(c.config)
		rig.Succeed(t, machine.Command("config", "apply", filepath.Join(machine.Home, "config.json")))
		for verb := range strings.FieldsSeq(c.verbs) {
			status, text := ownerRequest(t, signedIn, http.MethodPost, relay.URL+"/api/"+verb+"-device", `{"device": "laptop"}`, csrf)
			if status != http.StatusConflict || !strings.Contains(text, c.why) {
				t.Fatalf("%s gives %d %s, want %q", verb, status, text, c.why)
			}
		}
	}

	tab.Open(relay.URL)
	tab.Sees(".device .behind", "behind the relay")
	tab.Tap(".manage")
	tab.Sees("dialog", "The relay serves "+laterVersion)
	tab.Look("manage-behind")
	tab.Tap("dialog .restart")
	tab.Told("laptop is restarting")
	device.Expect(rig.Connected)
	tab.Sees(".device", "1 recent reconnect")
	tab.Tap(".manage")
	tab.Tap("dialog .upgrade")
	tab.Sees(".upgrade-step", "to "+laterVersion)
	tab.Look("upgraded")
	tab.Counts(".device .behind", 0)
	wantOnly(t, program, laterBuild(t))
	client.Epoch = ""
	wantOutput(t, client.Run("echo $kept"), "yes", 0)
}

// Windows cannot replace or delete a program while it runs, and has no exec.
func TestAnUpgradeUnderWine(t *testing.T) {
	t.Parallel()
	machine, relay := rig.NewWineMachine(t), rig.NewRelay(t)
	machine.Configure(rig.Args{"allowElevated": true, "profiles": rig.Args{"cmd": rig.Args{"command": "cmd.exe"}}})
	program := machine.Install()
	served := relay.Offer(program, build.BinaryName("holdfast", "windows", runtime.GOARCH), laterVersion)
	rig.CopyProgram(t, program, program, "earlier")
	relay.Start()
	machine.Pair(relay, "windows")
	device, client := machine.StartDevice(), relay.Client()
	session := client.View("open", rig.Args{"profile": "cmd"}).SessionID
	client.View("input", rig.Args{"sessionId": session, "data": "set kept=yes\n"})

	wantUpgrade(t, machine, 0, "The shells were kept")
	client.Epoch = ""
	typed := client.View("input", rig.Args{"sessionId": session, "data": "echo is-%kept%\n", "waitFor": "is-yes", "waitMs": 40000})
	if !strings.Contains(typed.Output, "is-yes") || digestOf(t, program) != digestOf(t, served) {
		t.Errorf("the program is not the relay's, or the shell gives %+v", typed)
	}
	rig.Succeed(t, machine.Command("stop"))
	if code := device.Wait(); code != 0 {
		t.Errorf("the first process exits %d", code)
	}
}
