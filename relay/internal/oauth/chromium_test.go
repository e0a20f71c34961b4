package oauth

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/signin"
)

// clientSite is a client's loopback listener. It is "localhost" and the relay
// is 127.0.0.1, so that cookies face a cross-site round trip.
func clientSite(t *testing.T) string {
	t.Helper()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Write([]byte(`<!doctype html><p id="client">client</p>`))
	}))
	t.Cleanup(site.Close)
	return strings.Replace(site.URL, "127.0.0.1", "localhost", 1)
}

// look checks that the stylesheet passed the CSP and that the page fits, on a
// phone and a desktop.
func look(ctx context.Context, t *testing.T, name string) {
	t.Helper()
	for _, view := range []struct {
		screen             chromedp.Action[chromedp.Void]
		scheme, background string
	}{{browser.Phone(), "dark", "rgb(13, 19, 18)"}, {browser.Desktop(), "light", "rgb(244, 246, 245)"}} {
		browser.Do(ctx, t, view.screen, browser.Scheme(view.scheme))
		equal(t, "background", browser.Get(ctx, t, chromedp.Evaluate[string](`getComputedStyle(document.body).backgroundColor`)), view.background)
		equal(t, "overflow", browser.Get(ctx, t, chromedp.Evaluate[int](`document.documentElement.scrollWidth - document.documentElement.clientWidth`)), 0)
		browser.Screenshot(ctx, t, name+"-"+view.scheme)
	}
}

// press clicks a consent button and returns what the client then receives.
// With form-action in the CSP, Chromium would never get there.
func press(ctx context.Context, t *testing.T, decision string) url.Values {
	t.Helper()
	browser.Do(ctx, t, chromedp.Click(chromedp.CSS("button[value="+decision+"]")), chromedp.WaitVisible(chromedp.CSS("#client")))
	at, err := url.Parse(browser.Get(ctx, t, chromedp.Location()))
	must(t, err)
	return at.Query()
}

func TestInChromium(t *testing.T) {
	t.Parallel()
	// The relay is on https, with httptest's certificate, so __Host- cookies are enforced.
	r, site := startRelay(t), clientSite(t)
	r.restart(func(c *Config) { c.GitHubURL = strings.Replace(c.GitHubURL, "127.0.0.1", "localhost", 1) })
	r.github.SetIssuer(r.config.GitHubURL + "/login/oauth")
	home := page.New[string](`<section class="card" id="home"><h1>{{.}}</h1></section>`)
	r.mux.Load().Handle("GET /home", r.Owner().Require(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		nav := []page.Anchor{{Label: "Devices", Href: "/home", Current: true}, {Label: "Activity", Href: "/"}}
		home.Render(w, page.Page{Title: "Home", Wide: true, Nav: nav, CSRF: signin.CSRFToken(req)}, "Devices")
	})))
	ctx := browser.Start(t, chromedp.IgnoreCertErrors)
	hostile := `<script>document.title="x"</script>` + strings.Repeat("W", 28)
	c := r.newClient(hostile, site+"/callback")

	browser.Do(ctx, t, chromedp.Navigate(client{r, chatGPTID, chatGPTRedirect}.authorizeURL()))
	look(ctx, t, "consent")

	state := strings.Repeat("s", maxStateBytes)
	browser.Do(ctx, t, chromedp.Navigate(c.authorizeURL("state", state)))
	equal(t, "name", browser.Get(ctx, t, chromedp.Text(chromedp.CSS("h1 bdi"))), hostile)
	look(ctx, t, "consent-hostile")
	answer := press(ctx, t, "allow")
	equal(t, "state", answer.Get("state"), state)
	access, _ := c.redeem(answer.Get("code")).tokens()
	r.call(access).is(http.StatusOK)

	browser.Do(ctx, t, chromedp.Navigate(c.authorizeURL()))
	equal(t, "error", press(ctx, t, "deny").Get("error"), "access_denied")

	browser.Do(ctx, t, chromedp.Navigate(r.url+"/home"), chromedp.WaitVisible(chromedp.CSS("#home")))
	look(ctx, t, "signed-in")
	browser.Do(ctx, t, chromedp.Click(chromedp.CSS(".masthead button")), chromedp.WaitVisible(chromedp.CSS(".mark")))
	equal(t, "heading", browser.Get(ctx, t, chromedp.Text(chromedp.CSS("h1"))), "Signed out")

	r.github.SignInAs(fakegithub.Stranger)
	browser.Do(ctx, t, chromedp.Navigate(r.url+"/home"))
	equal(t, "heading", browser.Get(ctx, t, chromedp.Text(chromedp.CSS("h1"))), "This relay belongs to someone else")
	look(ctx, t, "stranger")

	followLocalLink(ctx, t)
}

// followLocalLink signs in on plain http without GitHub, under a name that
// other loopback servers do not share.
func followLocalLink(ctx context.Context, t *testing.T) {
	t.Helper()
	mux := http.NewServeMux()
	web := httptest.NewServer(mux)
	defer web.Close()
	sessions := signin.NewLocal(strings.Replace(web.URL, "127.0.0.1", "k3x9.localhost", 1), "", nil)
	sessions.Mount(mux)
	mux.Handle("/", sessions.Require(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		page.Message{Title: "Welcome"}.Render(w)
	})))
	for _, step := range [][2]string{{sessions.Link("/"), "Welcome"}, {web.URL, "Sign in first"}} {
		browser.Do(ctx, t, chromedp.Navigate(step[0]))
		equal(t, "heading", browser.Get(ctx, t, chromedp.Text(chromedp.CSS("h1"))), step[1])
	}
}
