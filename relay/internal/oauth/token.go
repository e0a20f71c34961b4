package oauth

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/holdfast/holdfast/relay/internal/signin/seal"
)

const (
	refreshPrefix = "hfr_"
	// reuseWindow is how long a replaced refresh token still works. Clients
	// refresh from several workers at once, in bursts of over a minute.
	reuseWindow  = 2 * time.Minute
	maxRotations = 64
)

type refreshToken struct {
	Secret     string `json:"s"`
	Generation int    `json:"g"`
}

type tokenReply struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int    `json:"expires_in"`
	RefreshToken string `json:"refresh_token"`
	Scope        string `json:"scope"`
}

// grantWithSecret is a grant with the secret that a client has shown for it, or is about
// to be given.
type grantWithSecret struct {
	grant
	secret string
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	g, no := s.grantFor(r)
	if no != nil {
		s.logRefusal(r, no.Description)
		no.write(w)
		return
	}
	access, err := s.signAccess(g.secret)
	if err != nil {
		refuse("server_error", err.Error()).withStatus(http.StatusInternalServerError).write(w)
		return
	}
	reply := tokenReply{
		AccessToken: access, TokenType: "Bearer", ExpiresIn: int(accessLife.Seconds()), Scope: Scope,
		RefreshToken: refreshPrefix + seal.Seal(s.refreshKey, refreshToken{g.secret, g.Generation}),
	}
	if g.Offline {
		reply.Scope += " " + offlineScope
	}
	writeJSON(w, http.StatusOK, reply)
}

func (s *Server) grantFor(r *http.Request) (grantWithSecret, *refusal) {
	form, no := readForm(r)
	if no == nil {
		no = s.checkResources(form["resource"])
	}
	if no != nil {
		return grantWithSecret{}, no
	}
	switch form.Get("grant_type") {
	case "authorization_code":
		return s.exchange(form)
	case "refresh_token":
		return s.refresh(form)
	}
	return grantWithSecret{}, refuse("unsupported_grant_type", "grant_type must be authorization_code or refresh_token.")
}

func (s *Server) exchange(form url.Values) (grantWithSecret, *refusal) {
	now := s.cfg.Now()
	s.codes.mu.Lock()
	defer s.codes.mu.Unlock()
	c, no := s.codes.findLocked(form, now)
	if no != nil {
		return grantWithSecret{}, no
	}
	if c.grantID != "" {
		s.end(c.grantID, "its code was used twice")
		s.flush()
		return grantWithSecret{}, refuse("invalid_grant", "The code was already used, so its tokens are revoked. Connect again.")
	}
	secret := rand.Text()
	g := grant{
		Grant:  Grant{ID: grantID(secret), ClientName: c.Name, RedirectHost: hostOf(c.Redirect), Created: now, LastUsed: now},
		Client: c.Client, Resource: s.resource, Offline: c.Offline,
	}
	s.makeRoom(now)
	s.setDistinct(&g)
	if err := s.grants.Flush(); err != nil {
		s.grants.Delete(g.ID)
		s.cfg.Log.Error("grant not saved", "error", err)
		return grantWithSecret{}, unsaved()
	}
	c.grantID = g.ID
	s.cfg.Log.Info("grant made", "grant", g.ID, "client", g.ClientName, "redirectHost", g.RedirectHost)
	if s.cfg.OnGrant != nil {
		s.cfg.OnGrant(g.Grant)
	}
	return grantWithSecret{g, secret}, nil
}

func (s *Server) openRefresh(text string) (refreshToken, bool) {
	sealed, prefixed := strings.CutPrefix(text, refreshPrefix)
	token, ok := seal.Open[refreshToken](s.refreshKey, sealed)
	return token, ok && prefixed
}

// belongsTo reports whether a request may act on the grant. A public client's
// id proves nothing, so it may be left out.
func (g grant) belongsTo(form url.Values) bool {
	id := form.Get("client_id")
	return id == "" || seal.Digest(id) == g.Client
}

func (s *Server) refresh(form url.Values) (grantWithSecret, *refusal) {
	now := s.cfg.Now()
	dead := refuse("invalid_grant", "The refresh token is unknown, expired or revoked. Connect again.")
	token, ok := s.openRefresh(form.Get("refresh_token"))
	id := grantID(token.Secret)
	if g, live := s.grants.Get(id); !ok || !live || g.lapsed(now) || g.Resource != s.resource || !g.belongsTo(form) {
		return grantWithSecret{}, dead
	}
	accepted := false
	g, live := s.grants.Edit(id, func(g *grant) { accepted = g.rotate(token.Generation, now) })
	if !accepted {
		s.end(id, "a replaced refresh token was used again")
	}
	// A failure to save is ignored, so that a full disk does not disconnect
	// clients. rotate accepts the token that the database then knows nothing of.
	s.flush()
	if !live || !accepted {
		return grantWithSecret{}, dead
	}
	return grantWithSecret{g, token.Secret}, nil
}

// rotate accepts the current refresh token and replaces it. It also accepts
// one replaced within reuseWindow, whose sender gets the current one, so that
// parallel refreshes all end up with the same token.
func (g *grant) rotate(generation int, now time.Time) bool {
	if behind := g.Generation - generation; behind > 0 {
		return behind <= len(g.Rotations) && now.Sub(g.Rotations[len(g.Rotations)-behind]) <= reuseWindow
	}
	recent := make([]time.Time, 0, len(g.Rotations)+1)
	for _, at := range g.Rotations[max(0, len(g.Rotations)-maxRotations+1):] {
		// A token whose generation is above the stored one was issued while the disk
		// was full. The stored times then belong to older tokens, and are dropped.
		if generation == g.Generation && now.Sub(at) <= reuseWindow {
			recent = append(recent, at)
		}
	}
	recent = append(recent, now)
	g.Generation, g.Rotations, g.LastUsed = generation+1, recent, now
	return true
}

// revoke serves RFC 7009. Either kind of token ends its whole grant, and an
// unknown one is no error.
func (s *Server) revoke(w http.ResponseWriter, r *http.Request) {
	form, no := readForm(r)
	if no == nil {
		no = s.revokeToken(form)
	}
	if no != nil {
		no.write(w)
		return
	}
	writeJSON(w, http.StatusOK, struct{}{})
}

func (s *Server) revokeToken(form url.Values) *refusal {
	text := form.Get("token")
	if text == "" {
		return refuse("invalid_request", "token is required.")
	}
	var id string
	if token, ok := s.openRefresh(text); ok {
		id = grantID(token.Secret)
	} else if claims, err := s.openAccess(text); err == nil {
		id = grantID(claims.Secret)
	} else {
		return nil
	}
	if g, live := s.grants.Get(id); live && !g.belongsTo(form) {
		return refuse("invalid_grant", "The token belongs to another client.")
	}
	s.end(id, "revoked by the client")
	if s.grants.Flush() != nil {
		return unsaved()
	}
	return nil
}
