//go:build linux

package qualify

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// tailnetHost is a name that httptest's certificate covers. Nothing looks it up.
const tailnetHost = "laptop.example.com"

// tailscaleScript stands in for the tailscale command, and takes only what
// Holdfast may send. Its words are those of cmd/tailscale/cli. As there, a Funnel
// without --bg lasts as long as its command.
const tailscaleScript = `#!/bin/sh
cd "${0%/*}"
case "$*" in
'status --json --peers=false') cat status ;;
'funnel status --json') cat config ;;
'funnel --https=443 http://127.0.0.1:'*)
	[ ! -e refusal ] || { cat refusal >&2; exit 1; }
	[ ! -e question ] || { cat question; exec sleep 600; }
	echo "$$ $3" >funnel
	printf 'Available on the internet:\n\nhttps://` + tailnetHost + `/\n|-- proxy %s\n\nPress Ctrl+C to exit.\n' "$3"
	exec sleep 600 ;;
*) echo "unexpected: $*" >&2; exit 2 ;;
esac
`

// tailnet is the stand-in for Tailscale: its command, and a Funnel that ends real TLS.
type tailnet struct {
	t      *testing.T
	folder string
	funnel *httptest.Server
}

func newTailnet(t *testing.T, machine *rig.Machine) tailnet {
	n := tailnet{t: t, folder: t.TempDir()}
	n.write("script", tailscaleScript)
	// A file that this process has had open for writing may be too busy to run.
	rig.Succeed(t, exec.Command("install", filepath.Join(n.folder, "script"), filepath.Join(n.folder, "tailscale")))
	n.write("config", "null")
	n.setState("Running")
	machine.Env = append(machine.Env, "PATH="+n.folder+":"+os.Getenv("PATH"))
	n.funnel = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pid, target := n.setting()
		if !isRunning(pid) {
			http.Error(w, "no Funnel", http.StatusBadGateway)
			return
		}
		(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { // as in ipn/ipnlocal/serve.go
			r.SetURL(target)
			r.SetXForwarded()
			r.Out.Host = r.In.Host
			r.Out.Header.Set("Tailscale-Funnel-Request", "?1")
		}}).ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		n.funnel.CloseClientConnections()
		n.funnel.Close()
	})
	return n
}

func (n tailnet) write(name, text string) {
	rig.Must(n.t, os.WriteFile(filepath.Join(n.folder, name), []byte(text), 0o600))
}

func (n tailnet) setState(state string) {
	n.write("status", fmt.Sprintf(`{"BackendState": %q, "Self": {"DNSName": "%s."}}`, state, tailnetHost))
}

// setting returns the latest Funnel's process and where it leads.
func (n tailnet) setting() (pid int, target *url.URL) {
	var address string
	text, _ := os.ReadFile(filepath.Join(n.folder, "funnel")) // there may have been none
	_, _ = fmt.Sscan(string(text), &pid, &address)
	target, _ = url.Parse(address)
	return pid, target
}

// phone returns a browser that finds the Funnel at its name, and trusts its certificate.
func (n tailnet) phone() browser.Tab {
	key := sha256.Sum256(n.funnel.Certificate().RawSubjectPublicKeyInfo)
	return browser.NewOwnTab(n.t,
		chromedp.Flag("host-resolver-rules", fmt.Sprintf("MAP %s %s, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", tailnetHost, n.funnel.Listener.Addr())),
		chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:])))
}

// nodeVariables do the same for Node, by a proxy that leads only to the Funnel.
func (n tailnet) nodeVariables() []string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", n.funnel.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	n.t.Cleanup(proxy.Close)
	n.write("root.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: n.funnel.Certificate().Raw})))
	return []string{"NODE_USE_ENV_PROXY=1", "HTTPS_PROXY=" + proxy.URL, "https_proxy=" + proxy.URL, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1", "NODE_EXTRA_CA_CERTS=" + filepath.Join(n.folder, "root.pem")}
}

// connectAndRun has the TypeScript SDK connect to the URL on the set-up page, with
// the owner's consent given on the phone, and run a command.
func connectAndRun(t *testing.T, phone browser.Tab, machine *rig.Machine, env ...string) {
	phone.Sees("#step-device.done", "Paired")
	connector, setUp := phone.Text(`document.querySelector("#step-client .copy code").textContent`), phone.Text("location.href")
	asked, answer := make(chan string), make(chan string, 1)
	consent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet { // the client's redirect
			answer <- fmt.Sprintf(`{"Code": %q, "Iss": %q}`, r.FormValue("code"), r.FormValue("iss"))
			return
		}
		address, _ := io.ReadAll(r.Body)
		asked <- string(address)
		select {
		case text := <-answer:
			fmt.Fprint(w, text)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(consent.Close)
	const sdk = "@modelcontextprotocol/sdk/client/"
	plan, err := json.Marshal(rig.Args{
		"modules": []string{sdk + "index.js", sdk + "streamableHttp.js"}, "url": connector, "browser": consent.URL, "redirect": consent.URL + "/callback",
		"calls": []sdkCall{{Name: "terminal_submit", Arguments: rig.Args{"action": "run", "command": "echo $((6*7))", "waitMs": 40000}}},
	})
	rig.Must(t, err)
	cmd := nodeCommand(t, machine, "", "--input-type=module", "--eval", driveScript, string(plan))
	cmd.Env = append(cmd.Env, env...)
	client := rig.Start(t, cmd)
	select {
	case address := <-asked:
		phone.Open(address)
	case <-client.Exited():
		t.Fatal("the client did not ask for consent")
	}
	phone.Sees("button.primary", "Allow with a passkey")
	phone.Tap("button.primary")
	client.Expect(`"output":"42\\n"`)
	phone.Open(setUp)
	phone.Sees("#steps-title", "You are all set")
}

func TestFromOneCommandToAConnectorThroughTailscale(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	machine := rig.NewMachine(t)
	tailnet := newTailnet(t, machine)
	window := rig.StartOnTerminal(t, machine.Command("up", "--tunnel", "tailscale", "--listen", rig.FreeAddress(t)))
	link := window.Expect(`https://\S+/claim#\w+`)[0]
	if !strings.Contains(window.Output(), "▀") {
		t.Error("there is no QR code")
	}
	phone := tailnet.phone()
	phone.AddAuthenticator()
	claimWith(phone, link, "/setup")
	phone.Sees("#steps-title", "One step to go")

	phone.Text(`fetch("/", {method: "POST"}) && ""`) // a connector that was given the bare address
	phone.Sees("#refusal", "Give the client this URL: https://"+tailnetHost+"/mcp")
	phone.Look("setup-refusal")
	connectAndRun(t, phone, machine, tailnet.nodeVariables()...)
	if _, err := os.Stat(filepath.Join(machine.Home, "local-token")); err == nil {
		t.Error("there is a local token")
	}

	funnel, _ := tailnet.setting()
	rig.Must(t, exec.Command("kill", fmt.Sprint(funnel)).Run()) // as when Tailscale restarts
	window.Expect("Funnel is on again")
	funnel, _ = tailnet.setting()
	window.Type("quit\r")
	if code := window.Wait(); code != 0 || isRunning(funnel) {
		t.Errorf("it exits %d; the Funnel is still on: %v", code, isRunning(funnel))
	}
}

func TestFromAClaimLinkToAConnectorThroughTheLauncher(t *testing.T) {
	t.Parallel()
	need.Program(t, "bash")
	need.Program(t, "curl")
	relay, machine := rig.StartUnclaimedRelay(t), rig.NewMachine(t)
	phone, _ := newPhone(t)
	claimWith(phone, relay.ClaimLink(), "/setup")
	phone.Sees("#invite-sh", "HOLDFAST_INVITATION=")
	phone.Look("setup-invitation")
	command := phone.Text(`document.querySelector("#invite-sh code").textContent`)
	launch := func(machine *rig.Machine) *rig.Process {
		cmd := exec.Command("sh", "-c", command)
		cmd.Dir, cmd.Env = machine.UserHome, slices.Concat(machine.Env, []string{"TMPDIR=" + t.TempDir()})
		return rig.StartOnTerminal(t, cmd)
	}
	window := launch(machine)
	window.Expect(rig.Connected)
	connectAndRun(t, phone, machine)

	second := launch(rig.NewMachine(t))
	second.Expect("has been used or has expired")
	second.Expect("Type the code")
	second.Type("\x03")
	second.Wait()
	window.Type("quit\r")
	window.Wait()
}

func TestTheTunnelSaysWhatTailscaleLacksAndChangesOnlyItsOwnSetting(t *testing.T) {
	t.Parallel()
	machine, listen := rig.NewMachine(t), rig.FreeAddress(t)
	up := func() *exec.Cmd { return machine.Command("up", "--tunnel", "tailscale", "--listen", listen) }
	fails := func(says string) {
		t.Helper()
		if _, stderr, code := rig.Output(t, up()); code == 0 || !strings.Contains(stderr, says) {
			t.Errorf("want %q; it exits %d: %s", says, code, stderr)
		}
	}
	machine.Env = append(machine.Env, "PATH="+t.TempDir())
	fails("tailscale.com/download")
	tailnet := newTailnet(t, machine)
	tailnet.setState("NeedsLogin")
	fails("signed out")
	tailnet.setState("Running")
	tailnet.write("refusal", `Funnel not available; "funnel" node attribute not set. See https://tailscale.com/s/no-funnel.`)
	fails("node attribute not set")
	tailnet.write("refusal", "listener already exists for port 443")
	fails("has left it alone")

	// The user's own lasting Funnel to this port is used as it is.
	tailnet.write("config", fmt.Sprintf(`{"AllowFunnel": {"%[1]s:443": true}, "Web": {"%[1]s:443": {"Handlers": {"/": {"Proxy": "http://%s"}}}}}`, tailnetHost, listen))
	windowless := rig.Start(t, up())
	windowless.Expect("relay claim` prints a new link")
	if windowless.Stop(); strings.Contains(windowless.Output(), "/claim#") {
		t.Error("a claim link went to what may be a log")
	}

	tailnet.write("config", "{}")
	rig.Must(t, os.Remove(filepath.Join(tailnet.folder, "refusal")))
	local := rig.Start(t, machine.Command("up", "--listen", listen))
	local.Expect("Holdfast is up")
	fails("already using")
	if funnel, _ := tailnet.setting(); funnel != 0 {
		t.Error("a Funnel was made to a relay that takes the local token")
	}
	local.Stop()

	killed := rig.Start(t, up())
	killed.Expect("Holdfast is up")
	funnel, _ := tailnet.setting()

	// In another tailnet, the address that clients have leads nowhere.
	tailnet.write("status", `{"BackendState": "Running", "Self": {"DNSName": "work.example.com."}}`)
	rig.Must(t, exec.Command("kill", fmt.Sprint(funnel)).Run())
	killed.Expect("this machine is now work.example.com")
	if latest, _ := tailnet.setting(); latest != funnel {
		t.Error("a Funnel was made in the other tailnet")
	}
	tailnet.setState("Running")
	killed.Expect("Funnel is on again")
	funnel, _ = tailnet.setting()
	killed.Kill()
	awaitEnd(t, "the Funnel", funnel)
}
