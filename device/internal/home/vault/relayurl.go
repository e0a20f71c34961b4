package vault

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

// NormalizeRelayURL turns a relay's address, as people type or paste it, into
// its origin, such as "https://relay.example.com". Plain http is allowed, and
// assumed, only on loopback.
func NormalizeRelayURL(typed string) (string, error) {
	const example = "it should look like https://relay.example.com"
	text := strings.ToLower(strings.TrimFunc(typed, isPasteDebris))
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(text)
	switch {
	case strings.Contains(text, "@"): // not echoed: it may hold a password
		return "", errors.New("the relay's URL must not contain a user name or password; " + example)
	case err != nil || !validHost(u):
		return "", fmt.Errorf("%q is not a relay's URL; %s", typed, example)
	}
	if u.Scheme == "" {
		u.Scheme = "https"
		if IsLoopback(u.Hostname()) {
			u.Scheme = "http"
		}
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	origin := u.Scheme + "://" + strings.TrimSuffix(u.Host, defaultPort)
	switch path := strings.TrimRight(u.Path, "/"); {
	case defaultPort == "" || u.Scheme == "http" && !IsLoopback(u.Hostname()):
		return "", fmt.Errorf("a relay on another machine needs https; use https://%s", u.Host)
	case path != "" && path != "/mcp" || u.RawQuery != "":
		return "", fmt.Errorf("a relay's URL has nothing after the host; use %s", origin)
	}
	return origin, nil
}

// IsLoopback reports whether host, without a port, names this machine.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

func isPasteDebris(r rune) bool {
	return unicode.In(r, unicode.White_Space, unicode.Quotation_Mark, unicode.Cf) || strings.ContainsRune("`<>", r)
}

func validHost(u *url.URL) bool {
	host := u.Hostname()
	if strings.HasSuffix(u.Host, ":") {
		return false
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return false
	}
	if strings.HasPrefix(u.Host, "[") {
		addr, err := netip.ParseAddr(host)
		return err == nil && addr.Zone() == ""
	}
	return host != "" && !strings.ContainsFunc(host, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_", r)
	})
}
