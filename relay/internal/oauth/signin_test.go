package oauth

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
	"github.com/holdfast/holdfast/relay/internal/signin"
)

func ownedBy(who string) func(*Config) { return func(c *Config) { c.Owner = who } }

func TestOnlyTheOwner(t *testing.T) {
	cases{
		"another account gets nothing": func(t *testing.T, r *relay) {
			r.github.SignInAs(fakegithub.Stranger)
			browser := r.agent()
			r.claude().authorize().is(http.StatusForbidden, "stranger (id 2002)")
			browser.visit("/pair").is(http.StatusForbidden, `href="/signin?next=%2Fpair"`)
			browser.get("/").is(http.StatusSeeOther)
			equal(t, "codes", len(r.codes.issued), 0)

			r.github.SignInAs(fakegithub.Owner)
			equal(t, "second try", browser.visit("/signin?next=%2Fpair").location(), r.url+"/pair")
			equal(t, "prompt", r.github.LastSignIn().Get("prompt"), "select_account")
		},
		"a login that changes hands does not take the relay along": func(_ *testing.T, r *relay) {
			renamed := fakegithub.Account{ID: fakegithub.Owner.ID, Login: "renamed"}
			r.github.Put(renamed)
			r.github.SignInAs(fakegithub.Account{ID: 666, Login: fakegithub.Owner.Login})
			r.restart(ownedBy("renamed"))
			r.restart(ownedBy("RELAY-OWNER"))
			r.claude().authorize().is(http.StatusForbidden)
			r.github.SignInAs(renamed)
			r.claude().connect()
		},
		"a new owner ends grants and sessions, for good": func(_ *testing.T, r *relay) {
			c, browser := r.claude(), r.ownerBrowser()
			access, refresh := c.connect()
			r.restart(ownedBy("stranger"))
			c.authorize().is(http.StatusForbidden)
			for range 2 {
				r.call(access).is(http.StatusUnauthorized)
				c.renew(refresh).refused("invalid_grant")
				browser.get("/").is(http.StatusSeeOther)
				r.restart(ownedBy("1001"))
			}
		},
		"the same id on another GitHub is a new owner": func(t *testing.T, r *relay) {
			access, _ := r.claude().connect()
			other := fakegithub.Start(t)
			r.restart(func(c *Config) { c.GitHubURL, c.GitHubAPIURL = other.URL, "" })
			r.call(access).is(http.StatusUnauthorized)
		},
		"the same owner, spelt anew, ends nothing and asks nothing": func(t *testing.T, r *relay) {
			access, _ := r.claude().connect()
			asked := r.github.Requests("/")
			for _, spelling := range []string{"1001", " @relay-owner\r\n"} {
				r.restart(ownedBy(spelling))
				r.call(access).is(http.StatusOK)
			}
			equal(t, "requests to GitHub", r.github.Requests("/"), asked)
		},
		"an owner change that cannot be saved stops the start": func(t *testing.T, r *relay) {
			r.db.full.Store(true)
			r.config.Owner = "2002"
			_, err := New(t.Context(), r.config)
			equal(t, "refused", err != nil, true)
		},
	}.run(t)
}

func TestGitHubHabits(t *testing.T) {
	cases{
		"iss may be absent, but not wrong": func(_ *testing.T, r *relay) {
			r.github.SetIssuer("")
			r.claude().connect()
			r.github.SetIssuer("https://evil.example/login/oauth")
			r.claude().authorize().is(http.StatusBadRequest, "did not come from")
		},
		"cancelling tells the client": func(t *testing.T, r *relay) {
			r.github.Cancel()
			answer := r.claude().authorize().answer()
			equal(t, "error", answer.Get("error"), "access_denied")
			equal(t, "has a code", answer.Has("code"), false)
			r.agent().visit("/").is(http.StatusForbidden, "cancelled", ">Try again<")
		},
		"errors with status 200 name their remedy": func(_ *testing.T, r *relay) {
			browser := r.agent()
			browser.get(strings.Replace(r.claude().callbackURL(browser), "code=", "code=x", 1)).is(http.StatusBadRequest, "already used")
			r.github.SignInAs(fakegithub.Account{ID: fakegithub.Owner.ID, Unverified: true})
			r.claude().authorize().is(http.StatusBadRequest, "verified email")
			r.restart(func(c *Config) { c.GitHubClientSecret = "wrong" })
			r.claude().authorize().is(http.StatusBadGateway, "HOLDFAST_GITHUB_CLIENT_SECRET")
			r.github.SetCallback(r.url + "/callback/")
			browser.get(strings.Replace(r.claude().callbackURL(browser), "/callback/", "/callback", 1)).is(http.StatusBadGateway, r.url+"/callback")
		},
		"a busy address can still resolve the owner": func(_ *testing.T, r *relay) {
			r.github.LimitAnonymous()
			r.github.SignInAs(fakegithub.Stranger)
			r.restart(ownedBy("stranger"))
			r.claude().connect()
		},
	}.run(t)
}

func TestOwnerSessions(t *testing.T) {
	cases{
		"return to the page asked for": func(t *testing.T, r *relay) {
			browser := r.agent()
			equal(t, "path", browser.get(browser.visit("/unlock?for=6h").location()).field("path"), "/unlock?for=6h")
			for _, next := range []string{"//evil.example", "https://evil.example", `/\evil.example`, "@evil.example", ".evil.example", "/\t/evil.example"} {
				equal(t, next, r.agent().visit("/signin?next="+url.QueryEscape(next)).location(), r.url+"/")
			}
		},
		"survive a restart, and last 30 days": func(_ *testing.T, r *relay) {
			browser := r.ownerBrowser()
			r.restart()
			r.advance(29 * 24 * time.Hour)
			browser.get("/").is(http.StatusOK)
			r.advance(24 * time.Hour)
			browser.get("/").is(http.StatusSeeOther)
		},
		"do not send scripts or forms to GitHub": func(_ *testing.T, r *relay) {
			r.agent().get("/events", "Sec-Fetch-Mode", "cors").is(http.StatusUnauthorized)
			r.agent().get("/live", "Upgrade", "websocket").is(http.StatusUnauthorized)
			r.agent().post("/stop", nil).is(http.StatusUnauthorized, "Sign in with GitHub")
		},
		"need their own CSRF token for changes": func(_ *testing.T, r *relay) {
			browser := r.ownerBrowser()
			token := browser.get("/").field("csrf")
			browser.post("/stop", url.Values{signin.CSRFField: {token}}).is(http.StatusOK)
			browser.do(http.MethodDelete, "/x", "", signin.CSRFHeader, token).is(http.StatusOK)
			browser.do(http.MethodDelete, "/x", "").is(http.StatusForbidden)
			browser.post("/stop?csrf="+token, nil).is(http.StatusForbidden)
			browser.post("/stop", nil, signin.CSRFHeader, token, "Sec-Fetch-Site", "same-site").is(http.StatusForbidden)
			r.ownerBrowser().post("/stop", nil, signin.CSRFHeader, token).is(http.StatusForbidden)
		},
		"end at sign-out, even for a copied cookie": func(_ *testing.T, r *relay) {
			browser, other := r.ownerBrowser(), r.ownerBrowser()
			thief := browser.clone()
			browser.post("/signout", nil).is(http.StatusForbidden)
			browser.post("/signout", nil, signin.CSRFHeader, browser.get("/").field("csrf")).is(http.StatusOK, "Signed out")
			for range 2 {
				thief.get("/").is(http.StatusSeeOther)
				other.get("/").is(http.StatusOK)
				r.restart()
			}
		},
		"do not come with consent": func(_ *testing.T, r *relay) {
			browser := r.agent()
			browser.get(r.claude().callbackURL(browser)).is(http.StatusSeeOther)
			browser.get("/").is(http.StatusSeeOther)
		},
		"can begin in several tabs, without piling up cookies": func(t *testing.T, r *relay) {
			browser := r.agent()
			var callbacks []string
			for range 10 {
				callbacks = append(callbacks, browser.get(browser.get("/").location()).location())
			}
			for i, callback := range callbacks {
				equal(t, "finishes", browser.get(callback).status == http.StatusSeeOther, i >= 7)
			}
		},
	}.run(t)
}
