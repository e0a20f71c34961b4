package clients

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol/publicnet"
)

const (
	maxDocumentBytes = 5 << 10
	maxDocuments     = 256
	maxFetches       = 64
	fetchTimeout     = 5 * time.Second
	// A fresh copy of a document is used without fetching it again. After that it
	// is used only if its host cannot serve a new one, and only until it is stale.
	freshFor   = 10 * time.Minute
	staleAfter = 24 * time.Hour
)

var errUnavailable = errors.New("could not be fetched")

// wellKnown returns what the best-known clients publish, to stand in while
// their hosts fail or turn the relay away. It allows no redirect that a
// registration would not.
func wellKnown(id string) (Client, bool) {
	local := []string{"http://localhost/callback", "http://127.0.0.1/callback"}
	switch id {
	case "https://chatgpt.com/oauth/client.json":
		return Client{id, "ChatGPT", []string{"https://chatgpt.com/connector_platform_oauth_redirect"}}, true
	case "https://claude.ai/oauth/mcp-oauth-client-metadata":
		return Client{id, "Claude", []string{"https://claude.ai/api/mcp/auth_callback"}}, true
	case "https://claude.ai/oauth/claude-code-client-metadata":
		return Client{id, "Claude Code", local}, true
	case "https://chatgpt.com/oauth/codex/client.json":
		return Client{id, "Codex", local}, true
	case "https://vscode.dev/oauth/client-metadata.json":
		return Client{id, "Visual Studio Code", []string{"http://127.0.0.1:33418/", "https://vscode.dev/redirect"}}, true
	}
	return Client{}, false
}

// documents fetches and caches client ID metadata documents.
type documents struct {
	http *http.Client
	now  func() time.Time

	mu      sync.Mutex
	copies  map[string]goodCopy
	fetches []*context.CancelFunc // under way, oldest first
}

type goodCopy struct {
	client  Client
	fetched time.Time
}

func newDocuments(transport http.RoundTripper, now func() time.Time) *documents {
	if transport == nil {
		transport = publicnet.Dialer{}
	}
	return &documents{now: now, copies: map[string]goodCopy{}, http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (d *documents) get(ctx context.Context, id string) (Client, error) {
	if err := checkDocumentURL(id); err != nil {
		return Client{}, fmt.Errorf("the client id %w", err)
	}
	d.mu.Lock()
	last, cached := d.copies[id]
	d.mu.Unlock()
	age := d.now().Sub(last.fetched)
	if cached && age < freshFor {
		return last.client, nil
	}
	c, err := d.fetch(ctx, id)
	if err == nil {
		d.keep(c)
		return c, nil
	}
	if errors.Is(err, errUnavailable) {
		if cached && age < staleAfter {
			return last.client, nil
		}
		if c, ok := wellKnown(id); ok {
			return c, nil
		}
	}
	return Client{}, fmt.Errorf("the client's metadata document %w", err)
}

func (d *documents) keep(c Client) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for id := range d.copies { // in random order
		if len(d.copies) < maxDocuments {
			break
		}
		delete(d.copies, id)
	}
	d.copies[c.ID] = goodCopy{c, d.now()}
}

// admit bounds the fetches under way by abandoning the oldest. Refusing the
// newest would let a stranger's slow hosts keep the owner's client out.
func (d *documents) admit(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.fetches) == maxFetches {
		(*d.fetches[0])()
		d.fetches = slices.Delete(d.fetches, 0, 1)
	}
	d.fetches = append(d.fetches, &cancel)
	return ctx, func() {
		cancel()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.fetches = slices.DeleteFunc(d.fetches, func(c *context.CancelFunc) bool { return c == &cancel })
	}
}

func (d *documents) fetch(ctx context.Context, id string) (Client, error) {
	ctx, done := d.admit(ctx)
	defer done()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, id, http.NoBody)
	if err != nil {
		return Client{}, errUnavailable
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "holdfast")
	resp, err := d.http.Do(req)
	if err != nil {
		// The cause is left out, since it would tell a stranger about the relay's
		// network.
		return Client{}, fmt.Errorf("%w: its host did not answer on a public address", errUnavailable)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return Client{}, fmt.Errorf("%w: its host answered with status %d", errUnavailable, resp.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxDocumentBytes+1))
	if err != nil {
		return Client{}, fmt.Errorf("%w: the answer broke off", errUnavailable)
	}
	return parseDocument(id, data)
}

func checkDocumentURL(id string) error {
	if err := CheckRedirect(id); err != nil {
		return err
	}
	u, err := url.Parse(id)
	if err != nil || u.Scheme != "https" || len(u.Path) < 2 {
		return errors.New("is not an https URL with a path")
	}
	if segments := strings.Split(u.Path, "/"); slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return errors.New("has a dot segment")
	}
	return nil
}

func parseDocument(id string, data []byte) (Client, error) {
	var doc struct {
		ID        string   `json:"client_id"`
		Name      string   `json:"client_name"`
		Redirects []string `json:"redirect_uris"`
		Secret    *string  `json:"client_secret"`
		Method    string   `json:"token_endpoint_auth_method"`
		Methods   []string `json:"token_endpoint_auth_methods_supported"`
	}
	switch {
	case len(data) > maxDocumentBytes:
		return Client{}, errors.New("is larger than 5 KiB")
	case json.Unmarshal(data, &doc) != nil:
		return Client{}, errors.New("is not a JSON object of client metadata")
	case doc.ID != id:
		return Client{}, errors.New("has a client_id that differs from its URL")
	case doc.Name == "" || len(doc.Redirects) == 0:
		return Client{}, errors.New("lacks client_name or redirect_uris")
	case doc.Secret != nil || strings.HasPrefix(doc.Method, "client_secret"):
		return Client{}, errors.New("uses a shared secret")
	}
	// ChatGPT prefers private_key_jwt but uses "none" where only that is
	// offered. Its documents have not always said so.
	public := doc.Method == "" || doc.Method == "none" || slices.Contains(doc.Methods, "none") ||
		strings.HasPrefix(id, "https://chatgpt.com/oauth/")
	if !public {
		return Client{}, errors.New(`does not offer the token endpoint method "none", the only one this relay has`)
	}
	return Client{ID: id, Name: CleanName(doc.Name), Redirects: doc.Redirects}, nil
}
