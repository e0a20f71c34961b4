// Package clients knows who is asking for access, and where its code may go.
//
// A client is either a metadata document, whose URL is its id, or a dynamic
// registration, which is signed into its id. Neither is stored, so strangers
// can register as often as they like. Anyone can claim any name; what keeps
// them out is that codes only go to loopback, to the well-known clients and to
// the addresses that the operator lists.
package clients

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/holdfast/holdfast/relay/internal/signin/seal"
)

const (
	// MaxIDBytes bounds a client id, and so what a registration can hold.
	MaxIDBytes = 2048

	maxNameRunes       = 64
	registrationPrefix = "hfc_"
)

// Reasons to refuse a client or its redirect.
var (
	ErrUnknown      = errors.New("this relay did not issue that client id")
	ErrUnlisted     = errors.New("the redirect URI is not loopback, a well-known client's or listed in HOLDFAST_REDIRECTS")
	ErrUnregistered = errors.New("the redirect URI is not one that the client registered")
)

// Client is a program that asks for access.
type Client struct {
	ID        string   `json:"-"`
	Name      string   `json:"n"` // the client's own claim, made safe to print
	Redirects []string `json:"r"`
}

// registration is what a registered client's id holds.
type registration struct {
	Client
	Nonce string `json:"u"`
}

// Config sets up a Directory.
type Config struct {
	Key       seal.Key // signs registrations
	Redirects []string // allowed besides the built-in ones
	// Transport fetches metadata documents. Nil reaches public addresses only.
	Transport http.RoundTripper
	Now       func() time.Time
}

// Directory finds clients. It is safe for concurrent use.
type Directory struct {
	cfg       Config
	documents *documents
}

// New returns a Directory.
func New(cfg Config) *Directory {
	return &Directory{cfg: cfg, documents: newDocuments(cfg.Transport, cfg.Now)}
}

// Register makes a client. It keeps the redirects that are allowed and drops
// the rest, since some clients list those of all their editions.
func (d *Directory) Register(name string, redirects []string) (Client, error) {
	if len(redirects) == 0 {
		return Client{}, errors.New("redirect_uris is required")
	}
	c := Client{
		Name:      CleanName(name),
		Redirects: slices.DeleteFunc(slices.Clone(redirects), func(uri string) bool { return !d.allowed(uri) }),
	}
	if len(c.Redirects) == 0 {
		return Client{}, fmt.Errorf("%w: %.200s", ErrUnlisted, redirects[0])
	}
	c.ID = registrationPrefix + seal.Seal(d.cfg.Key, registration{c, rand.Text()[:10]})
	if len(c.ID) > MaxIDBytes {
		return Client{}, errors.New("redirect_uris is too long: register fewer, about 1,000 bytes in all")
	}
	return c, nil
}

// Find returns a client and the redirect to use, which may be left empty if
// the client has only one.
func (d *Directory) Find(ctx context.Context, id, redirect string) (Client, string, error) {
	// The redirect is checked first, so that a request that is bound to fail causes
	// no fetch.
	if redirect != "" && !d.allowed(redirect) {
		return Client{}, "", ErrUnlisted
	}
	c, err := d.lookUp(ctx, id)
	if err != nil {
		return Client{}, "", err
	}
	if redirect == "" && len(c.Redirects) == 1 {
		redirect = c.Redirects[0]
	}
	if !slices.ContainsFunc(c.Redirects, func(uri string) bool { return sameRedirect(uri, redirect) }) {
		return Client{}, "", ErrUnregistered
	}
	if !d.allowed(redirect) {
		return Client{}, "", ErrUnlisted
	}
	return c, redirect, nil
}

func (d *Directory) lookUp(ctx context.Context, id string) (Client, error) {
	if strings.Contains(id, "://") {
		return d.documents.get(ctx, id)
	}
	sealed, prefixed := strings.CutPrefix(id, registrationPrefix)
	r, ok := seal.Open[registration](d.cfg.Key, sealed)
	if !prefixed || !ok {
		return Client{}, ErrUnknown
	}
	r.ID = id
	return r.Client, nil
}

// CleanName makes a name one short line of visible characters: it is shown in
// consoles and logs as well as pages.
func CleanName(name string) string {
	visible := strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, name)
	runes := []rune(strings.Join(strings.Fields(visible), " "))
	if len(runes) > maxNameRunes {
		runes = append(runes[:maxNameRunes-1], '…')
	}
	return cmp.Or(string(runes), "Unnamed client")
}
