package relay

import (
	"crypto/sha256"
	"net/http"

	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/web/dashboard"
	"github.com/holdfast/holdfast/relay/internal/web/dashboard/metrics"
)

// shortestMetricsToken keeps a guessable token off a public route.
const shortestMetricsToken = 16

// DashboardLink returns the address of the owner's pages. With a local token it
// signs in the first browser that opens it, so it must never be logged.
func (r *Relay) DashboardLink() string { return r.owner.Link("/") }

// mountOwner adds the dashboard and the metrics.
func (r *Relay) mountOwner(mux *http.ServeMux, servedVersion string) {
	var clients dashboard.Clients = r.local
	if r.oauth != nil {
		clients = r.oauth
	}
	r.broker.SetLiveGrants(func() (ids []string) {
		for _, grant := range clients.Grants() {
			ids = append(ids, grant.ID)
		}
		return ids
	})
	calls := new(metrics.Calls)
	r.dashboard = dashboard.New(dashboard.Config{
		Broker: r.broker, Owner: r.owner, Clients: clients, Calls: calls, Notifier: r.notifier,
		Site: r.config.OAuth.Name, URL: r.URL(), TokenCommand: r.config.LocalTokenCommand, ServedVersion: servedVersion,
	})
	r.dashboard.Mount(mux)
	mux.Handle("GET /metrics", r.guardMetrics(metrics.Handler(calls, func() metrics.Gauges {
		devices := r.broker.Devices()
		gauges := metrics.Gauges{Paired: len(devices), Clients: len(clients.Grants()), Stopped: r.broker.Stopped()}
		for _, device := range devices {
			if device.Online {
				gauges.Online++
			}
		}
		return gauges
	})))
}

// guardMetrics admits the owner's browser, and a scraper with the metrics token.
func (r *Relay) guardMetrics(serve http.Handler) http.Handler {
	want := sha256.Sum256([]byte("Bearer " + r.config.MetricsToken))
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		page.Secure(w)
		scraper := r.config.MetricsToken != "" && sha256.Sum256([]byte(request.Header.Get("Authorization"))) == want
		if !scraper && !r.owner.SignedIn(request) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="metrics"`)
			http.Error(w, "Metrics are not public. Set HOLDFAST_METRICS_TOKEN on the relay, and send it as a bearer token.", http.StatusUnauthorized)
			return
		}
		serve.ServeHTTP(w, request)
	})
}
