package page

import (
	"net/http"
	"strings"
)

// WithNotFound serves mux. Where that has no page for an address, a browser gets
// a way on in place of a bare error.
func WithNotFound(site string, mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") {
			if _, pattern := mux.Handler(r); pattern == "" {
				Message{
					Site: site, Status: http.StatusNotFound, Title: "There is no such page",
					Text: "The address may be mistyped, or out of date.", Action: Anchor{Label: "Go to the dashboard", Href: "/"},
				}.Render(w)
				return
			}
		}
		mux.ServeHTTP(w, r)
	})
}
