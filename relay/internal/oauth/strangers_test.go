package oauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
)

func liveHeap() int {
	runtime.GC()
	runtime.GC() // empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Not parallel, since it measures the heap.
func TestStrangersLeaveNothingBehind(t *testing.T) {
	const visits = 400
	r := startRelayOn(t, httptest.NewServer)
	mine, browser := r.claude(), r.agent()
	callback := mine.callbackURL(browser)
	state := strings.Repeat("s", maxStateBytes)
	writes, heap := r.db.writes.Load(), liveHeap()
	for i := range visits {
		c, stranger := r.newClient(fmt.Sprint("ChatGPT ", i), chatGPTRedirect), r.agent()
		stranger.post("/authorize", c.consentForm(stranger, "state", state)).is(http.StatusSeeOther)
		c.redeem("guess").refused("invalid_grant")
	}
	equal(t, "writes", r.db.writes.Load(), writes)
	if grown := liveHeap() - heap; grown > visits*maxStateBytes/4 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	if lines := strings.Count(r.logged(), "\n"); lines > 30 {
		t.Errorf("%d lines were logged", lines)
	}
	mine.redeem(browser.get(callback).answer().Get("code")).is(http.StatusOK)
}

// guess sends a made-up code to the callback, and returns the status.
func (r *relay) guess(peer string) int {
	stranger := r.agent()
	return stranger.get("/callback?code=guess&state="+stranger.get("/").answer().Get("state"), "Test-Peer", peer).status
}

func stoppedClock(c *Config) {
	now := time.Now()
	c.Now = func() time.Time { return now }
}

func TestStrangersCannotLockTheOwnerOut(t *testing.T) {
	const exchanges = "/login/oauth/access_token"
	cases{
		"from one address": func(t *testing.T, r *relay) {
			r.restart(stoppedClock, func(c *Config) { c.Peer = func(r *http.Request) string { return r.Header.Get("Test-Peer") } })
			for i := range 150 {
				equal(t, "limited", r.guess("198.51.100.7") == http.StatusTooManyRequests, i >= 20)
			}
			equal(t, "exchanges", r.github.Requests(exchanges), 20)
			r.claude().connect()
		},
		"from everywhere, once the owner's browser is known": func(t *testing.T, r *relay) {
			browser := r.ownerBrowser()
			r.restart(stoppedClock)
			for range 150 {
				r.guess("")
			}
			equal(t, "exchanges", r.github.Requests(exchanges), 1+100)
			r.agent().visit("/").is(http.StatusTooManyRequests, "signed in before")
			if lines := strings.Count(r.logged(), "\n"); lines > 30 {
				t.Errorf("%d lines were logged", lines)
			}
			c := r.claude()
			c.redeem(browser.get(c.callbackURL(browser)).answer().Get("code")).is(http.StatusOK)
		},
		"from everywhere, before the owner has ever signed in": func(t *testing.T, r *relay) {
			r.restart(stoppedClock)
			for r.guess("") != http.StatusTooManyRequests {
				equal(t, "a link is logged early", strings.Contains(r.logged(), "/signin/pass"), false)
			}
			browser := r.agent()
			browser.get("/signin/pass?is=guess").is(http.StatusForbidden)
			browser.visit("/").is(http.StatusTooManyRequests, "log")
			links := regexp.MustCompile(`https://\S+/signin/pass\?is=[\w-]+`).FindAllString(r.logged(), -1)
			if len(links) != 1 {
				t.Fatalf("the log has these links: %q", links)
			}
			browser.get(links[0]).is(http.StatusOK)
			r.github.SignInAs(fakegithub.Stranger)
			browser.visit("/").is(http.StatusForbidden, "someone else")
			r.github.SignInAs(fakegithub.Owner)
			browser.get(browser.visit("/").location()).is(http.StatusOK)
			r.restart()
			browser.get(links[0]).is(http.StatusForbidden)
		},
		"by signing in as themselves": func(t *testing.T, r *relay) {
			writes := r.db.writes.Load()
			r.github.SignInAs(fakegithub.Stranger)
			for range 30 {
				r.claude().authorize().is(http.StatusForbidden)
			}
			equal(t, "writes", r.db.writes.Load(), writes)
			r.github.SignInAs(fakegithub.Owner)
			r.claude().connect()
		},
	}.run(t)
}

func TestLimits(t *testing.T) {
	big := strings.Repeat("x", maxRequestBytes)
	cases{
		"bodies and queries": func(_ *testing.T, r *relay) {
			r.postRegistration(`{"client_name":"`+big+`"}`).is(http.StatusRequestEntityTooLarge, "16 KiB")
			for _, path := range []string{"/token", "/revoke"} {
				r.agent().post(path, url.Values{"token": {big}}).is(http.StatusRequestEntityTooLarge, "16 KiB")
			}
			r.agent().get(r.claude().authorizeURL("extra", big)).is(http.StatusBadRequest, "16 KiB")
			r.postRegistration(`{"redirect_uris":[`+strings.Repeat(`"http://localhost/callback",`, 100)+`""]}`).is(http.StatusBadRequest, "too long")
		},
		"the longest state fits in a cookie": func(t *testing.T, r *relay) {
			c, browser := r.newClient(strings.Repeat("n", 64), "http://localhost/"+strings.Repeat("p", 495)), r.agent()
			state := strings.Repeat("&", maxStateBytes)
			set := browser.post("/authorize", c.consentForm(browser, "state", state))
			equal(t, "fits", len(set.header.Get("Set-Cookie")) <= 4096, true)
			equal(t, "state", browser.get(browser.get(set.location()).location()).answer().Get("state"), state)
			for _, bad := range []string{state + "x", strings.Repeat("\x01", 1000), "\xff"} {
				equal(t, "error", browser.get(c.authorizeURL("state", bad)).answer().Get("error"), "invalid_request")
			}
		},
		"a hostile name stays one line of text": func(t *testing.T, r *relay) {
			c := r.newClient("<img src=x>\"\r\n\x1b[2J\u202eChatGPT", claudeRedirect)
			got := r.agent().get(c.authorizeURL()).is(http.StatusOK, "&lt;img src=x&gt;")
			equal(t, "markup", strings.Contains(got.body, "<img"), false)
			c.connect()
			equal(t, "announced", r.announced(), `grant <img src=x>" [2J ChatGPT`)
			got = r.agent().get(c.authorizeURL("redirect_uri", "https://evil.example/<img src=x>")).is(http.StatusBadRequest, "&lt;img")
			equal(t, "markup", strings.Contains(got.body, "<img"), false)
		},
	}.run(t)
}
