//go:build unix

package qualify

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/serviceworker"
	"github.com/chromedp/chromedp"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

var realWaits = flag.Bool("real-waits", false, "also wait the minute and more after which an unattended session is notified")

// webhook gives each notice as its link and its text.
type webhook struct {
	url     string
	notices chan string
}

func startWebhook(t *testing.T) webhook {
	hook := webhook{notices: make(chan string, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hook.notices <- fmt.Sprintf("%s %s", r.Header.Get("Click"), body)
	}))
	t.Cleanup(server.Close)
	hook.url = server.URL + "/secret-topic"
	return hook
}

// want fails unless the next notice has all the parts.
func (hook webhook) want(t *testing.T, parts ...string) {
	t.Helper()
	select {
	case notice := <-hook.notices:
		for _, part := range parts {
			if !strings.Contains(notice, part) || strings.Contains(notice, "unsaid") {
				t.Fatalf("want %q and no command in: %s", part, notice)
			}
		}
	case <-time.After(2 * rig.Patience):
		t.Fatalf("no notice with %q came", parts)
	}
}

func TestNoticesOutlastAStalledLinkAndARestart(t *testing.T) {
	t.Parallel()
	hook := startWebhook(t)
	relay, _, device, network := rig.StartBashOnNetwork(t, rig.Args{"approval": "ask"})
	relay.Kill()
	relay.Env = append(relay.Env, "HOLDFAST_NOTIFY_URL="+hook.url)
	relay.Start()
	device.Expect(rig.Connected)
	client := relay.Client()
	hook.want(t, relay.URL+"/clients A new client was let in")
	client.Act("run", rig.Args{"command": "echo unsaid"})
	hook.want(t, relay.URL+"/ An approval waits on laptop")

	// These two fall in the pause after that message, and the relay dies before it is over.
	client.Act("run", rig.Args{"name": "a", "command": "echo unsaid"})
	client.Act("run", rig.Args{"name": "b", "command": "echo unsaid"})
	network.Devices.Stall()
	relay.Kill()
	relay.Start()
	network.Devices.Cut()
	network.Devices.Resume()
	hook.want(t, "approvals wait on laptop")
	if strings.Contains(relay.Output(), "secret-topic") {
		t.Errorf("the relay logs its webhook:\n%s", relay.Output())
	}
}

func TestUnattendedSessionsAreNotified(t *testing.T) {
	if !*realWaits {
		t.Skip("needs -real-waits")
	}
	t.Parallel()
	hook := startWebhook(t)
	relay, machine := rig.StartRelay(t, "HOLDFAST_NOTIFY_URL="+hook.url), bashMachine(t, rig.Args{})
	machine.Pair(relay, "laptop")
	device, client := machine.StartDevice(), relay.Client()
	hook.want(t, "A new client")
	long := client.View("run", rig.Args{"name": "long", "command": "sleep 61; echo unsaid", "waitMs": 0})
	asking := client.View("run", rig.Args{"name": "asks", "command": "read -rsp 'Password: ' unsaid"})
	// The first comes due while no device runs, and is not repeated after the next restart.
	device.Kill()
	time.Sleep(35 * time.Second)
	device = machine.StartDevice()
	hook.want(t, "/"+asking.SessionID+" A question or password waits on laptop")
	time.Sleep(5 * time.Second) // for the device to hear that it was sent
	device.Kill()
	relay.Kill()
	relay.Start()
	machine.StartDevice()
	hook.want(t, "/"+long.SessionID+" A long command ended on laptop")
}

// standInPushService replaces the browser's own, which is on the internet. Its keys are real.
const standInPushService = `{
	const stored = () => localStorage.subscription ? { ...JSON.parse(localStorage.subscription), unsubscribe: async () => delete localStorage.subscription } : null;
	const text = (bytes) => new Uint8Array(bytes).toBase64({ alphabet: "base64url", omitPadding: true });
	PushManager.prototype.getSubscription = async () => stored();
	PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
		const curve = { name: "ECDH", namedCurve: "P-256" };
		await crypto.subtle.importKey("raw", Uint8Array.fromBase64(applicationServerKey, { alphabet: "base64url" }), curve, false, []);
		const { publicKey } = await crypto.subtle.generateKey(curve, true, ["deriveBits"]);
		const keys = { p256dh: text(await crypto.subtle.exportKey("raw", publicKey)), auth: text(crypto.getRandomValues(new Uint8Array(16))) };
		localStorage.subscription = JSON.stringify({ endpoint: %q, keys });
		return stored();
	};
}`

// pushToWorker hands a message to the page's service worker, and puts the notification that it shows in window.shown.
func pushToWorker(t *testing.T, tab browser.Tab, origin, message string) {
	updates := chromedp.Events(tab.Context, serviceworker.WorkerRegistrationUpdated)
	_, err := chromedp.Call(tab.Context, serviceworker.Enable, cdp.Empty{})
	rig.Must(t, err)
	push := serviceworker.DeliverPushMessageParams{Origin: origin, Data: message}
	for update, err := range updates {
		rig.Must(t, err)
		if at := slices.IndexFunc(update.Registrations, func(r *serviceworker.Registration) bool { return r.ScopeURL == origin+"/" }); at >= 0 {
			push.RegistrationID = update.Registrations[at].RegistrationID
			break
		}
	}
	// Chromium can drop a notification that is listed while it is being shown, so the push is repeated.
	for range 20 {
		_, err = chromedp.Call(tab.Context, serviceworker.DeliverPushMessage, push)
		rig.Must(t, err)
		time.Sleep(time.Second)
		tab.Text(`void (window.listed = false, navigator.serviceWorker.ready.then((r) => r.getNotifications()).then((all) => { window.shown = all[0]; listed = true }))`)
		if tab.Until(`listed`); tab.Text(`!!window.shown`) == "true" {
			return
		}
	}
	t.Fatal("no notification was shown")
}

func TestNotificationsInChromium(t *testing.T) {
	t.Parallel()
	hook, relay, tab := startWebhook(t), rig.NewRelay(t), browser.NewOwnTab(t)
	service := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(service.Close)
	relay.Env = append(relay.Env, "HOLDFAST_NOTIFY_URL="+hook.url)
	network := relay.BehindNetwork()
	relay.Start()
	_, err := chromedp.Call(tab.Context, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: fmt.Sprintf(standInPushService, service.URL)})
	rig.Must(t, err)
	_, err = chromedp.Call(tab.Context, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "notifications"}, Setting: cdpbrowser.PermissionSettingGranted,
	})
	rig.Must(t, err)

	tab.Open(relay.URL)
	tab.Tap(".bell")
	tab.Sees("#here", "Off in this browser")
	if found, err := chromedp.Call(tab.Context, page.GetInstallabilityErrors, cdp.Empty{}); err != nil || len(found.InstallabilityErrors) > 0 {
		t.Fatalf("it cannot be installed: %+v, %v", found.InstallabilityErrors, err)
	}
	tab.Tap("#here .on")
	tab.Sees("#here", "On in this browser")
	tab.Tap("#test button")
	hook.want(t, "Notifications work")
	tab.Sees(".target", "Not delivered: not a public address")

	// A switch moves only once the relay has it, and then outlasts a restart.
	network.Others.Stall()
	tab.Tap("[name=finished]")
	tab.Counts(".switch:checked", 4)
	network.Others.Resume()
	tab.Counts(".switch:checked", 3)
	relay.Kill()
	relay.Start()
	tab.Open(relay.URL + "/notifications")
	tab.Sees("#here", "On in this browser")
	tab.Counts("[name=finished]:not(:checked)", 1)
	tab.Look("notifications")

	pushToWorker(t, tab, relay.URL, `{"kind":"client","title":"A new client was let in","path":"/clients"}`)
	tab.Until(`window.shown.title === "A new client was let in"`)
	// Nothing can tap a notification here, so the worker's own handler is run on it in the page.
	tab.Text(`void (window.clients = { matchAll: async () => [], openWindow: async (url) => window.opened = url }, import("/service-worker.js")
		.then(() => onnotificationclick({ notification: shown, waitUntil() {} })))`)
	tab.Until(fmt.Sprintf(`window.opened === %q`, relay.URL+"/clients"))

	rig.Succeed(t, relay.Command("revoke-all"))
	tab.Open(relay.URL + "/notifications")
	tab.Sees("#here", "Off in this browser")
}
