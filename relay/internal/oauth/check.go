package oauth

import (
	"context"
	"errors"
	"fmt"

	"github.com/holdfast/holdfast/relay/internal/signin"
	"github.com/holdfast/holdfast/relay/internal/signin/github"
)

// Finding is the verdict on one setting. It never holds a secret.
type Finding struct {
	Setting string `json:"setting"`
	OK      bool   `json:"ok"`
	Detail  string `json:"detail"`
	Remedy  string `json:"remedy,omitempty"`
}

// Findings is the result of Check.
type Findings []Finding

// Err returns the failures, one a line, each with its remedy; or nil.
func (fs Findings) Err() error {
	var errs []error
	for _, f := range fs {
		if !f.OK {
			errs = append(errs, fmt.Errorf("%s: %s. %s", f.Setting, f.Detail, f.Remedy))
		}
	}
	return errors.Join(errs...)
}

// Check examines the settings and, if they are well formed, tries them against
// GitHub. It writes nothing. With cfg.DB, it also sees a pinned owner.
// CallbackURL gives the address that GitHub needs.
func Check(ctx context.Context, cfg Config) Findings {
	set, problems := cfg.parse()
	if len(problems) > 0 {
		return problems
	}
	address := Finding{Setting: "HOLDFAST_URL", OK: true, Detail: fmt.Sprintf("clients connect to %s/mcp", set.origin)}
	passkeys := set.app == nil
	if cfg.DB != nil {
		chosen, _ := signin.ChosePasskeys(cfg.DB) // the check of the data folder reports a failure
		if id, _ := loadIdentity(cfg.DB); passkeys && !chosen && id.OwnerID != 0 {
			return append(Findings{address}, ownedByGitHub...)
		}
		passkeys = passkeys || chosen
	}
	if passkeys {
		return Findings{address, {Setting: "owner", OK: true, Detail: "signs in with a passkey, which `holdfast relay claim` adds"}}
	}
	return Findings{address, checkOwner(ctx, cfg.DB, set), checkApp(ctx, set.app)}
}

func checkOwner(ctx context.Context, db DB, set settings) Finding {
	id, how := set.ownerID, ""
	if db != nil && id == 0 {
		stored, err := loadIdentity(db)
		if err != nil {
			return Finding{Setting: "HOLDFAST_DATA", Detail: err.Error(), Remedy: "Restore the database from a backup."}
		}
		if id = stored.Pins[set.pinName()]; id != 0 {
			how = ", to which " + set.ownerLogin + " is pinned"
		}
	}
	account, err := findOwner(ctx, set, id)
	if err != nil {
		return ownerProblem(err)
	}
	return Finding{Setting: "HOLDFAST_OWNER", OK: true, Detail: fmt.Sprintf("%s (id %d%s)", account.Login, account.ID, how)}
}

func ownerProblem(err error) Finding {
	return Finding{Setting: "HOLDFAST_OWNER", Detail: err.Error(), Remedy: ownerRemedy}
}

func checkApp(ctx context.Context, app *github.App) Finding {
	f := Finding{Setting: "HOLDFAST_GITHUB_CLIENT_ID and _SECRET", OK: true, Detail: "GitHub accepts them"}
	err := app.CheckCredentials(ctx)
	switch {
	case err == nil:
		return f
	case errors.Is(err, github.ErrCredentials):
		f.Remedy = "Copy the client id from the GitHub app's page, and generate a new secret there."
	case errors.Is(err, github.ErrCallback):
		f.Remedy = "Set the app's callback URL to " + app.Callback + "."
	default:
		f.Remedy = "Check that this machine can reach " + app.URL + "."
	}
	f.OK, f.Detail = false, err.Error()
	return f
}
