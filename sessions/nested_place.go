package sessions

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast/holdfast/sessions/internal/nested"
)

// maxRecent is how many nested shells a session can describe after their end.
const maxRecent = 32

// place is the shell in which a run would happen.
type place struct {
	shell  int    // see View.Shell
	inside string // see View.Inside
	remote bool   // see Info.Remote
	cwd    string
}

// shellPlaceLocked returns the place of the innermost shell that has a hook.
func (s *Session) shellPlaceLocked() place {
	p := place{cwd: s.redactor.String(s.cwd)}
	if l := s.nest.top(); l != nil {
		if p.shell = l.id; !l.own {
			p.inside, p.remote = s.describeShellLocked(l.user, l.host, l.route)
		}
	}
	return p
}

// placeLocked returns where the session is, which may be a shell without a hook.
func (s *Session) placeLocked() place {
	p := s.shellPlaceLocked()
	switch c := s.hostCommandLocked(); {
	case c == nil || c.done:
	case len(c.trail.Shells) > 0:
		shell := c.trail.Shells[len(c.trail.Shells)-1]
		if p.shell, p.cwd = shell.ID, ""; !shell.Own {
			user, host := shell.Login()
			p.inside, p.remote = s.describeShellLocked(user, host, shell.Route)
		}
	case c.shellID != 0:
		p.shell = c.shellID
	}
	return p
}

var (
	notInName = regexp.MustCompile(`[^\w.@:+-]`)
	hostname  = sync.OnceValue(func() string {
		name, _ := os.Hostname() // without it, no name is taken for this machine's
		return name
	})
)

// identify takes in what a shell says of itself, once.
func (l *level) identify(fact string) {
	if fact == "" {
		return
	}
	switch value := fact[1:min(len(fact), 1+maxName)]; fact[0] {
	case 'u':
		l.user = cmp.Or(l.user, value)
	case 'h':
		l.host = cmp.Or(l.host, value)
	case 't':
		l.marksTyped = true
	}
}

// describeShellLocked names a nested shell. The names come from the far side, so one
// that claims to be this machine is also described by how it was reached.
func (s *Session) describeShellLocked(user, host string, route nested.Route) (name string, remote bool) {
	for _, l := range s.nest.levels {
		if l.route.Remote && !route.Remote {
			route = l.route
		}
	}
	clean := func(name string) string {
		return notInName.ReplaceAllString(clip(s.redactor.String(name), maxName), "_")
	}
	way := strings.TrimSpace(clean(route.Program) + " " + clean(route.Target))
	if user == "" || host == "" {
		return cmp.Or(way, "another shell"), route.Remote
	}
	short := func(name string) string { return strings.ToLower(strings.Split(name, ".")[0]) }
	name = clean(user) + "@" + clean(host)
	if route.Remote && (short(host) == short(hostname()) || short(host) == "localhost") {
		name += " (by " + way + ")"
	}
	return name, route.Remote
}

// tellPlaceLocked puts in a view where its session is, or where ended, if not nil, left it.
func (s *Session) tellPlaceLocked(view *View, ended *command) {
	var p place
	switch {
	case s.state == StateExited:
		return
	case ended != nil:
		p = ended.place
	default:
		s.expectShellLocked()
		p = s.placeLocked()
	}
	view.Shell, view.Inside, view.Cwd = p.shell, p.inside, p.cwd
	if n := &s.nest; p.shell != 0 {
		n.recent = slices.DeleteFunc(n.recent, func(old place) bool { return old.shell == p.shell })
		n.recent = append(n.recent[max(0, len(n.recent)-maxRecent):], p)
	}
}

// expectShellLocked looks for a new shell. From the moment a caller sees that a
// command such as ssh is running, it may expect its next run to go there.
func (s *Session) expectShellLocked() {
	c := s.hostCommandLocked()
	if c == nil || s.waitingShellLocked() != nil || c.shellID != 0 || len(c.trail.Shells) > 0 {
		return
	}
	if _, starts := s.routeLocked(c); starts {
		s.nest.ids++
		c.shellID, c.held = s.nest.ids, true
	}
}

// shellLivesLocked reports whether the shell with an id has not been seen to end.
func (s *Session) shellLivesLocked(id int) bool {
	holds := func(c *command) bool {
		return c != nil && !c.done && (c.shellID == id || slices.ContainsFunc(c.trail.Shells, func(shell *nested.Shell) bool { return shell.ID == id }))
	}
	return id == 0 || holds(s.hostCommandLocked()) || slices.ContainsFunc(s.nest.levels, func(l *level) bool { return l.id == id || holds(l.outer.command) })
}

// ShellEnd says, in whole sentences, that the nested shell of a [View.Shell] has
// ended and where the session is now. It returns "" while that shell lives.
func (s *Session) ShellEnd(shell int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shellEndLocked(shell)
}

func (s *Session) shellEndLocked(id int) string {
	if id == 0 || s.state == StateExited {
		return ""
	}
	if s.noticeReturnLocked(); s.shellLivesLocked(id) {
		return ""
	}
	var was place
	if i := slices.IndexFunc(s.nest.recent, func(p place) bool { return p.shell == id }); i >= 0 {
		was = s.nest.recent[i]
	}
	fact := "The command that was to open a shell has ended"
	if was.inside != "" {
		fact = "The shell inside " + was.inside + " has ended, with its variables and background jobs"
	}
	if was.inside != "" && was.cwd != "" {
		fact += fmt.Sprintf("; its last folder was %q", clip(was.cwd, maxSummary))
	}
	if c := s.command; c.done && c.exitCode != nil && c.held {
		fact += fmt.Sprintf(". %q gave code %d", s.summaryLocked(), *c.exitCode)
	}
	now, where := s.placeLocked(), "on "+cmp.Or(s.machine, "this machine")
	if now.inside != "" {
		where = "inside " + now.inside
	}
	if now.cwd != "" {
		where += fmt.Sprintf(", in %q", clip(now.cwd, maxSummary))
	}
	return fact + ". The next run happens " + where + "."
}

// checkShellLocked refuses a run that is meant for a nested shell which has ended.
func (s *Session) checkShellLocked(expected int) error {
	if err := s.checkLiveLocked(); err != nil {
		return err
	}
	if expected == lastTold {
		expected = s.nest.told
	}
	s.noticeReturnLocked()
	end := s.shellEndLocked(expected)
	if end == "" {
		return nil
	}
	var view View
	s.tellPlaceLocked(&view, nil)
	s.nest.told = view.Shell
	return refuse(ErrSessionExited, "nothing ran. %s", strings.TrimSuffix(end, "."))
}

// nestedNotesLocked tells of a nested shell that has ended since the latest view.
func (op *Operation) nestedNotesLocked(view *View) (notes []Note) {
	s, c := op.session, op.command
	if !op.atPrompt && c.wasCut && c.done && c.started {
		notes = append(notes, Note{Fact: "Its shell ended before the command reported its own end, so the command's outcome is unknown."})
	}
	if end := s.shellEndLocked(s.nest.told); end != "" && view.Shell != s.nest.told {
		notes = append(notes, Note{Fact: end})
	}
	if host := s.hostCommandLocked(); host != nil && host.refused {
		notes = append(notes, Note{Fact: "The shell here did not take the hook, which needs bash, zsh, fish or a POSIX sh, with head and tr."})
	}
	if fact := s.multiplexerNoteLocked(); fact != "" {
		notes = append(notes, Note{Fact: fact})
	}
	s.nest.told = view.Shell
	return notes
}

// resolvesLocallyLocked reports whether a run's cwd is a folder that this process can check.
func (s *Session) resolvesLocallyLocked() bool {
	l := s.nest.top()
	return !s.wsl && s.shell != nil && (l == nil || l.own && len(s.nest.levels) == 1) && len(s.command.trail.Shells) == 0 &&
		(s.state == StateIdle || s.command == s.startup)
}
