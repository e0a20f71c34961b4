package dashboard

import (
	"context"
	"net/http"

	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/page/icon"
	"github.com/holdfast/holdfast/relay/internal/signin"
	"github.com/holdfast/holdfast/relay/internal/web/notify"
	"github.com/holdfast/holdfast/relay/internal/web/notify/webpush"
)

var notificationsPage = view{"notifications", "Notifications", "/notifications"}

// mountApp registers what makes the dashboard an app that can be installed and notified.
func (d *Dashboard) mountApp(mux *http.ServeMux) {
	// A browser fetches these two without cookies, or while the owner is signed out.
	mux.HandleFunc("GET /manifest.webmanifest", d.serveManifest)
	mux.HandleFunc("GET /service-worker.js", serveWorker)
	mux.Handle("GET /notifications", d.config.Owner.Require(d.page(notificationsPage)))
	mux.Handle("POST /api/notifications", d.config.Owner.Require(command(d.notifications)))
}

func (d *Dashboard) serveManifest(w http.ResponseWriter, _ *http.Request) {
	type image struct {
		Src   string `json:"src"`
		Sizes string `json:"sizes"`
		Type  string `json:"type"`
	}
	reply(w, http.StatusOK, struct {
		Name       string  `json:"name"`
		StartURL   string  `json:"start_url"`
		Display    string  `json:"display"`
		Background string  `json:"background_color"`
		Icons      []image `json:"icons"`
	}{d.config.Site, "/", "standalone", "#0d1312", []image{{"/icon.png", icon.Size, icon.MIMEType}}})
}

// serveWorker serves the service worker from the root, which gives it every page as its scope.
func serveWorker(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, web, "web/service-worker.js")
}

// notificationChange has at most one change. Without any, it only asks for the status.
type notificationChange struct {
	// Endpoint is the push address that the asking browser has, if any.
	Endpoint string `json:"endpoint"`

	Add  *webpush.Subscription `json:"add"`
	Name string                `json:"name"`

	Remove string `json:"remove"`

	Kind owner.NoticeKind `json:"kind"`
	On   bool             `json:"on"`

	Test bool `json:"test"`
}

func (d *Dashboard) notifications(ctx context.Context, change notificationChange) (notify.Status, error) {
	notifier := d.config.Notifier
	var err error
	switch {
	case change.Add != nil:
		err = notifier.Add(*change.Add, change.Name, signin.PasskeyOf(ctx))
	case change.Remove != "":
		err = notifier.Remove(change.Remove)
	case change.Kind != "":
		err = notifier.Switch(change.Kind, change.On)
	case change.Test:
		notifier.Test(ctx)
	}
	if err != nil {
		return notify.Status{}, err
	}
	status, err := notifier.Status(change.Endpoint)
	revealEach(status.Targets, func(t *notify.Target) { reveal(&t.Name, &t.Problem) })
	return status, err
}
