// Package oauth is the relay's OAuth 2.1 authorization server, and the bearer
// check in front of /mcp.
//
//	client ─▶ GET /authorize ─▶ consent ─▶ POST /authorize ─▶ GitHub
//	       ◀─ code ◀─ GET /callback (the owner's account only) ◀─┘
//	client ─▶ POST /token ─▶ a grant: access token and rotating refresh token
//
// A passkey can take the place of GitHub. Until the owner has been recognised,
// the relay stores nothing: registrations
// are signed into client ids, and a request under way is held by the browser.
// Grants are checked in memory, so revoking one stops its very next call.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/holdfast/holdfast/relay/internal/oauth/clients"
	"github.com/holdfast/holdfast/relay/internal/signin"
	"github.com/holdfast/holdfast/relay/internal/signin/cookie"
	"github.com/holdfast/holdfast/relay/internal/signin/seal"
	"github.com/holdfast/holdfast/relay/internal/signin/table"
)

// Scope is the one scope: everything that the relay's tools can do.
const Scope = "shell"

// offlineScope changes nothing, since every grant has a refresh token, but
// some clients look for it.
const offlineScope = "offline_access"

// Server is safe for concurrent use. It runs no goroutines, and needs no closing.
type Server struct {
	cfg      Config
	origin   string // the issuer
	resource string // the audience: origin + "/mcp"
	jar      cookie.Jar

	accessKey, refreshKey seal.Key
	consentKey            seal.Key // dies with the process

	parser  *jwt.Parser
	clients *clients.Directory
	signIn  *signin.SignIn
	codes   codes
	grants  *table.Table[grant]
	naming  sync.Mutex // held from checking that a client's name is free until it is set

	lastOpened atomic.Pointer[openedAccess]
	refusalLog *rate.Limiter
}

// New checks the settings and loads the grants. It asks GitHub only for an
// owner's login that it has not seen before, and writes only on first start or
// when the owner has changed, which ends all grants and sign-ins.
func New(ctx context.Context, cfg Config) (*Server, error) {
	set, problems := cfg.parse()
	if err := problems.Err(); err != nil {
		return nil, err
	}
	if cfg.DB == nil {
		return nil, errors.New("oauth: Config.DB is nil")
	}
	cfg.Name = cmp.Or(cfg.Name, "Holdfast")
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	id, gitHub, err := findIdentity(ctx, cfg, set)
	if err != nil {
		return nil, err
	}
	s := &Server{
		cfg: cfg, origin: set.origin, resource: set.origin + "/mcp", jar: cookie.For(set.origin),
		accessKey: id.Key.For("access"), refreshKey: id.Key.For("refresh"), consentKey: seal.NewKey(),
		codes: codes{issued: map[string]*code{}}, refusalLog: rate.NewLimiter(rate.Every(time.Minute), 20),
		clients: clients.New(clients.Config{
			Key: id.Key.For("registration"), Redirects: set.redirects, Transport: cfg.MetadataTransport, Now: cfg.Now,
		}),
	}
	s.parser = s.newParser()
	if s.grants, err = table.Load[grant](cfg.DB, grantBucket); err != nil {
		return nil, err
	}
	s.numberStoredTwins()
	s.signIn, err = signin.NewSignIn(signin.Config{
		Origin: s.origin, Site: cfg.Name, GitHub: gitHub, Key: id.Key.For("known browser"),
		DB: cfg.DB, Log: cfg.Log, Now: cfg.Now, Peer: cfg.Peer, Resume: s.finishAuthorization,
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Owner returns the owner's sign-ins. Mount registers their routes.
func (s *Server) Owner() *signin.Sessions { return s.signIn.Sessions }

// Mount registers every OAuth and sign-in route.
func (s *Server) Mount(mux *http.ServeMux) {
	mux.HandleFunc("GET /authorize", s.askConsent)
	mux.HandleFunc("POST /authorize", s.takeConsent)
	s.signIn.Mount(mux)

	mountOpen(mux, http.MethodPost, "/token", s.token)
	mountOpen(mux, http.MethodPost, "/register", s.register)
	mountOpen(mux, http.MethodPost, "/revoke", s.revoke)
	mountOpen(mux, http.MethodGet, "/.well-known/oauth-authorization-server", s.serverMetadata)
	mountOpen(mux, http.MethodGet, resourceMetadataPath, s.resourceMetadata(s.origin))
	mountOpen(mux, http.MethodGet, resourceMetadataPath+"/mcp", s.resourceMetadata(s.resource))
	mountOpen(mux, http.MethodGet, resourceMetadataPath+"/mcp/{$}", s.resourceMetadata(s.resource+"/"))
	// Clients probe for other documents, and must not be sent to sign in.
	mountOpen(mux, http.MethodGet, "/.well-known/", http.NotFound)
}

// mountOpen adds a route that uses no cookies, and so is open to any origin.
func mountOpen(mux *http.ServeMux, method, path string, handler http.HandlerFunc) {
	mux.HandleFunc(method+" "+path, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		handler(w, r)
	})
	mux.HandleFunc("OPTIONS "+path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Methods", method)
		w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, MCP-Protocol-Version")
		w.WriteHeader(http.StatusNoContent)
	})
}
