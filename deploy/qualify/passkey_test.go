package qualify

import (
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/relay/relaytest"
)

func newPhone(t *testing.T) (browser.Tab, browser.Authenticator) {
	tab := browser.NewTab(t)
	return tab, tab.AddAuthenticator()
}

func claimWith(tab browser.Tab, link, landsOn string) {
	tab.Open("about:blank")
	tab.Open(link)
	tab.Sees("#go", "Create passkey")
	tab.Tap("#go")
	tab.Until(fmt.Sprintf("location.pathname === %q", landsOn))
}

func wantDeadLink(tab browser.Tab, link string) {
	tab.Open("about:blank")
	tab.Open(link)
	tab.Sees("#problem", "no longer works")
}

// signIn opens a page of the owner's in a tab that is signed out.
func signIn(tab browser.Tab, relay *rig.Relay) {
	tab.Open(relay.URL + "/passkeys")
	tab.Sees("h1", "Passkeys")
}

func wantRefused(tab browser.Tab, relay *rig.Relay) {
	tab.Open(relay.URL + "/passkeys")
	tab.Sees("#problem", "not accepted")
}

// subscribe has a tab's sign-in ask for notifications. Nothing is sent to the address.
func subscribe(t *testing.T, tab browser.Tab, name string) {
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	rig.Must(t, err)
	change := fmt.Sprintf(`{"name": %[1]q, "add": {"endpoint": "https://127.0.0.1:1/%[1]s", "keys": {"p256dh": %[2]q, "auth": %[3]q}}}`,
		name, base64.RawURLEncoding.EncodeToString(key.PublicKey().Bytes()), strings.Repeat("A", 22))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, tab.Text("location.origin")+"/api/notifications", strings.NewReader(change))
	rig.Must(t, err)
	request.Header = cookiesOf(t, tab)
	request.Header.Set("X-CSRF-Token", tab.Text(`document.querySelector("[name=csrf]").value`))
	if status, body := roundTrip(t, request); status != http.StatusOK {
		t.Fatalf("subscribing gives %d %s", status, body)
	}
}

// cookiesOf returns the header that a tab sends to its page's host.
func cookiesOf(t *testing.T, tab browser.Tab) http.Header {
	jar, err := chromedp.Call(tab.Context, network.GetCookies, network.GetCookiesParams{})
	rig.Must(t, err)
	header := http.Header{}
	for _, cookie := range jar.Cookies {
		header.Add("Cookie", cookie.Name+"="+cookie.Value)
	}
	return header
}

func forgetCookies(t *testing.T, tab browser.Tab) {
	_, err := chromedp.Call(tab.Context, network.ClearBrowserCookies, struct{}{})
	rig.Must(t, err)
}

// postForm sends a form with no redirect followed.
func postForm(t *testing.T, address string, form url.Values, header http.Header) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(form.Encode()))
	rig.Must(t, err)
	request.Header = header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return roundTrip(t, request)
}

func roundTrip(t *testing.T, request *http.Request) (int, string) {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(request)
	rig.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	rig.Must(t, err)
	return response.StatusCode, string(body)
}

func TestOnlyAFreshClaimLinkMakesAnOwner(t *testing.T) {
	t.Parallel()
	relay := rig.StartUnclaimedRelay(t)
	phone, _ := newPhone(t)
	phone.Open(relay.URL)
	phone.Sees("h1", "no owner yet")
	phone.Look("unclaimed")
	if _, err := rig.SignIn(t, relay.URL, "early"); err == nil {
		t.Error("a client was let in to a relay that has no owner")
	}

	replaced, expired := relay.ClaimLink(), relay.ClaimLink()
	wantDeadLink(phone, replaced)
	wantDeadLink(phone, relay.URL+"/claim#"+strings.Repeat("A", 26))
	wantDeadLink(phone, relay.URL+"/claim")
	logs := relay.Output()
	relay.Stop()
	ageClaim(t, relay, 15*time.Minute)
	relay.Start()
	wantDeadLink(phone, expired)
	relay.Stop()
	link := relay.ClaimLink() // it works while the relay is stopped, too
	relay.Start()

	_, key, _ := strings.Cut(link, "#")
	if status, _ := postForm(t, relay.URL+"/claim/options", url.Values{"key": {key}}, http.Header{"Origin": {"https://evil.example"}}); status != http.StatusForbidden {
		t.Errorf("another site got %d", status)
	}
	phone.Open("about:blank")
	phone.Open(link)
	phone.Sees("#go", "Create passkey")
	phone.Look("claim")
	claimWith(phone, link, "/setup")
	stranger, _ := newPhone(t)
	wantDeadLink(stranger, link)
	stranger.Sees(`a[href="/"]`, "Sign in")
	if status, _ := postForm(t, relay.URL+"/claim", url.Values{"key": {key}, "credential": {"{}"}}, http.Header{}); status != http.StatusForbidden {
		t.Errorf("the used link gives %d", status)
	}
	stored, err := os.ReadFile(filepath.Join(relay.Data, relaytest.FileName))
	rig.Must(t, err)
	for _, used := range []string{replaced, expired, link} {
		if _, key, _ := strings.Cut(used, "#"); strings.Contains(logs+relay.Output()+string(stored), key) {
			t.Error("a link is in the log or the database")
		}
	}
}

// ageClaim moves the expiry of a stopped relay's claim link back, as time would.
func ageClaim(t *testing.T, relay *rig.Relay, by time.Duration) {
	db, err := relaytest.OpenStore(relay.Data)
	rig.Must(t, err)
	defer db.Close()
	rig.Must(t, db.Update(func(tx *bbolt.Tx) error {
		var row struct {
			Digest  string    `json:"digest"`
			Expires time.Time `json:"expires"`
		}
		claims := tx.Bucket([]byte("oauth_claims"))
		rig.Must(t, json.Unmarshal(claims.Get([]byte("claim")), &row))
		row.Expires = row.Expires.Add(-by)
		data, err := json.Marshal(row)
		rig.Must(t, err)
		return claims.Put([]byte("claim"), data)
	}))
}

func TestAnAssertionWorksOnceForItsOwnPageAndUser(t *testing.T) {
	t.Parallel()
	relay := rig.StartUnclaimedRelay(t)
	phone, authenticator := newPhone(t)
	claimWith(phone, relay.ClaimLink(), "/setup")
	forgetCookies(t, phone)
	authenticator.SkipVerification(true)
	wantRefused(phone, relay)
	phone.Look("passkey-refused")
	authenticator.SkipVerification(false)

	// From here on the page keeps its form, for the test to send.
	_, err := chromedp.Call(phone.Context, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: `HTMLFormElement.prototype.submit = function () { window.sent = new URLSearchParams(new FormData(this)).toString() }`,
	})
	rig.Must(t, err)
	assert := func() (url.Values, http.Header) {
		phone.Open(relay.URL)
		phone.Until("!!window.sent")
		form, err := url.ParseQuery(phone.Text("window.sent"))
		rig.Must(t, err)
		return form, cookiesOf(t, phone)
	}
	send := func(what string, form url.Values, header http.Header, accepted bool) {
		t.Helper()
		if status, _ := postForm(t, relay.URL+"/signin/passkey", form, header); (status == http.StatusSeeOther) != accepted {
			t.Errorf("%s gives %d", what, status)
		}
	}
	form, header := assert()
	send("another browser", form, http.Header{}, false)
	crossSite := header.Clone()
	crossSite.Set("Origin", "https://evil.example")
	send("another site's form", form, crossSite, false)
	send("the assertion", form, header, true)
	send("its replay", form, header, false)
	next, header := assert()
	send("its replay in a new sign-in", url.Values{"state": next["state"], "credential": form["credential"]}, header, false)

	// Another port of the same host may use the passkey, and passes on the relay's challenge.
	options := phone.Text("document.forms[0].dataset.options")
	other := rig.StartUnclaimedRelay(t)
	phone.Open(other.URL)
	phone.Text(fmt.Sprintf(`navigator.credentials.get({publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(%s)})
		.then((credential) => window.stolen = JSON.stringify(credential)) && ""`, options))
	phone.Until("!!window.stolen")
	send("an assertion made at another origin", url.Values{"state": next["state"], "credential": {phone.Text("window.stolen")}}, header, false)
}

func TestARemovedPasskeyStaysRemoved(t *testing.T) {
	t.Parallel()
	relay := rig.StartUnclaimedRelay(t)
	lost, _ := newPhone(t)
	claimWith(lost, relay.ClaimLink(), "/setup")
	signIn(lost, relay)
	lost.Counts(".passkey button", 0) // the only one cannot be removed
	subscribe(t, lost, "lost")
	lost.Tap("#add")
	lost.Sees("pre", "/claim#")
	kept, _ := newPhone(t)
	claimWith(kept, lost.Text(`document.querySelector("pre").textContent`), "/passkeys")
	kept.Counts(".passkey", 2)
	kept.Look("passkeys")
	subscribe(t, kept, "kept")

	unused, backup := relay.ClaimLink(), filepath.Join(t.TempDir(), "backup")
	rig.Succeed(t, relay.Command("backup", backup))
	kept.Tap(".passkey button")
	kept.Counts(".passkey", 1)
	kept.Open(relay.URL + "/notifications")
	kept.Sees(".target", "kept")
	kept.Counts(".target", 1)
	wantRefused(lost, relay)

	relay.Stop()
	rig.Succeed(t, relay.Command("restore", backup))
	relay.Start()
	wantRefused(lost, relay)
	wantDeadLink(lost, unused)
	signIn(kept, relay)

	// With nothing to compare the backup with, no passkey of it is trusted.
	relay.Stop()
	relay.Data = t.TempDir()
	rig.Succeed(t, relay.Command("restore", backup))
	relay.Start()
	lost.Open(relay.URL)
	lost.Sees("h1", "no owner yet")
	claimWith(kept, relay.ClaimLink(), "/setup")

	// Whoever has the old name gets the browser's cookie.
	cookies := cookiesOf(t, kept)
	relay.Stop()
	relay.URL = "https://moved.example"
	relay.Start()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+relay.Listen, http.NoBody)
	rig.Must(t, err)
	request.Host = "moved.example"
	for _, cookie := range cookies["Cookie"] {
		if _, secret, found := strings.Cut(cookie, "-session="); found {
			request.Header.Add("Cookie", "__Host-holdfast-session="+secret)
		}
	}
	if request.Header.Get("Cookie") == "" {
		t.Fatal("the browser has no sign-in to send")
	}
	if _, body := roundTrip(t, request); !strings.Contains(body, "address has changed") || !strings.HasPrefix(relay.ClaimLink(), relay.URL) {
		t.Errorf("at another host name, the relay says: %s", body)
	}
}

func TestMovingBetweenGitHubAndPasskeysEndsAllAccess(t *testing.T) {
	t.Parallel()
	relay := rig.NewRelay(t)
	relay.URL = strings.Replace(relay.URL, "127.0.0.1", "localhost", 1)
	relay.Start()
	client := relay.Client()
	fails := func(says string, env []string, args ...string) {
		t.Helper()
		cmd := relay.Command(args...)
		cmd.Env = slices.Concat(cmd.Env, env)
		if _, stderr, code := rig.Output(t, cmd); code == 0 || !strings.Contains(stderr, says) {
			t.Errorf("relay %q exits %d: %s", args, code, stderr)
		}
	}
	fails("relay owner passkey", nil, "claim")
	relay.Stop()
	fails("signs in with GitHub", rig.NoGitHub) // variables that go missing do not make it claimable
	fails("signs in with GitHub", rig.NoGitHub, "claim")
	relay.Start()
	client.Devices()

	rig.Succeed(t, relay.Command("owner", "passkey"))
	if status, _ := postForm(t, relay.URL+"/mcp", nil, http.Header{"Authorization": {"Bearer " + client.Token}}); status != http.StatusUnauthorized {
		t.Errorf("a token from before the move gives %d", status)
	}
	phone, _ := newPhone(t)
	claimWith(phone, relay.ClaimLink(), "/setup")
	relay.Stop()
	relay.Start()
	if _, err := rig.SignIn(t, relay.URL, "by GitHub"); err == nil {
		t.Error("GitHub's settings still let a client in")
	}
	signIn(phone, relay)
	subscribe(t, phone, "phone")

	rig.Succeed(t, relay.Command("owner", "github"))
	phone.Tap("#add")
	phone.Sees("h1", "Sign in first")
	relay.Client().Devices()
	relay.Stop()
	wantNoSubscription(t, relay)

	// A move is the same for a relay that is stopped.
	relay.Start()
	phone.Open(relay.URL + "/notifications")
	phone.Sees("h1", "Notifications")
	subscribe(t, phone, "again")
	relay.Stop()
	rig.Succeed(t, relay.Command("owner", "passkey"))
	wantNoSubscription(t, relay)
}

// wantNoSubscription reads the database of a stopped relay.
func wantNoSubscription(t *testing.T, relay *rig.Relay) {
	t.Helper()
	db, err := relaytest.OpenStore(relay.Data)
	rig.Must(t, err)
	defer db.Close()
	rig.Must(t, db.View(func(tx *bbolt.Tx) error {
		if browsers := tx.Bucket([]byte("oauth_push_browsers")); browsers != nil && browsers.Stats().KeyN > 0 {
			t.Error("a browser of the former owner's still gets notifications")
		}
		return nil
	}))
}

func TestAClaimLinkRecoversARelayThatIsFullOfPasskeys(t *testing.T) {
	t.Parallel()
	relay := rig.StartUnclaimedRelay(t)
	relay.Stop()
	db, err := relaytest.OpenStore(relay.Data)
	rig.Must(t, err)
	rig.Must(t, db.Update(func(tx *bbolt.Tx) error {
		passkeys, err := tx.CreateBucketIfNotExists([]byte("oauth_passkeys"))
		rig.Must(t, err)
		for i := range 32 {
			id := fmt.Sprintf("lost%04d", i)
			rig.Must(t, passkeys.Put([]byte(id), fmt.Appendf(nil, `{"name": "Lost", "host": "localhost", "credential": {"id": %q}}`, id)))
		}
		return nil
	}))
	rig.Must(t, db.Close())
	relay.Start()
	phone, _ := newPhone(t)
	claimWith(phone, relay.ClaimLink(), "/passkeys")
	phone.Counts(".passkey", 33)
	phone.Tap("#add")
	phone.Sees("h1", "No passkey can be added")
}

func TestAStoppedRelayWithNoGitHubIsNotSaidToUseIt(t *testing.T) {
	t.Parallel()
	relay := rig.StartUnclaimedRelay(t)
	relay.Stop()
	if stdout, stderr, code := rig.Output(t, relay.Command("owner", "github")); code == 0 || !strings.Contains(stderr, "no GitHub settings") {
		t.Errorf("it exits %d: %s%s", code, stdout, stderr)
	}
}

func TestOnFlyTheAddressComesFromTheAppsName(t *testing.T) {
	t.Parallel()
	relay := rig.NewRelay(t)
	relay.Env = append([]string{"HOLDFAST_URL=", "FLY_APP_NAME=my-relay"}, rig.NoGitHub...)
	relay.Start()
	if link := relay.ClaimLink(); !strings.HasPrefix(link, "https://my-relay.fly.dev/claim#") {
		t.Errorf("the link is %s", link)
	}
}
