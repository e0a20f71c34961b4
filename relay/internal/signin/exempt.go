package signin

import (
	"net/http"
	"strconv"
	"time"

	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/signin/seal"
)

// Two marks exempt a browser from the strangers' allowance, and do nothing else.
const (
	knownCookie = "known"
	knownLife   = 400 * 24 * time.Hour // the most that browsers allow
	passCookie  = "pass"
	passLife    = time.Hour
	passPath    = "/signin/pass"
)

// knownMark is held by browsers in which the owner has signed in before.
func (s *SignIn) knownMark() string {
	var id int64
	if owner := s.gitHub.Load(); owner != nil {
		id = owner.ID
	}
	return s.cfg.Key.Sign(strconv.FormatInt(id, 10))
}

// pass is for the owner's new browser during a flood. Only the log shows it,
// and it dies with the process.
func (s *SignIn) pass() string { return s.flowKey.Sign("pass") }

func (s *SignIn) exempt(r *http.Request) bool {
	return seal.Equal(s.jar.Get(r, knownCookie), s.knownMark()) || seal.Equal(s.jar.Get(r, passCookie), s.pass())
}

func (s *SignIn) logPass() {
	if s.passLog.AllowN(s.now(), 1) {
		s.log.Warn("too many sign-ins from unfamiliar browsers; to get yours through, open " + s.origin + passPath + "?is=" + s.pass())
	}
}

func (s *SignIn) takePass(w http.ResponseWriter, r *http.Request) {
	if !seal.Equal(r.URL.Query().Get("is"), s.pass()) {
		s.say(w, page.Message{
			Status: http.StatusForbidden, Title: "This link no longer works",
			Text: "It is incomplete, or the relay has restarted.", Next: "Try to sign in again, then take the latest link from the relay's log.",
		})
		return
	}
	s.jar.Set(w, passCookie, s.pass(), passLife)
	s.say(w, s.offerSignIn(page.Message{Title: "This browser can now sign in", Text: "For an hour, other people's attempts will not hold it up.", Next: startAgain}))
}
