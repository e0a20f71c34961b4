package admin

import (
	"context"
	"errors"

	"github.com/holdfast/holdfast/relay/internal/oauth"
)

// The verbs that say who the owner is.
const (
	Claim       Verb = "claim"
	UsePasskeys Verb = "use-passkeys"
	UseGitHub   Verb = "use-github"
)

var errLocalToken = errors.New("this `holdfast up` has no public address, and so no passkeys or GitHub sign-in. " +
	"`holdfast dashboard` prints its sign-in link")

func (s Service) claim(request Request) (link string, err error) {
	switch {
	case s.LocalToken:
		return "", errLocalToken
	case s.OAuth != nil:
		return s.OAuth.ClaimLink()
	}
	return oauth.StoredClaimLink(s.Store, request.Settings)
}

func (s Service) changeOwner(request Request) (changed bool, err error) {
	passkeys := request.Verb == UsePasskeys
	switch {
	case s.LocalToken:
		return false, errLocalToken
	case s.OAuth != nil:
		if changed, err = s.OAuth.ChangeOwner(context.Background(), passkeys); changed {
			err = errors.Join(err, s.endPush())
		}
		return changed, err
	}
	return oauth.ChangeStoredOwner(s.Store, request.Settings, passkeys)
}
