package signin

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/signin/github"
)

var (
	errCancelled = errors.New("cancelled at GitHub")
	errIssuer    = errors.New("callback from another issuer")
	errTooMany   = errors.New("too many sign-ins")
)

const startAgain = "Start again from the app or page that sent you here."

var toDashboard = page.Anchor{Label: "Go to the dashboard", Href: "/"}

func staleFlow() page.Message {
	return page.Message{
		Status: http.StatusBadRequest, Title: "This sign-in has expired",
		Text: "A sign-in works once, for ten minutes, in the browser that began it, and needs cookies.", Next: startAgain, Action: toDashboard,
	}
}

func notOwner(account github.Account, f flow) page.Message {
	m := page.Message{
		Status: http.StatusForbidden, Title: "This relay belongs to someone else",
		Text:   "GitHub signed you in with an account that is not the owner's. No access was given.",
		Detail: fmt.Sprintf("%s (id %d)", account.Login, account.ID),
		Next:   "If it is your relay, switch accounts at GitHub and start again, or set HOLDFAST_OWNER to this id.",
	}
	if f.Errand == "" {
		m.Action = page.Anchor{Label: "Use another account", Href: "/signin?next=" + url.QueryEscape(f.Next)}
	}
	return m
}

func failure(err error, f flow, app *github.App) page.Message {
	m := page.Message{Status: http.StatusBadRequest, Title: "Sign-in did not finish", Next: startAgain}
	if f.Errand == "" {
		m.Next, m.Action = "", page.Anchor{Label: "Try again", Href: localPath(f.Next)}
	}
	switch {
	case errors.Is(err, errCancelled):
		m.Status, m.Text = http.StatusForbidden, "You cancelled at GitHub."
	case errors.Is(err, errIssuer):
		m.Text = "The answer did not come from the GitHub that this relay uses."
	case errors.Is(err, errTooMany):
		m.Status, m.Text = http.StatusTooManyRequests, "There have been too many sign-ins from unfamiliar browsers."
		m.Next = "Try again in a minute, use a browser in which you have signed in before, or open the link that is now in the relay's log."
	case errors.Is(err, github.ErrCode):
		m.Text = "GitHub's code has expired or was already used."
	case errors.Is(err, github.ErrUnverified):
		m.Text, m.Next = "Your GitHub account has no verified email address.", "Verify one in GitHub's settings, then start again."
	case errors.Is(err, github.ErrCredentials):
		m.Status, m.Text = http.StatusBadGateway, "GitHub refused this relay's client id or secret."
		m.Next = "Set HOLDFAST_GITHUB_CLIENT_ID and HOLDFAST_GITHUB_CLIENT_SECRET from the GitHub app, and restart the relay."
	case errors.Is(err, github.ErrCallback):
		m.Status, m.Text = http.StatusBadGateway, "The GitHub app's callback URL is not this relay's:"
		m.Detail, m.Next = app.Callback, "Enter this URL in the app's settings at GitHub, then start again."
	default:
		m.Status, m.Text = http.StatusBadGateway, "GitHub could not be reached, or gave an unexpected answer."
		m.Next = "Try again in a moment. If it keeps happening, run holdfast relay check."
	}
	return m
}
