// Package relay is the server between MCP clients and devices, and its
// commands. It binds one owner, admits every effect durably, and holds no
// terminal itself.
package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/internal/admin"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/connlimit"
	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/signin"
	"github.com/holdfast/holdfast/relay/internal/store"
	"github.com/holdfast/holdfast/relay/internal/web/dashboard"
	"github.com/holdfast/holdfast/relay/internal/web/notify"
)

const (
	// drainGrace is how long calls under way get to finish at shutdown. After it
	// they are answered with their pending receipts.
	drainGrace = 3 * time.Second
	// answerGrace is how long those last answers get to leave.
	answerGrace = time.Second
)

// ErrLocked means that another process is using the data folder.
var ErrLocked = store.ErrLocked

// peerLimits hold for everyone, signed in or not.
var peerLimits = connlimit.Limits{
	Places: 1024, HeadBytes: 32 << 10,
	Head: 10 * time.Second, Request: time.Minute, Write: 2 * time.Minute,
	Idle: 11 * time.Minute, // longer than a proxy's, which must close first
}

// Config is what a Relay needs.
type Config struct {
	Settings
	Catalogue protocol.Catalogue
	Log       *slog.Logger
	// LoopbackOnly refuses to listen anywhere else. It marks the relay of `holdfast up`.
	LoopbackOnly bool
	// LocalToken, if set, replaces OAuth: the relay then serves loopback only,
	// refuses proxies, and admits callers that carry this token.
	LocalToken string
	// LocalTokenCommand is a shell command that prints it, for the set-up page.
	LocalTokenCommand string
	// DashboardCommand is a shell command that prints a sign-in link.
	DashboardCommand string
}

// check comes before anything is created, so that a mistake leaves nothing behind.
func (c Config) check() error {
	if host, _, _ := net.SplitHostPort(c.Listen); (c.LoopbackOnly || c.LocalToken != "") && !isLoopback(host) {
		return fmt.Errorf("%q is not a loopback address and port, such as 127.0.0.1:8787. "+
			"To serve other machines, put a tunnel in front and name it with --url", c.Listen)
	}
	if c.MetricsToken != "" && len(c.MetricsToken) < shortestMetricsToken {
		return fmt.Errorf("HOLDFAST_METRICS_TOKEN is too short. Use %d or more random characters, or leave it unset", shortestMetricsToken)
	}
	if err := notify.CheckWebhook(c.NotifyURL); err != nil {
		return err
	}
	if c.LocalToken != "" {
		return nil
	}
	return oauth.Validate(c.OAuth)
}

// Relay is a relay that is listening.
type Relay struct {
	config   Config
	origin   *url.URL
	listener net.Listener
	store    *store.Store
	broker   *broker.Broker
	oauth    *oauth.Server // nil with a local token
	local    *localClients // nil without one
	owner    *signin.Sessions
	handler  http.Handler

	dashboard *dashboard.Dashboard
	notifier  *notify.Notifier
	// With a local token, the owner's pages have a host of their own, which may
	// need a listener on the other loopback address.
	ownerHost string
	twin      net.Listener
}

// Open checks the settings, opens the database and starts to listen. The caller
// then calls Serve, or Close.
func Open(ctx context.Context, config Config) (*Relay, error) {
	r := &Relay{config: config}
	if err := r.open(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Relay) open(ctx context.Context) (err error) {
	if err := r.config.check(); err != nil {
		return err
	}
	if err := admin.RestoreStaged(r.config.Data, r.config.Log); err != nil {
		return err
	}
	if r.store, err = store.Open(r.config.Data); err != nil {
		return err
	}
	if r.broker, err = broker.New(broker.Config{Store: r.store, Log: r.config.Log}); err != nil {
		return err
	}
	if r.listener, err = net.Listen("tcp", r.config.Listen); err != nil {
		return fmt.Errorf("%w. Stop what is using that address, or choose another with HOLDFAST_LISTEN (--listen for `holdfast up`)", err)
	}
	if err := r.openAccess(ctx); err != nil {
		return err
	}
	if err := r.openNotifier(); err != nil {
		return err
	}
	r.handler, err = r.routes()
	return err
}

// openAccess decides how callers and the owner prove who they are.
func (r *Relay) openAccess(ctx context.Context) error {
	if r.config.LocalToken != "" {
		r.origin = &url.URL{Scheme: "http", Host: r.Address()}
		r.ownerHost, r.local = r.claimOwnerHost(), newLocalClients(r.config.Data, r.broker.ClientsChanged)
		r.owner = signin.NewLocal("http://"+r.ownerHost, r.config.OAuth.Name, r.config.Log)
		r.owner.LinkCommand = r.config.DashboardCommand
		return nil
	}
	settings := r.config.OAuth
	settings.DB, settings.Log, settings.OnGrant = r.store, r.config.Log, r.announceGrant
	settings.OnRefusal = r.showRefusal
	settings.OnRevoke = func(grant oauth.Grant) { r.broker.GrantEnded(grant.ID) }
	origin, err := oauth.Origin(settings.URL)
	if err != nil {
		return err
	}
	if r.origin, err = url.Parse(origin); err != nil {
		return err
	}
	if r.oauth, err = oauth.New(ctx, settings); err != nil {
		return err
	}
	r.owner = r.oauth.Owner()
	return nil
}

func (r *Relay) announceGrant(grant oauth.Grant) {
	r.notifier.ClientLetIn()
	if event, err := link.NewMessage(link.EventGrant, link.Grant{ID: grant.ID, Client: grant.ClientName}); err == nil {
		r.broker.Broadcast(event)
	}
}

// URL is the origin at which callers reach the relay.
func (r *Relay) URL() string { return r.origin.String() }

// Address is the host and port on which it listens.
func (r *Relay) Address() string { return r.listener.Addr().String() }

// BuiltInCredential returns a credential for a device in this same process.
func (r *Relay) BuiltInCredential(name string) (string, error) {
	return r.broker.BuiltInCredential(name)
}

// Serve answers requests until ctx ends, then drains and closes the relay.
func (r *Relay) Serve(ctx context.Context) error {
	service := admin.Service{EndPush: r.notifier.RemoveAll, Store: r.store, Broker: r.broker, OAuth: r.oauth, LocalToken: r.config.LocalToken != ""}
	if r.config.LoopbackOnly {
		service.Up = &admin.Up{Listen: r.Address(), URL: r.config.OAuth.URL}
	}
	stopAdmin, err := admin.Listen(r.config.Data, service)
	if err != nil {
		r.config.Log.Warn("admin commands will work only while the relay is stopped", "error", err)
		stopAdmin = func() {}
	}
	server := &http.Server{Handler: r.handler, ErrorLog: slog.NewLogLogger(r.config.Log.Handler(), slog.LevelError)}
	server.RegisterOnShutdown(r.dashboard.Close)
	limited := connlimit.New(server, peerLimits)
	r.config.Log.Info("relay listening", "address", r.Address(), "mcp", r.URL()+mcpPath)
	failed := make(chan error, 2)
	go func() { failed <- limited.Serve(r.listener) }()
	if r.twin != nil {
		go func() { failed <- limited.Serve(r.twin) }()
	}

	select {
	case err = <-failed:
	case <-ctx.Done():
		err = nil
		r.drain(server)
	}
	stopAdmin()
	return errors.Join(err, server.Close(), r.Close())
}

// drain takes no new request, and lets those under way finish or get a receipt.
func (r *Relay) drain(server *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), drainGrace+answerGrace)
	defer cancel()
	release := time.AfterFunc(drainGrace, r.broker.Close)
	defer release.Stop()
	if err := server.Shutdown(ctx); err != nil {
		r.config.Log.Warn("some connections were cut at shutdown")
	}
}

// Close releases a relay that will not be served.
func (r *Relay) Close() error {
	for _, listener := range []net.Listener{r.listener, r.twin} {
		if listener != nil {
			_ = listener.Close()
		}
	}
	if r.notifier != nil {
		r.notifier.Close()
	}
	if r.broker != nil {
		r.broker.Close()
	}
	if r.store != nil {
		return r.store.Close()
	}
	return nil
}
