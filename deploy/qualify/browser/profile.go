package browser

import "testing"

// NewProfileTab is NewTab in a browser of its own. A shared tab is incognito,
// where nothing can be installed and no notification shown.
func NewProfileTab(t testing.TB) Tab {
	t.Helper()
	return newTab(t, Start(t))
}
