package dashboard

import (
	"embed"
	"net/http"

	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/signin"
)

//go:embed pages
var templates embed.FS

// view is one page. Its name picks its template in pages, and its script in web.
type view struct {
	name, title, path string
}

var (
	overviewPage = view{"overview", "Home", "/"}
	activityPage = view{"activity", "Activity", "/activity"}
	clientsPage  = view{"clients", "Clients", "/clients"}
	unlockPage   = view{"unlock", "Unlock", "/unlock"}
	setupPage    = view{"setup", "Set up", "/setup"}
	callsPage    = view{"calls", "Call statistics", "/calls"}
	watchPage    = view{name: "watch", title: "Terminal"}
)

type frameData struct {
	View, URL, TokenCommand string
	// Device and Session are those that the watch page shows.
	Device, Session string
	// Passkeys says that the owner signs in with them.
	Passkeys bool
}

// template puts the view's own markup inside the frame that all pages share.
func (v view) template() *page.Template[frameData] {
	read := func(name string) string {
		text, _ := templates.ReadFile("pages/" + name + ".html") // they are embedded
		return string(text)
	}
	return page.New[frameData](read("parts") + `{{define "view"}}` + read(v.name) + `{{end}}` + read("frame"))
}

func (d *Dashboard) page(v view) http.HandlerFunc {
	frame := v.template()
	return func(w http.ResponseWriter, r *http.Request) {
		p := page.Page{
			Title: v.title, Site: d.config.Site, Wide: true, App: true, CSRF: signin.CSRFToken(r),
			Scripts: []string{asset(v.name + ".js")}, Styles: []string{asset("dashboard.css")},
		}
		for _, entry := range []view{overviewPage, activityPage, clientsPage, unlockPage, setupPage} {
			p.Nav = append(p.Nav, page.Anchor{Label: entry.title, Href: entry.path, Current: entry == v})
		}
		if v == overviewPage || v == activityPage {
			p.Styles = append(p.Styles, asset("history.css"))
		}
		if v == notificationsPage {
			p.Styles = append(p.Styles, asset("notifications.css"))
		}
		device := r.PathValue("device")
		if v == watchPage {
			p.InlineStyles, p.Styles = true, append(p.Styles, asset("third_party/xterm/xterm.css"), asset("watch.css"))
			if key, _, err := d.config.Broker.Identify(device); err == nil {
				device = broker.KeyAddress(key) // so that the page outlasts a rename
			}
		}
		frame.Render(w, p, frameData{v.name, d.config.URL, d.config.TokenCommand, device, visible.Line(r.PathValue("session")), d.config.Owner.HasPasskeys()})
	}
}
