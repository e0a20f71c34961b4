package relay

import (
	"cmp"
	"net/http"
	"net/netip"
	"os"
	"strings"

	"github.com/holdfast/holdfast/relay/internal/oauth"
)

const listenVariable = "HOLDFAST_LISTEN"

// DefaultData gives the data folder to use when HOLDFAST_DATA is not set.
type DefaultData func() (string, error)

// Settings are a relay's environment variables.
type Settings struct {
	// OAuth holds HOLDFAST_URL, the owner, the GitHub app and the redirects.
	OAuth    oauth.Config
	Listen   string
	Data     string
	Binaries string
	// MetricsToken lets a scraper read /metrics.
	MetricsToken string
	// NotifyURL is a webhook that gets the owner's notifications.
	NotifyURL string
}

// ReadSettings reads the environment. It checks nothing: starting does.
func ReadSettings(defaultData DefaultData) (Settings, error) {
	settings := Settings{
		OAuth: oauth.Config{
			URL:                variable("HOLDFAST_URL"),
			Owner:              variable("HOLDFAST_OWNER"),
			GitHubClientID:     variable("HOLDFAST_GITHUB_CLIENT_ID"),
			GitHubClientSecret: variable("HOLDFAST_GITHUB_CLIENT_SECRET"),
			GitHubURL:          variable("HOLDFAST_GITHUB_URL"),
			GitHubAPIURL:       variable("HOLDFAST_GITHUB_API_URL"),
			Redirects:          []string{variable("HOLDFAST_REDIRECTS")},
			Name:               cmp.Or(variable("HOLDFAST_NAME"), "Holdfast"),
		},
		Listen:   cmp.Or(variable(listenVariable), ":8080"),
		Data:     variable("HOLDFAST_DATA"),
		Binaries: variable("HOLDFAST_BINARIES"),

		MetricsToken: variable("HOLDFAST_METRICS_TOKEN"),
		NotifyURL:    variable("HOLDFAST_NOTIFY_URL"),
	}
	// Only Fly's proxy is known to set the sender's address truthfully. Behind
	// any other, every sender looks alike, and a shared limit could lock the owner out.
	if app := variable("FLY_APP_NAME"); app != "" {
		settings.OAuth.URL = cmp.Or(settings.OAuth.URL, "https://"+app+".fly.dev")
		settings.OAuth.Peer = flyPeer
	}
	var err error
	if settings.Data == "" {
		settings.Data, err = defaultData()
	}
	return settings, err
}

// variable drops the spaces and carriage returns that pasting and Windows env files leave.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// flyPeer names a sender by its IPv4 address or IPv6 /64.
func flyPeer(r *http.Request) string {
	address, err := netip.ParseAddr(r.Header.Get("Fly-Client-IP"))
	if err != nil {
		return ""
	}
	if address = address.Unmap(); address.Is4() {
		return address.String()
	}
	return netip.PrefixFrom(address, 64).Masked().String()
}
