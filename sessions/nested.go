package sessions

import (
	"crypto/rand"
	"regexp"
	"strings"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/hook"
	"github.com/holdfast/holdfast/sessions/internal/nested"
)

// A command such as ssh or su can lead to another shell. When a run is asked for
// at that shell's prompt, a hook is typed into it and the session gains a level:
// the command, the prompt state and the folder are put aside, and the same code
// follows the new shell's marks. Any mark from a shell further out ends the level.
//
// This file enters and leaves levels. nested_evidence.go decides what is a shell,
// nested_marks.go speaks to the hook, nested_unmarked.go follows typing in a POSIX
// shell, and nested_place.go tells callers where they are.

// maxLevels bounds how deep shells that prompt without end can take a session.
const maxLevels = 32

// nesting is a session's knowledge of the shells inside its own.
type nesting struct {
	nonce  string // of all nested hooks' marks
	levels []*level
	cut    []*command // their shell has ended; they end with the command that held it

	// The profile's command, if that leads to a shell which has no hook from the start.
	route       *nested.Route
	startFolder string   // where the first run there goes
	args        []string // those of the session's own hooked shell

	ids    int     // how many have been given to shells
	told   int     // the shell of the latest view
	recent []place // the latest that callers were told of
}

// level is a shell that has been sent the nested hook.
type level struct {
	hook *hook.Nested
	shellFacts
	user, host string // as the shell says
	marksTyped bool   // it marks the start of a typed line
	unread     unreadTyping

	stage     hookStage
	greetedAt time.Time
	greetFrom int64  // the end of the log at that time
	rest      string // of a long command, until the shell asks for it

	outer outerState
}

// shellFacts is what is known of a nested shell without asking it.
type shellFacts struct {
	id    int
	route nested.Route
	pid   int  // if it holds this machine's terminal itself
	own   bool // it is the session's first process, and so inside nothing
}

type hookStage int

const (
	hookReady hookStage = iota
	hookGreeted
	hookLoading
)

// outerState is what a level puts aside.
type outerState struct {
	command *command
	prompt  promptState
	shell   *hook.Shell
	cwd     string
	running *CommandEvent
	marks   []hook.Mark
}

// nestedState is the part of a command that is about nested shells.
type nestedState struct {
	folder string // to enter first, while it is pending
	inner  bool   // it was given to a nested hook
	fed    bool   // that hook reads it as a long command
	wasCut bool   // its shell ended before it did
	place  place  // where the session was at its end

	typedAhead bool // a POSIX shell found its line waiting at the prompt

	// The rest is about the shells that the command leads to.
	trail     nested.Trail
	enteredAt int64 // the end of the log when a line was last entered at one's prompt
	shellID   int   // for the first of them, from when a caller may expect one
	held      bool  // it has led to one
	refused   bool  // one did not take the hook
}

func newNesting() nesting { return nesting{nonce: rand.Text()[:8]} }

// top returns the innermost level, or nil.
func (n *nesting) top() *level {
	if len(n.levels) == 0 {
		return nil
	}
	return n.levels[len(n.levels)-1]
}

// takingHook reports whether the innermost shell has been greeted, and has not prompted since.
func (n *nesting) takingHook() bool { return n.top() != nil && n.top().stage != hookReady }

func (s *Session) newNestedHook(exports []string) *hook.Nested {
	return hook.NewNested(s.nest.nonce, s.channel.Painted, exports)
}

// IsRemote reports whether the profile's command, as ssh or docker does, leads to
// a shell on another machine or in a container.
func (p Profile) IsRemote() bool {
	route, ok := nested.StartsWith(append([]string{p.Command}, p.Args...))
	return ok && route.Remote
}

// prepareNested notes what a profile's command leads to, and returns the folder
// to start it in. A caller's cwd means a folder where the shell is.
func (s *Session) prepareNested(p Profile, cwd string) string {
	words := append([]string{p.Command}, p.Args...)
	route, ok := nested.StartsWith(words)
	if !ok || nested.IsShell(words) && kindOf(p.Command) != shellOther {
		return cwd
	}
	if s.nest.route = &route; nested.IsShell(words) {
		return cwd
	}
	s.nest.startFolder = cwd
	return ""
}

// installFish gives fish the nested hook from its start, since it has no other.
func (s *Session) installFish(l hook.Launch) (*hook.Shell, error) {
	own := &level{hook: s.newNestedHook(append(l.Exports, l.Restore...)), shellFacts: shellFacts{own: true}}
	shell, err := s.channel.Fish(l, own.hook)
	if shell != nil {
		own.outer = outerState{command: s.startup, shell: shell}
		s.nest.levels = []*level{own}
	}
	return shell, err
}

// handLocked gives a new command to the session's shell, or to the nested one
// that waits, if any.
func (s *Session) handLocked(c *command, waiting *shellFacts) error {
	if start := s.nest.startFolder; start != "" && !s.startup.trail.Wandered && !strings.HasPrefix(c.folder, "/") && !strings.HasPrefix(c.folder, "~") {
		c.folder = start + "/" + c.folder
	}
	s.nest.startFolder = ""
	if c.inner = waiting != nil || s.nest.top() != nil || s.shell == nil; !c.inner {
		text := c.whole
		if s.shell.Joins {
			text = hook.JoinLines(text)
		}
		return s.channel.Hand(c.id, c.folder, text)
	}
	if waiting != nil {
		s.pushLocked(*waiting, s.command)
	}
	return nil
}

// pushLocked adds a level for the shell that a command has led to.
func (s *Session) pushLocked(facts shellFacts, host *command) {
	exports := append(overrides(true, terminalVariables(true)), sessionVariable+"="+s.id)
	l := &level{hook: s.newNestedHook(exports), shellFacts: facts, stage: hookGreeted, greetedAt: time.Now(), greetFrom: s.log.End()}
	l.outer = outerState{host, s.prompt, s.shell, s.cwd, s.report.running, s.display.console.marks}
	s.nest.levels = append(s.nest.levels, l)
	s.prompt = promptState{seen: true, start: l.greetFrom, end: l.greetFrom}
	s.shell, s.cwd, s.report.running, s.display.console.marks = l.hook.Shell(), "", nil, nil
}

// leaveLocked ends all but the given number of levels.
func (s *Session) leaveLocked(depth int) {
	s.redactor.Flush()
	for len(s.nest.levels) > depth {
		l, c := s.nest.top(), s.command
		from := s.prompt.end
		if !c.done {
			// Once its trigger is typed, only the marks that were lost could tell whether it ran.
			if c.pending() && !c.triggeredAt.IsZero() && !c.moved {
				c.started = true
			}
			c.wasCut, from = true, c.start
			s.reportFinishedLocked(c)
			s.nest.cut = append(s.nest.cut, c)
		}
		s.nest.levels = s.nest.levels[:len(s.nest.levels)-1]
		o := l.outer
		s.command, s.prompt, s.shell, s.cwd, s.report.running, s.display.console.marks = o.command, o.prompt, o.shell, o.cwd, o.running, o.marks
		s.command.start, s.prompt.touched = max(s.command.start, from), true
	}
	// What is queued was meant for a shell that has gone.
	for _, k := range s.queue.items {
		if !k.forHook && k.trigger == nil && len(s.nest.cut) > 0 {
			s.nest.cut[0].discarded += len(k.data)
		}
	}
	s.queue.clear()
	s.noteTypedLocked()
	s.log.Show(s.log.End())
	s.releaseLocked()
}

var onlyExit = regexp.MustCompile(`^\s*(exit|logout)( +\d+)?[\s;]*$`)

// finishCutLocked ends the commands whose shell has ended. code is that of the
// command which held the shell, and is theirs only if they asked the shell to exit.
func (s *Session) finishCutLocked(code *int) {
	for _, c := range s.nest.cut {
		c.done, c.end, c.place = true, s.log.End(), s.placeLocked()
		if onlyExit.MatchString(c.text) {
			c.exitCode, c.wasCut = code, false
		}
	}
	s.nest.cut = nil
	s.changed.fire()
}

// endNestedLocked ends every level, as the session has ended.
func (s *Session) endNestedLocked() {
	depth := 0
	if len(s.nest.levels) > 0 && s.nest.levels[0].own {
		depth = 1
	}
	if len(s.nest.levels) > depth {
		s.leaveLocked(depth)
	}
	for _, c := range s.nest.cut {
		c.killed = true
	}
	s.finishCutLocked(nil)
	for _, l := range s.nest.levels {
		if event := l.outer.running; event != nil { // the exec that brought this shell
			event.EndedAt = time.Now()
			s.manager.publishCommand(*event)
		}
	}
}

// watchNestedLocked notices what no mark tells of: a shell that has come to its
// prompt, one that has not taken the hook, and a return to one that has no hook.
func (s *Session) watchNestedLocked(quiet time.Duration) {
	s.noticeReturnLocked()
	if s.nest.takingHook() {
		s.checkGreetingLocked(s.nest.top(), quiet)
		return
	}
	c := s.command
	if quiet < quietTime || !c.pending() || s.prompt.seen {
		return
	}
	switch waiting := s.waitingShellLocked(); {
	case c.interrupted && (s.shell == nil || waiting != nil):
		s.channel.Withdraw()
		s.command = s.startup
		s.finishLocked(c, nil)
	case waiting != nil: // the run came before the shell did
		s.channel.Withdraw()
		c.inner, c.behind = true, 0
		s.pushLocked(*waiting, s.startup)
		s.setStateLocked(StateRunning)
		s.triggerLocked(c, 0)
	}
}
