// Package github asks GitHub who is signing in. It requests no scope, and
// forgets GitHub's token as soon as it has the account.
package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
)

const (
	// PublicURL and PublicAPIURL are github.com's addresses.
	PublicURL    = "https://github.com"
	PublicAPIURL = "https://api.github.com"

	timeout       = 15 * time.Second
	maxReplyBytes = 1 << 20
)

// Failures that have their own remedy.
var (
	ErrCredentials = errors.New("GitHub refused the client id or secret")
	ErrCallback    = errors.New("the GitHub app has another callback URL")
	ErrCode        = errors.New("GitHub refused the sign-in code")
	ErrUnverified  = errors.New("the GitHub account has no verified email address")
	ErrNoAccount   = errors.New("GitHub has no such account")

	errRateLimited = errors.New("GitHub refused the request, probably for its rate limit")
)

// App is the owner's OAuth app.
type App struct {
	URL, APIURL            string // without a trailing slash
	ClientID, ClientSecret string
	Callback               string
}

// Account is a GitHub account. Only its ID lasts: a login can change hands.
type Account struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Type  string `json:"type"` // "User" or "Organization"
}

func (a *App) config() *oauth2.Config {
	return &oauth2.Config{
		ClientID: a.ClientID, ClientSecret: a.ClientSecret, RedirectURL: a.Callback,
		Endpoint: oauth2.Endpoint{
			AuthURL:   a.Issuer() + "/authorize",
			TokenURL:  a.Issuer() + "/access_token",
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}
}

// Issuer is the iss parameter of GitHub's callbacks, when they have one.
func (a *App) Issuer() string { return a.URL + "/login/oauth" }

// SignInURL is where to send the browser. With choose, GitHub asks which
// account to use.
func (a *App) SignInURL(state, verifier string, choose bool) string {
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("allow_signup", "false")}
	if choose {
		options = append(options, oauth2.SetAuthURLParam("prompt", "select_account"))
	}
	return a.config().AuthCodeURL(state, options...)
}

// Identify returns the account that a callback's code stands for.
func (a *App) Identify(ctx context.Context, code, verifier string) (Account, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	token, err := a.config().Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if err != nil {
		return Account{}, exchangeError(err)
	}
	return a.account(ctx, "/user", token.SetAuthHeader)
}

// CheckCredentials tries the client id and secret. GitHub examines them before
// the code, so a complaint about a made-up code means that they are right.
func (a *App) CheckCredentials(ctx context.Context) error {
	_, err := a.Identify(ctx, "holdfast-check", oauth2.GenerateVerifier())
	if errors.Is(err, ErrCode) {
		return nil
	}
	return err
}

func exchangeError(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("reach GitHub: %w", err)
	}
	if refusal.Response.StatusCode == http.StatusNotFound { // an unknown client id
		return ErrCredentials
	}
	return Refusal(refusal.ErrorCode, refusal.Response.StatusCode)
}

// Refusal turns one of GitHub's OAuth error codes into an error.
func Refusal(code string, status int) error {
	switch code {
	case "incorrect_client_credentials":
		return ErrCredentials
	case "redirect_uri_mismatch":
		return ErrCallback
	case "bad_verification_code":
		return ErrCode
	case "unverified_user_email":
		return ErrUnverified
	}
	return fmt.Errorf("GitHub answered %.40q with status %d", code, status)
}

// ByLogin returns the account that holds a login now.
func (a *App) ByLogin(ctx context.Context, login string) (Account, error) {
	return a.lookUp(ctx, "/users/"+url.PathEscape(login))
}

// ByID returns the account with a numeric id.
func (a *App) ByID(ctx context.Context, id int64) (Account, error) {
	return a.lookUp(ctx, fmt.Sprintf("/user/%d", id))
}

func (a *App) lookUp(ctx context.Context, path string) (Account, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	account, err := a.account(ctx, path, func(*http.Request) {})
	if errors.Is(err, errRateLimited) {
		// Hosting providers share addresses, and with them the allowance
		// for anonymous calls. The app has its own.
		return a.account(ctx, path, func(r *http.Request) { r.SetBasicAuth(a.ClientID, a.ClientSecret) })
	}
	return account, err
}

func (a *App) account(ctx context.Context, path string, authorize func(*http.Request)) (Account, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.APIURL+path, http.NoBody)
	if err != nil {
		return Account{}, fmt.Errorf("ask GitHub: %w", err)
	}
	req.Header.Set("Accept", "application/vnd.github+json")
	req.Header.Set("User-Agent", "holdfast")
	authorize(req)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return Account{}, fmt.Errorf("reach GitHub: %w", err)
	}
	defer func() { _ = resp.Body.Close() }()
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return Account{}, ErrNoAccount
	case http.StatusForbidden, http.StatusTooManyRequests:
		return Account{}, errRateLimited
	default:
		return Account{}, fmt.Errorf("GitHub answered %s with status %d", path, resp.StatusCode)
	}
	var account Account
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxReplyBytes)).Decode(&account); err != nil || account.ID <= 0 {
		return Account{}, fmt.Errorf("%s did not answer with a GitHub account", a.APIURL+path)
	}
	return account, nil
}
