package rig

import (
	"context"
	"net"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
)

// ClientName is what the rig's clients call themselves.
const ClientName = "Rig"

// Client signs a new client in as whoever the fake GitHub has signed in.
func (r *Relay) Client() *Client {
	r.t.Helper()
	client, err := SignIn(r.t, r.URL, ClientName)
	Must(r.t, err)
	return client
}

// SignIn connects the SDK's own OAuth client, which is given only the relay's URL.
func SignIn(t testing.TB, url, name string) (*Client, error) {
	t.Helper()
	return SignInAt(t, url+"/mcp", name)
}

// SignInAt is SignIn with the endpoint's whole URL.
func SignInAt(t testing.TB, endpoint, name string) (*Client, error) {
	t.Helper()
	const redirect = "http://127.0.0.1:1/callback" // never visited
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: name, RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"},
		}},
		RedirectURL:              redirect,
		AuthorizationCodeFetcher: fakegithub.Consent,
	})
	Must(t, err)
	client, err := Connect(t, &mcp.StreamableClientTransport{Endpoint: endpoint, OAuthHandler: handler, HTTPClient: BearerClient("")})
	if err != nil {
		return nil, err
	}
	source, err := handler.TokenSource(t.Context())
	Must(t, err)
	token, err := source.Token()
	Must(t, err)
	client.remote, client.Token = true, token.AccessToken
	return client, nil
}

// ConnectWithToken connects a client that has a bearer token already.
func ConnectWithToken(t testing.TB, url, token string) *Client {
	t.Helper()
	client, err := Connect(t, &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: BearerClient(token)})
	Must(t, err)
	client.remote, client.Token = true, token
	return client
}

// Stdio starts `holdfast mcp` and connects to it.
func (m *Machine) Stdio() *Client {
	m.t.Helper()
	client, err := Connect(m.t, &mcp.CommandTransport{Command: m.Command("mcp")})
	Must(m.t, err)
	return client
}

// Connect opens an MCP session that ends with the test.
func Connect(t testing.TB, transport mcp.Transport) (*Client, error) {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	session, err := mcp.NewClient(&mcp.Implementation{Name: ClientName, Version: "1"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = session.Close() })
	return &Client{t: t, Session: session}, nil
}

// BearerClient returns an HTTP client that adds a token, unless it is "". It
// keeps enough connections for many callers at once.
func BearerClient(token string) *http.Client {
	return &http.Client{Transport: bearer{token, &http.Transport{MaxIdleConnsPerHost: 128}}}
}

// BearerClientAt is BearerClient that dials one address, whatever a URL says.
func BearerClientAt(token, address string) *http.Client {
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return &http.Client{Transport: bearer{token, &http.Transport{DialContext: dial}}}
}

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if b.token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+b.token)
	}
	return b.next.RoundTrip(request)
}
