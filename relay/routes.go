package relay

import (
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/internal/mcpserver"
	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/page/icon"
	"github.com/holdfast/holdfast/relay/internal/web/download"
	"github.com/holdfast/holdfast/relay/internal/web/launcher"
	"github.com/holdfast/holdfast/relay/internal/web/pairing"
)

const iconPath = "/icon.png"

// localCaller is whoever holds the local token.
var localCaller = oauth.Caller{GrantID: "local-token", ClientName: "local token"}

func (r *Relay) routes() (http.Handler, error) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+healthPath, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET "+iconPath, serveIcon)
	mux.HandleFunc("GET /favicon.ico", serveIcon)
	mux.Handle("GET "+link.Path, r.broker)
	mux.Handle(download.Pattern, download.New(r.broker))
	launchers, err := launcher.New(launcher.Config{URL: r.URL(), Dir: r.config.Binaries})
	if err != nil {
		return nil, err
	}
	launchers.Register(mux)

	r.mountOwner(mux, launchers.Version())

	tools := mcpserver.Config{
		Broker: r.broker, Catalogue: r.config.Catalogue, Identity: r.identity(), OAuth: r.oauth != nil, Log: r.config.Log, OnCall: r.dashboard.Record,
	}
	var endpoint http.Handler
	if r.oauth != nil {
		tools.Dashboard = r.URL()
		tools.Cards, tools.Live = r.oauth, r.oauth.Live
		r.oauth.Mount(mux)
		endpoint = r.oauth.RequireToken(mcpserver.New(tools))
	} else {
		r.owner.Mount(mux)
		tools.Dashboard = "http://" + r.ownerHost
		endpoint = oauth.RequireFixedToken(r.config.LocalToken, localCaller, r.local.noteUse(mcpserver.New(tools)))
	}
	mux.Handle(mcpPath, endpoint)
	mux.Handle(mcpPath+"/{$}", endpoint)

	pairing.New(pairing.Config{
		Broker: r.broker, Owner: r.owner, URL: r.URL(), Site: r.config.OAuth.Name, Local: r.oauth == nil, Log: r.config.Log,
	}).Register(mux)
	guarded := newGuard(r.origin, r.oauth == nil, r.config.Log, page.WithNotFound(r.config.OAuth.Name, mux))
	guarded.refusals.show = r.showRefusal
	if r.ownerHost != "" {
		guarded.hosts = append(guarded.hosts, r.ownerHost)
	}
	return guarded, nil
}

func (r *Relay) identity() *mcp.Implementation {
	return &mcp.Implementation{
		Name: "holdfast", Title: r.config.OAuth.Name, Version: build.Version(),
		Icons: []mcp.Icon{{Source: r.URL() + iconPath, MIMEType: icon.MIMEType, Sizes: []string{icon.Size}}},
	}
}

func serveIcon(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", icon.MIMEType)
	w.Header().Set("Cache-Control", "public, max-age=86400")
	w.Write(icon.PNG)
}
