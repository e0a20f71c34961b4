package oauth

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
)

// The SDK's client is given nothing but the URL of /mcp.
func TestSDKClientSignsInAndIsKnownToTools(t *testing.T) {
	t.Parallel()
	const redirect, documentURL = "http://127.0.0.1:3000/callback", "https://client.example/metadata.json"
	for name, config := range map[string]auth.AuthorizationCodeHandlerConfig{
		"registered": {DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "registered", RedirectURIs: []string{redirect}},
		}},
		"published": {ClientIDMetadataDocumentConfig: &auth.ClientIDMetadataDocumentConfig{URL: documentURL}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startRelayOn(t, httptest.NewServer)
			r.publish(documentURL, `{"client_id":"`+documentURL+`","client_name":"published","redirect_uris":["`+redirect+`"]}`)
			server := mcp.NewServer(&mcp.Implementation{Name: "relay"}, nil)
			mcp.AddTool(server, &mcp.Tool{Name: "whoami"}, whoami)
			r.mcp = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
			r.restart()

			config.RedirectURL, config.AuthorizationCodeFetcher, config.RequestRefreshToken = redirect, fakegithub.Consent, true
			handler, err := auth.NewAuthorizationCodeHandler(&config)
			must(t, err)
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
				Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: r.url + "/mcp", OAuthHandler: handler}, nil)
			must(t, err)
			defer func() { must(t, session.Close()) }()

			// The second time round, the client finds itself revoked and asks again.
			for range 2 {
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "whoami"})
				must(t, err)
				text, ok := result.Content[0].(*mcp.TextContent)
				if grants := r.Grants(); !ok || len(grants) != 1 || text.Text != name+" "+grants[0].ID {
					t.Fatalf("the tool saw %+v; grants are %+v", result.Content[0], grants)
				}
				must(t, r.RevokeGrant(r.Grants()[0].ID))
			}
		})
	}
}

func whoami(_ context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, struct{}, error) {
	caller := CallerOf(req.Extra.TokenInfo)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: caller.ClientName + " " + caller.GrantID}}}, struct{}{}, nil
}
