package relay

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/holdfast/holdfast/relay/internal/oauth"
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
func (r *Relay) mountOwner(mux *http.ServeMux) {
	var clients dashboard.Clients = localClients{}
	if r.oauth != nil {
		clients = r.oauth
	}
	calls := new(metrics.Calls)
	r.dashboard = dashboard.New(dashboard.Config{
		Broker: r.broker, Owner: r.owner, Clients: clients, Calls: calls,
		Site: r.config.OAuth.Name, URL: r.URL(), TokenCommand: r.config.LocalTokenCommand,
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

// localClients is whoever holds the local token.
type localClients struct{}

func (localClients) Grants() []oauth.Grant {
	return []oauth.Grant{{ID: localCaller.GrantID, ClientName: localCaller.ClientName}}
}

func (localClients) RevokeGrant(string) error {
	return errors.New("to replace the local token, delete its file and start `holdfast up` again")
}

// claimOwnerHost picks the host and port of a local relay's pages. Browsers send
// a host's cookies to all its ports, so at 127.0.0.1 any development server would
// be handed the owner's session; a random name under .localhost is the relay's
// alone. Browsers try that name on both loopback addresses, so the relay must
// hold both, or do without it.
func (r *Relay) claimOwnerHost() string {
	host, port, _ := net.SplitHostPort(r.Address())
	other, named := map[string]string{"127.0.0.1": "::1", "::1": "127.0.0.1"}[host]
	if !named {
		return r.Address()
	}
	const inUseOnWindows = syscall.Errno(10048)
	twin, err := net.Listen("tcp", net.JoinHostPort(other, port))
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, inUseOnWindows) {
		return r.Address()
	}
	r.twin = twin // nil on a machine that lacks the other address
	return "holdfast-" + strings.ToLower(rand.Text()[:10]) + ".localhost:" + port
}
