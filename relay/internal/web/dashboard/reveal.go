package dashboard

import (
	"slices"

	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/oauth"
)

// A page shows text as it comes, so whatever a client, a device or a stranger chose
// has its hidden characters written out first. The exceptions are a terminal's
// output, and what the device has revealed already: requests, periods and prompts.

func reveal[T ~string](texts ...*T) {
	for _, text := range texts {
		*text = T(visible.Line(string(*text)))
	}
}

// revealed returns a copy, since the list may be shared.
func revealed[T ~string](texts []T) []T {
	texts = slices.Clone(texts)
	for i := range texts {
		reveal(&texts[i])
	}
	return texts
}

func revealGrant(g *oauth.Grant) { reveal(&g.ClientName, &g.ClaimedName, &g.RedirectHost) }

func revealPresence(p *broker.Presence) {
	reveal(&p.OS, &p.Build)
	p.Profiles, p.Capabilities = revealed(p.Profiles), revealed(p.Capabilities)
}

func revealSession(s *owner.Session) {
	reveal(&s.ID, &s.Name, &s.Profile, &s.Cwd, &s.Inside, &s.Command)
}

func revealCall(c *call) {
	reveal(&c.Client, &c.Device, &c.Action)
	reveal(&c.Status)
	reveal(&c.Code)
}

func revealRow(r *owner.HistoryRow) {
	reveal(&r.Client, &r.Action, &r.Session, &r.Entered, &r.Cwd, &r.Inside, &r.Detail)
	r.Text = visible.Block(r.Text)
}

// revealEach changes the items in place, and returns them.
func revealEach[T any](items []T, reveal func(*T)) []T {
	for i := range items {
		reveal(&items[i])
	}
	return items
}
