// Package dashboard serves the owner's pages: devices and their terminals,
// approvals, activity, clients, Stop and /unlock.
//
// A page is an empty frame that its script fills from one stream of updates.
// Devices are asked about their sessions and approvals only while a page is
// open, and their answers pass through without being kept. Each stream goes at
// its own reader's pace.
package dashboard

import (
	"context"
	"net/http"

	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/signin"
	"github.com/holdfast/holdfast/relay/internal/web/dashboard/metrics"
	"github.com/holdfast/holdfast/relay/internal/web/notify"
)

// Clients are those that may call the relay.
type Clients interface {
	Grants() []oauth.Grant
	RevokeGrant(id string) error
	RenameGrant(id, name string) error
}

// Config is what a Dashboard needs.
type Config struct {
	Broker   *broker.Broker
	Owner    *signin.Sessions
	Clients  Clients
	Calls    *metrics.Calls
	Notifier *notify.Notifier
	// Site is the relay's name, and URL the origin that clients are given.
	Site, URL string
	// TokenCommand, on a relay that has a local token in place of OAuth, is a
	// shell command that prints the token.
	TokenCommand string
	// ServedVersion is the version to which the relay upgrades a device.
	ServedVersion string
}

// Dashboard is safe for concurrent use.
type Dashboard struct {
	config   Config
	activity activity
	refusals refusals
	life     context.Context // ends at Close
	end      context.CancelFunc
}

// New returns a dashboard. It runs nothing until a page is opened.
func New(config Config) *Dashboard {
	d := &Dashboard{config: config}
	d.life, d.end = context.WithCancel(context.Background())
	return d
}

// Close ends the open streams, which would otherwise hold up a shutdown.
func (d *Dashboard) Close() { d.end() }

// Mount registers the dashboard's routes. All that hold any data are for the owner alone.
func (d *Dashboard) Mount(mux *http.ServeMux) {
	d.mountApp(mux)
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /{$}":                        d.page(overviewPage),
		"GET /activity":                   d.page(activityPage),
		"GET /calls":                      d.page(callsPage),
		"GET /clients":                    d.page(clientsPage),
		"GET /setup":                      d.page(setupPage),
		"GET /unlock":                     d.page(unlockPage),
		"GET /watch/{device}/{session}":   d.page(watchPage),
		"GET /assets/{version}/{file...}": serveAsset,

		"POST /api/refusals":      d.serveRefusals,
		"POST /api/updates":       d.serveUpdates,
		"POST /api/watch":         deviceStream[owner.SessionTarget](d, owner.StreamWatch),
		"POST /api/output":        deviceStream[owner.SessionTarget](d, owner.StreamOutput),
		"POST /api/keyboard":      deviceStream[owner.Keyboard](d, owner.StreamKeyboard),
		"POST /api/output-blocks": command(forward[owner.BlockQuery](d, owner.ControlOutputBlocks)),
		"POST /api/output-find":   command(forward[owner.FindQuery](d, owner.ControlOutputFind)),
		"POST /api/offer-secret":  command(forward[owner.SessionTarget](d, owner.ControlOfferSecret)),
		"POST /api/send-secret":   commandUpTo(maxSecretRequestBytes, d.sendSecret),
		"POST /api/history":       command(d.history),
		"POST /api/interrupt":     command(d.interrupt),
		"POST /api/type":          command(d.typeKeys),
		"POST /api/stop":          command(d.stop),
		"POST /api/show":          command(forward[owner.Target](d, owner.ControlShow)),
		"POST /api/approve":       command(d.approve),
		"POST /api/deny":          command(d.deny),
		"POST /api/unlock":        command(d.unlock),
		"POST /api/lock":          command(d.lock),
		"POST /api/close-session": command(forward[owner.SessionTarget](d, owner.ControlClose)),
		"POST /api/rename-device": command(d.renameDevice),
		"POST /api/revoke-device": command(d.revokeDevice),
		"POST /api/revoke-client": command(d.revokeClient),
		"POST /api/rename-client": command(d.renameClient),
		"POST /stop":              d.stopByForm,

		"POST /api/restart-device": command(d.restartDevice),
		"POST /api/upgrade-device": command(d.upgradeDevice),
		"POST /api/upgrade-state":  command(d.upgradeState),
	} {
		mux.Handle(pattern, d.config.Owner.Require(handler))
	}
}
