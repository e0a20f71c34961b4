package pairing

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/pairapi"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/page"
	"github.com/holdfast/holdfast/relay/internal/signin"
)

var (
	//go:embed code.html
	codeHTML string
	//go:embed confirm.html
	confirmHTML string

	codePage    = page.New[codeForm](codeHTML)
	confirmPage = page.New[confirmForm](confirmHTML)
	home        = page.Anchor{Label: "Go to the dashboard", Href: "/"}
)

type codeForm struct{ CSRF, Typed, Problem, URL string }

type confirmForm struct {
	CSRF, Code string
	pairapi.Machine
	// Proposed fills the name's field. Taken is the name that it stands in for.
	Proposed, Taken, Problem string
}

// conclusion is a form that decided about a machine, and the page that reported it.
type conclusion struct {
	form    string
	message page.Message
}

func decisionIn(r *http.Request) string {
	return fmt.Sprintf("%q %q %q", r.PostFormValue("code"), r.PostFormValue("decision"), r.PostFormValue("name"))
}

func (s *Server) conclude(w http.ResponseWriter, r *http.Request, message page.Message) {
	s.concluded = conclusion{decisionIn(r), message}
	s.say(w, message)
}

func (s *Server) showForm(w http.ResponseWriter, r *http.Request) { s.askCode(w, r, http.StatusOK, "") }

func (s *Server) takeForm(w http.ResponseWriter, r *http.Request) {
	decision := r.PostFormValue("decision")
	if decision != "" {
		// A second tap waits for the first, and gets the same page.
		s.deciding.Lock()
		defer s.deciding.Unlock()
		if s.concluded.form == decisionIn(r) {
			s.say(w, s.concluded.message)
			return
		}
	}
	m := s.findMachine(w, r)
	switch {
	case m == nil:
	case decision == "pair":
		s.confirm(w, r, m, strings.TrimSpace(r.PostFormValue("name")))
	case decision == "decline":
		s.decline(m)
		s.conclude(w, r, page.Message{Title: "Nothing was paired", Text: "The machine has been told, and its code no longer works.", Action: home})
	default:
		s.askName(w, r, m, http.StatusOK, m.Machine.Name, "")
	}
}

// findMachine returns the machine whose code the form holds, or says why not and
// returns nil.
func (s *Server) findMachine(w http.ResponseWriter, r *http.Request) *waitingMachine {
	code, wellFormed := parseCode(r.PostFormValue("code"))
	if !wellFormed {
		s.askCode(w, r, http.StatusBadRequest, "A code has eight letters and digits, like 7KQ2-M9XD.")
		return nil
	}
	if s.misses.Tokens() < 1 {
		s.askCode(w, r, http.StatusTooManyRequests, "Too many wrong codes. Wait ten seconds, then try again.")
		return nil
	}
	m, err := s.waitList.find(r.Context(), code)
	switch {
	case errors.Is(err, errSpent):
		s.askCode(w, r, http.StatusGone, "That code has been used. If you have just paired the machine, it is on the dashboard.")
	case err != nil:
		s.misses.Reserve() // unlike Allow, this counts guesses made at the same moment too
		s.askCode(w, r, http.StatusNotFound, "No machine is waiting with that code. Check it, or run the command again for a new one.")
	}
	return m
}

func (s *Server) confirm(w http.ResponseWriter, r *http.Request, m *waitingMachine, name string) {
	if protocol.CheckDeviceName(name) != nil {
		s.askName(w, r, m, http.StatusBadRequest, protocol.SuggestDeviceName(cmp.Or(name, m.Machine.Name)),
			"A name has only the letters A to Z, digits, dots, dashes and underscores. This one would do.")
		return
	}
	again := page.Anchor{Label: "Enter a code", Href: pairapi.PagePath}
	switch err := s.approve(m, name); {
	case err == nil:
		s.conclude(w, r, page.Message{
			Title: name + " is paired", Text: "Your clients can use it whenever Holdfast is running there. To add ChatGPT or another client, give it this URL:",
			Detail: s.config.URL + "/mcp", Action: home,
		})
	case errors.Is(err, broker.ErrNameTaken):
		s.askName(w, r, m, http.StatusConflict, name, "")
	case errors.Is(err, errLeft):
		s.say(w, page.Message{
			Status: http.StatusConflict, Title: "Nothing was paired", Text: "The machine did not confirm that it had stored its credential.",
			Next: "See what it printed, then run the command again.", Action: again,
		})
	default:
		s.config.Log.Error("pairing failed", "device", name, "error", err)
		s.say(w, page.Message{
			Status: http.StatusInternalServerError, Title: "The relay could not save the change", Text: "Its disk may be full.",
			Detail: err.Error(), Next: "If the dashboard lists " + name + ", remove it. Then try again.", Action: again,
		})
	}
}

func (s *Server) askCode(w http.ResponseWriter, r *http.Request, status int, problem string) {
	codePage.Render(w, s.frame(r, status), codeForm{CSRF: signin.CSRFToken(r), Typed: r.PostFormValue("code"), Problem: problem, URL: s.config.URL})
}

func (s *Server) askName(w http.ResponseWriter, r *http.Request, m *waitingMachine, status int, name, problem string) {
	form := confirmForm{CSRF: signin.CSRFToken(r), Code: m.code.String(), Machine: m.Machine, Proposed: s.freeName(name), Problem: problem}
	if form.Proposed != name {
		form.Taken = name
	}
	form.OS = cmp.Or(map[string]string{"windows": "Windows", "linux": "Linux", "darwin": "macOS"}[form.OS], form.OS)
	confirmPage.Render(w, s.frame(r, status), form)
}

// freeName returns name, or the first of name-2, name-3 and so on that no device has.
func (s *Server) freeName(name string) string {
	free := name
	for n := 2; ; n++ {
		if _, err := s.config.Broker.Device(free); err != nil {
			return free
		}
		suffix := fmt.Sprint("-", n)
		free = name[:min(len(name), protocol.MaxDeviceName-len(suffix))] + suffix
	}
}

func (s *Server) frame(r *http.Request, status int) page.Page {
	return page.Page{Title: "Pair a machine", Site: s.config.Site, Status: status, CSRF: signin.CSRFToken(r), Stop: true}
}

func (s *Server) say(w http.ResponseWriter, message page.Message) {
	message.Site = s.config.Site
	message.Render(w)
}
