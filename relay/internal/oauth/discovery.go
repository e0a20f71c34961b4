package oauth

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// serverMetadata serves RFC 8414. The SDK's type would add an empty jwks_uri,
// which strict clients refuse.
func (s *Server) serverMetadata(w http.ResponseWriter, _ *http.Request) {
	public := []string{"none"}
	writeJSON(w, http.StatusOK, struct {
		Issuer        string   `json:"issuer"`
		Authorize     string   `json:"authorization_endpoint"`
		Token         string   `json:"token_endpoint"`
		Register      string   `json:"registration_endpoint"`
		Revoke        string   `json:"revocation_endpoint"`
		Scopes        []string `json:"scopes_supported"`
		ResponseTypes []string `json:"response_types_supported"`
		ResponseModes []string `json:"response_modes_supported"`
		GrantTypes    []string `json:"grant_types_supported"`
		TokenAuth     []string `json:"token_endpoint_auth_methods_supported"`
		RevokeAuth    []string `json:"revocation_endpoint_auth_methods_supported"`
		PKCE          []string `json:"code_challenge_methods_supported"`
		Documents     bool     `json:"client_id_metadata_document_supported"`
		Iss           bool     `json:"authorization_response_iss_parameter_supported"`
	}{
		Issuer: s.origin, Authorize: s.origin + "/authorize", Token: s.origin + "/token",
		Register: s.origin + "/register", Revoke: s.origin + "/revoke",
		Scopes: []string{Scope, offlineScope}, ResponseTypes: []string{"code"}, ResponseModes: []string{"query"},
		GrantTypes: []string{"authorization_code", "refresh_token"}, TokenAuth: public, RevokeAuth: public,
		PKCE: []string{"S256"}, Documents: true, Iss: true,
	})
}

// resourceMetadata serves RFC 9728. The RFC requires each document to name the
// resource whose URL the document's own URL was derived from.
func (s *Server) resourceMetadata(resource string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, oauthex.ProtectedResourceMetadata{
			Resource: resource, ResourceName: s.cfg.Name, AuthorizationServers: []string{s.origin},
			ScopesSupported: []string{Scope}, BearerMethodsSupported: []string{"header"},
		})
	}
}

// checkResources refuses RFC 8707 resources other than this relay. Naming none
// is fine: there is only one.
func (s *Server) checkResources(resources []string) *refusal {
	for _, resource := range resources {
		if origin, _ := Origin(resource); resource != "" && origin != s.origin {
			return refuse("invalid_target", "The only resource here is "+s.resource+".")
		}
	}
	return nil
}
