package signin

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/holdfast/holdfast/relay/internal/page"
)

const passkeysPath = "/passkeys"

// HasPasskeys reports whether the owner signs in with passkeys, and so has a page for them.
func (s *Sessions) HasPasskeys() bool { return s.signIn != nil && s.signIn.UsesPasskeys() }

func (s *SignIn) mountPasskeys(mux *http.ServeMux) {
	mux.HandleFunc("GET "+scriptPath, serveScript)
	mux.HandleFunc("GET "+passkeyPath, s.askForPasskey)
	mux.HandleFunc("POST "+passkeyPath, s.takeAssertion)
	mux.HandleFunc("GET "+claimPath, s.showClaim)
	mux.HandleFunc("POST "+claimPath, s.takeClaim)
	mux.HandleFunc("POST "+claimPath+"/options", s.serveClaimOptions)
	mux.Handle("GET "+passkeysPath, s.Require(http.HandlerFunc(s.listPasskeys)))
	mux.Handle("POST "+passkeysPath+"/remove", s.Require(http.HandlerFunc(s.removePasskey)))
	// A passkey outlasts every sign-in, so a signed-in browser alone may not add one.
	mux.Handle("POST "+passkeysPath+"/add", s.Require(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.begin(w, r, flow{AddPasskey: true, Next: passkeysPath}, false)
	})))
}

func (s *SignIn) listPasskeys(w http.ResponseWriter, r *http.Request) {
	if !s.UsesPasskeys() {
		s.say(w, page.Message{
			Title: "You sign in with GitHub", Text: "To use passkeys instead, run this where the relay runs:", Detail: "holdfast relay owner passkey", Action: toDashboard,
		})
		return
	}
	view, keys := passkeysView{CSRF: CSRFToken(r)}, s.passkeys.All()
	current, _ := s.find(r)
	for _, id := range slices.SortedFunc(maps.Keys(keys), func(a, b string) int { return keys[a].Added.Compare(keys[b].Added) }) {
		key := keys[id]
		row := passkeyRow{ID: id, Name: key.Name, Added: key.Added.UTC().Format(time.DateOnly), Current: id == current.Passkey, Removable: s.removable(key)}
		if !key.LastUsed.IsZero() {
			row.LastUsed = key.LastUsed.UTC().Format(time.DateOnly)
		}
		if key.Host != hostName(s.origin) {
			row.OtherHost = key.Host
		}
		view.Passkeys = append(view.Passkeys, row)
	}
	passkeysPage.Render(w, page.Page{Title: "Passkeys", Site: s.site, CSRF: view.CSRF, Stop: true, Nav: []page.Anchor{{Label: "Dashboard", Href: "/"}}}, view)
}

// removable keeps the owner from locking themselves out.
func (s *SignIn) removable(key passkey) bool {
	return key.Host != hostName(s.origin) || len(s.account().credentials) > 1
}

// removePasskey also signs out the browsers that the passkey signed in.
func (s *SignIn) removePasskey(w http.ResponseWriter, r *http.Request) {
	s.changingOwner.Lock()
	defer s.changingOwner.Unlock()
	id, back := r.PostFormValue("id"), page.Anchor{Label: "Back to passkeys", Href: passkeysPath}
	if key, found := s.passkeys.Get(id); found && !s.removable(key) {
		s.say(w, page.Message{Status: http.StatusConflict, Title: "This is your only passkey", Text: "It was not removed.", Next: "Add another first.", Action: back})
		return
	}
	if _, found := s.passkeys.Delete(id); found {
		s.log.Info("a passkey was removed")
		s.claims.Delete(claimRow) // it may have asked for one
		for browser, row := range s.rows.All() {
			if row.Passkey == id {
				s.end(browser)
			}
		}
	}
	var othersErr error
	if s.OnPasskeyRemoved != nil {
		othersErr = s.OnPasskeyRemoved(id)
	}
	if err := cmp.Or(s.passkeys.Flush(), s.claims.Flush(), s.rows.Flush(), othersErr); err != nil {
		s.say(w, page.Message{
			Status: http.StatusInsufficientStorage, Title: "Removed, but not saved", Text: "A restart of the relay would bring the passkey back.",
			Detail: err.Error(), Next: "Free some disk space, and reload this page.",
		})
		return
	}
	http.Redirect(w, r, s.origin+passkeysPath, http.StatusSeeOther)
}
