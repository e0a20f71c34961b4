package oauth

import (
	"crypto/rand"
	"maps"
	"net/url"
	"sync"
	"time"

	"github.com/holdfast/holdfast/relay/internal/signin/seal"
)

// codeLife leaves time to paste a code into a client on another machine.
const codeLife = 5 * time.Minute

// codes holds authorization codes, by digest. Only the owner can add one.
type codes struct {
	// mu is held through a whole exchange, so that a replay or a revoke-all
	// always finds the grant that the code became.
	mu     sync.Mutex
	issued map[string]*code
}

type code struct {
	request
	expires time.Time
	grantID string // once exchanged
}

func (c *codes) issue(req request, now time.Time) string {
	secret := rand.Text()
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.issued, func(_ string, old *code) bool { return now.After(old.expires) })
	c.issued[seal.Digest(secret)] = &code{request: req, expires: now.Add(codeLife)}
	return secret
}

// findLocked returns the code in a token request, if the sender is the client
// that asked for it. A failure leaves the code alone: someone who has only
// seen it can neither use nor spoil it.
func (c *codes) findLocked(form url.Values, now time.Time) (*code, *refusal) {
	found, ok := c.issued[seal.Digest(form.Get("code"))]
	verifier, redirect := form.Get("code_verifier"), form.Get("redirect_uri")
	switch {
	case form.Get("code") == "" || form.Get("client_id") == "" || verifier == "":
		return nil, refuse("invalid_request", "code, client_id and code_verifier are required.")
	case !ok || now.After(found.expires):
		return nil, refuse("invalid_grant", "The code is unknown or has expired. Connect again.")
	case seal.Digest(form.Get("client_id")) != found.Client:
		return nil, refuse("invalid_grant", "The code belongs to another client.")
	case redirect != "" && redirect != found.Redirect:
		return nil, refuse("invalid_grant", "redirect_uri differs from the authorization request's.")
	case len(verifier) < 43 || len(verifier) > 128 || !seal.Equal(seal.Digest(verifier), found.Challenge):
		return nil, refuse("invalid_grant", "code_verifier must match code_challenge, and have 43 to 128 characters.")
	}
	return found, nil
}
