package proxy

import (
	"net/url"
	"path"
	"strings"
	"unicode"
)

func splitList(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ';' || unicode.IsSpace(r) })
}

// choose reads a proxy list and its exceptions as Windows writes them. The list
// is like "proxy:8080" or "http=a:80;https=b:80", and the exceptions are like
// "*.corp.example;10.*;<local>".
func choose(list, exceptions string, target *url.URL) *url.URL {
	host := strings.ToLower(target.Hostname())
	for _, pattern := range splitList(exceptions) {
		pattern = strings.TrimPrefix(pattern, target.Scheme+"://")
		if strings.HasPrefix(pattern, ".") {
			pattern = "*" + pattern
		}
		byName, _ := path.Match(pattern, host) // a malformed pattern matches nothing
		withPort, _ := path.Match(pattern, strings.ToLower(target.Host))
		if byName || withPort || pattern == "<local>" && !strings.ContainsAny(host, ".:") {
			return nil
		}
	}
	chosen := ""
	for _, entry := range splitList(list) {
		if scheme, address, found := strings.Cut(entry, "="); found && scheme == target.Scheme {
			chosen = address
			break
		} else if !found && chosen == "" {
			chosen = entry
		}
	}
	// "https=" says which requests the proxy takes. It is still spoken to in plain HTTP.
	if !strings.Contains(chosen, "://") {
		chosen = "http://" + chosen
	}
	if address, err := url.Parse(chosen); err == nil && address.Hostname() != "" {
		return address
	}
	return nil
}
