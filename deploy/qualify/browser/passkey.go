package browser

import (
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
)

// Authenticator is Chromium's virtual one, which keeps passkeys and never asks anybody.
type Authenticator struct {
	tab Tab
	id  webauthn.AuthenticatorID
}

// AddAuthenticator gives the tab a device that can make passkeys.
func (tab Tab) AddAuthenticator() Authenticator {
	tab.t.Helper()
	_, err := chromedp.Call(tab.Context, webauthn.Enable, webauthn.EnableParams{})
	tab.must(err)
	added, err := chromedp.Call(tab.Context, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{
		Options: &webauthn.VirtualAuthenticatorOptions{
			Protocol: "ctap2", Transport: "internal", HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
		},
	})
	tab.must(err)
	return Authenticator{tab, added.AuthenticatorID}
}

// SkipVerification has it answer without the flag that says that it checked who its user is.
func (a Authenticator) SkipVerification(skip bool) {
	a.tab.t.Helper()
	_, err := chromedp.Call(a.tab.Context, webauthn.SetResponseOverrideBits, webauthn.SetResponseOverrideBitsParams{AuthenticatorID: a.id, IsBadUV: &skip})
	a.tab.must(err)
}
