package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast/holdfast/relay/internal/oauth/clients"
	"github.com/holdfast/holdfast/relay/internal/signin"
	"github.com/holdfast/holdfast/relay/internal/signin/github"
	"github.com/holdfast/holdfast/relay/internal/signin/table"
)

// DB is the relay's database: View and Update, as on a *bbolt.DB. Update may
// run its function more than once.
type DB = table.DB

// Config holds the relay's settings as the operator wrote them.
type Config struct {
	URL                string   // HOLDFAST_URL
	Owner              string   // HOLDFAST_OWNER: a numeric GitHub id, or a login
	GitHubClientID     string   // HOLDFAST_GITHUB_CLIENT_ID
	GitHubClientSecret string   // HOLDFAST_GITHUB_CLIENT_SECRET
	GitHubURL          string   // HOLDFAST_GITHUB_URL; github.com if empty
	GitHubAPIURL       string   // HOLDFAST_GITHUB_API_URL; follows GitHubURL if empty
	Redirects          []string // HOLDFAST_REDIRECTS; an entry may be a list, split at commas and spaces
	Name               string   // the connector's name; "Holdfast" if empty

	DB  DB
	Log *slog.Logger

	// OnGrant is called for each new grant, before the client has its tokens.
	// OnRevoke is called when one ends, for whatever reason, once its tokens
	// have stopped working. Both may be nil, and must not wait for the network.
	OnGrant, OnRevoke func(Grant)

	// OnRefusal, if set, is told of a client's request that was refused.
	OnRefusal func(r *http.Request, reason string)

	// Peer names a request's sender, such as its IPv4 address or IPv6 /64. It
	// only ever limits sign-in attempts. Leave it nil, or return "", behind a
	// proxy that hides senders.
	Peer func(*http.Request) string

	// For tests: the clock, and what fetches client metadata documents in
	// place of the transport that reaches public addresses only.
	Now               func() time.Time
	MetadataTransport http.RoundTripper
}

// settings is a Config checked and normalised.
type settings struct {
	origin     string
	ownerID    int64       // if the owner was given by id
	ownerLogin string      // otherwise, in lower case
	app        *github.App // nil if there are no GitHub settings
	redirects  []string
}

func (c Config) parse() (settings, Findings) {
	var set settings
	var problems Findings
	note := func(setting string, err error, remedy string) {
		if err != nil {
			problems = append(problems, Finding{Setting: setting, Detail: err.Error(), Remedy: remedy})
		}
	}
	var err error
	set.origin, err = Origin(c.URL)
	note("HOLDFAST_URL", err, "Set it to the relay's public address, such as https://my-relay.fly.dev.")
	if c.HasGitHub() {
		c.parseGitHub(&set, note)
	} else if err == nil {
		note("HOLDFAST_URL", signin.CheckPasskeyOrigin(set.origin), "Give the relay a host name, such as localhost, or set HOLDFAST_OWNER to sign in with GitHub.")
	}

	set.redirects = strings.Fields(strings.ReplaceAll(strings.Join(c.Redirects, " "), ",", " "))
	for _, uri := range set.redirects {
		if err := clients.CheckRedirect(uri); err != nil {
			note("HOLDFAST_REDIRECTS", fmt.Errorf("%q %w", uri, err), "List whole https redirect URIs, separated by commas.")
		}
	}
	return set, problems
}

// HasGitHub reports whether any of the settings for GitHub sign-in is given.
func (c Config) HasGitHub() bool {
	return strings.TrimSpace(c.Owner+c.GitHubClientID+c.GitHubClientSecret) != ""
}

func (c Config) parseGitHub(set *settings, note func(setting string, err error, remedy string)) {
	var err error
	set.ownerID, set.ownerLogin, err = parseOwner(c.Owner)
	note("HOLDFAST_OWNER", err, ownerRemedy)

	set.app = &github.App{
		ClientID: strings.TrimSpace(c.GitHubClientID), ClientSecret: strings.TrimSpace(c.GitHubClientSecret),
		Callback: CallbackURL(c.URL),
	}
	note("HOLDFAST_GITHUB_CLIENT_ID", required(set.app.ClientID), fmt.Sprintf(
		"Create an OAuth app at https://github.com/settings/applications/new with the callback URL %s, and copy its client id.",
		cmp.Or(set.app.Callback, "HOLDFAST_URL/callback")))
	note("HOLDFAST_GITHUB_CLIENT_SECRET", required(set.app.ClientSecret), "Generate a client secret on the GitHub app's page, and copy it.")

	const enterprise = "Leave it unset, unless you use GitHub Enterprise."
	set.app.URL, err = baseURL(cmp.Or(strings.TrimSpace(c.GitHubURL), github.PublicURL))
	note("HOLDFAST_GITHUB_URL", err, enterprise)
	api := github.PublicAPIURL
	if err == nil && set.app.URL != github.PublicURL {
		api = set.app.URL + "/api/v3" // an Enterprise token must never go to github.com
	}
	set.app.APIURL, err = baseURL(cmp.Or(strings.TrimSpace(c.GitHubAPIURL), api))
	note("HOLDFAST_GITHUB_API_URL", err, enterprise)
}

const ownerRemedy = "Set it to your GitHub login, or to the id shown at https://api.github.com/users/YOUR-LOGIN."

func required(value string) error {
	if value == "" {
		return errors.New("is not set")
	}
	return nil
}

func parseOwner(text string) (id int64, login string, err error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, "", required(text)
	}
	// "@" marks a login, for those that are all digits.
	login, marked := strings.CutPrefix(strings.ToLower(text), "@")
	if !marked && strings.Trim(login, "0123456789") == "" {
		if id, err = strconv.ParseInt(login, 10, 64); err == nil && id > 0 {
			return id, "", nil
		}
	} else if login != "" && login[0] != '-' && strings.Trim(login, "abcdefghijklmnopqrstuvwxyz0123456789-_") == "" {
		return 0, login, nil
	}
	return 0, "", fmt.Errorf("%q is not one GitHub login or id", text)
}

// Origin returns the relay's address as browsers and tokens spell it: lower
// case, with no default port. A trailing slash or /mcp is dropped.
func Origin(address string) (string, error) {
	base, err := baseURL(address)
	if err != nil {
		return "", err
	}
	if u, err := url.Parse(base); err == nil && (u.Path == "" || u.Path == "/mcp") {
		return u.Scheme + "://" + u.Host, nil
	}
	return "", fmt.Errorf("%q has a path, but the relay needs a host to itself", address)
}

// CallbackURL returns what to give GitHub as the app's callback URL, or "" if
// address is no relay's.
func CallbackURL(address string) string {
	origin, err := Origin(address)
	if err != nil {
		return ""
	}
	return origin + "/callback"
}

func baseURL(address string) (string, error) {
	address = strings.TrimSpace(address)
	if address == "" {
		return "", required(address)
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return "", fmt.Errorf("%q is not a URL that starts with https://", address)
	}
	if u.User != nil || strings.ContainsAny(address, "?#") {
		return "", fmt.Errorf("%q has a user name, a query or a fragment", u.Redacted())
	}
	defaultPort := ":443"
	if u.Scheme == "http" {
		defaultPort = ":80"
	}
	base := u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort) + strings.TrimRight(u.EscapedPath(), "/")
	if err := clients.CheckRedirect(base); err != nil {
		return "", fmt.Errorf("%q %w", address, err)
	}
	return base, nil
}
