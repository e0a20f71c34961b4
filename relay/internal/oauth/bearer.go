package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/holdfast/holdfast/relay/internal/signin/seal"
)

const (
	accessLife    = 30 * time.Minute
	maxTokenBytes = 2048
	clientNameKey = "clientName"
)

// The text of these reaches the caller.
var (
	errForeign = fmt.Errorf("%w: this relay did not issue it for /mcp", auth.ErrInvalidToken)
	errExpired = fmt.Errorf("%w: it has expired; refresh it", auth.ErrInvalidToken)
	errRevoked = fmt.Errorf("%w: it was revoked; connect again", auth.ErrInvalidToken)
)

// Caller is who made a call to /mcp.
type Caller struct {
	GrantID    string
	ClientName string
}

// CallerOf returns the caller behind a tool request's Extra.TokenInfo, or the
// zero Caller for nil.
func CallerOf(info *auth.TokenInfo) Caller {
	if info == nil {
		return Caller{}
	}
	name, _ := info.Extra[clientNameKey].(string)
	return Caller{GrantID: info.UserID, ClientName: name}
}

func (c Caller) tokenInfo(scopes []string, expires time.Time) *auth.TokenInfo {
	return &auth.TokenInfo{UserID: c.GrantID, Scopes: scopes, Expiration: expires, Extra: map[string]any{clientNameKey: c.ClientName}}
}

// RequireToken admits requests that carry an access token of a live grant.
func (s *Server) RequireToken(next http.Handler) http.Handler {
	checkAt := func(path string) http.Handler {
		return auth.RequireBearerToken(s.verify, &auth.RequireBearerTokenOptions{
			ResourceMetadataURL: s.origin + resourceMetadataPath + path, Scopes: []string{Scope},
		})(next)
	}
	// Clients require the metadata to name the URL exactly as their user typed it.
	checked, checkedWithSlash := checkAt("/mcp"), checkAt("/mcp/")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if malformed(r) {
			w.Header().Set("WWW-Authenticate", `Bearer error="invalid_request"`)
			http.Error(w, "Send one token, in the header alone: Authorization: Bearer TOKEN", http.StatusBadRequest)
			return
		}
		if r.URL.Path == "/mcp/" {
			checkedWithSlash.ServeHTTP(w, r)
			return
		}
		checked.ServeHTTP(w, r)
	})
}

func malformed(r *http.Request) bool {
	headers := r.Header.Values("Authorization")
	if len(headers) > 1 || r.URL.RawQuery != "" && r.URL.Query().Has("access_token") {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && strings.Contains(strings.TrimSpace(token), " ")
}

// RequireFixedToken admits requests that carry one fixed token, as caller. It
// is for a relay on loopback, which has no OAuth server.
func RequireFixedToken(token string, caller Caller, next http.Handler) http.Handler {
	want := seal.Digest(token)
	return auth.RequireBearerToken(func(_ context.Context, got string, _ *http.Request) (*auth.TokenInfo, error) {
		if !seal.Equal(seal.Digest(got), want) {
			return nil, fmt.Errorf("%w: use the token in the file local-token", auth.ErrInvalidToken)
		}
		return caller.tokenInfo([]string{Scope}, time.Time{}), nil
	}, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true, Scopes: []string{Scope}})(next)
}

type accessClaims struct {
	jwt.RegisteredClaims
	Scope  string `json:"scope"`
	Secret string `json:"grant"`
}

func (s *Server) signAccess(secret string) (string, error) {
	now := s.cfg.Now()
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, accessClaims{
		RegisteredClaims: jwt.RegisteredClaims{
			Issuer: s.origin, Audience: jwt.ClaimStrings{s.resource}, ID: rand.Text(),
			IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(accessLife)),
		},
		Scope: Scope, Secret: secret,
	})
	return token.SignedString([]byte(s.accessKey))
}

func (s *Server) newParser() *jwt.Parser {
	return jwt.NewParser(
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithStrictDecoding(),
		jwt.WithIssuer(s.origin), jwt.WithAudience(s.resource), jwt.WithExpirationRequired(), jwt.WithTimeFunc(s.cfg.Now))
}

// openedAccess is a token that has been checked. A client sends the same one
// with every call, so keeping the latest spares most calls the parsing. Whether
// its grant is live is still looked up each time.
type openedAccess struct {
	text   string
	claims accessClaims
}

func (s *Server) openAccess(text string) (*accessClaims, error) {
	if len(text) > maxTokenBytes {
		return nil, errForeign
	}
	if last := s.lastOpened.Load(); last != nil && seal.Equal(text, last.text) && s.cfg.Now().Before(last.claims.ExpiresAt.Time) {
		return new(last.claims), nil
	}
	claims := new(accessClaims)
	_, err := s.parser.ParseWithClaims(text, claims, func(*jwt.Token) (any, error) { return []byte(s.accessKey), nil })
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, errExpired
	case err != nil:
		return nil, errForeign
	}
	s.lastOpened.Store(&openedAccess{text, *claims})
	return claims, nil
}

func (s *Server) verify(_ context.Context, text string, _ *http.Request) (*auth.TokenInfo, error) {
	claims, err := s.openAccess(text)
	if err != nil {
		return nil, err
	}
	g, live := s.grants.Get(grantID(claims.Secret))
	if !live {
		return nil, errRevoked
	}
	if now := s.cfg.Now(); now.Sub(g.LastUsed) >= useResolution {
		s.grants.Edit(g.ID, func(g *grant) { g.LastUsed = now })
	}
	return Caller{g.ID, g.ClientName}.tokenInfo(strings.Fields(claims.Scope), claims.ExpiresAt.Time), nil
}
