package oauth

import (
	"encoding/json"
	"io"
	"net/http"
)

// register serves RFC 7591. Whatever a client asks for, it is registered as a
// public client with the authorization_code and refresh_token grant types, as the
// RFC allows.
func (s *Server) register(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Name      string   `json:"client_name"`
		Redirects []string `json:"redirect_uris"`
	}
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &asked)
	}
	if err != nil {
		unreadable(err, "invalid_client_metadata", "The body must be a JSON object with client_name and a list of redirect_uris.").write(w)
		return
	}
	client, err := s.clients.Register(asked.Name, asked.Redirects)
	if err != nil {
		s.logRefusal(r, err.Error())
		refuse("invalid_redirect_uri", err.Error()).write(w)
		return
	}
	writeJSON(w, http.StatusCreated, struct {
		ID            string   `json:"client_id"`
		IssuedAt      int64    `json:"client_id_issued_at"`
		Name          string   `json:"client_name"`
		Redirects     []string `json:"redirect_uris"`
		GrantTypes    []string `json:"grant_types"`
		ResponseTypes []string `json:"response_types"`
		Method        string   `json:"token_endpoint_auth_method"`
	}{
		client.ID, s.cfg.Now().Unix(), client.Name, client.Redirects,
		[]string{"authorization_code", "refresh_token"}, []string{"code"}, "none",
	})
}

// logRefusal logs why a client could not connect, since clients seldom show the
// reason. Anyone can cause a refusal, so the log is rate-limited.
func (s *Server) logRefusal(r *http.Request, reason string) {
	if s.cfg.OnRefusal != nil {
		s.cfg.OnRefusal(r, reason)
	}
	if s.refusalLog.AllowN(s.cfg.Now(), 1) {
		s.cfg.Log.Info("OAuth request refused", "path", r.URL.Path, "reason", reason)
	}
}
