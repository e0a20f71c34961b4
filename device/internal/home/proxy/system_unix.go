//go:build unix

package proxy

import "net/url"

// systemProxy finds none: here curl, which fetches the launcher, also goes by the variables alone.
func systemProxy(*url.URL) *url.URL { return nil }
