package sessions

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/hook"
	"github.com/holdfast/holdfast/sessions/internal/proc"
	"github.com/holdfast/holdfast/sessions/internal/pty"
	"github.com/holdfast/holdfast/sessions/proctree"
)

// Many start-up files attach to tmux or screen, where a caller's typing would go
// to whatever the owner has open. So those programs are made to fail while the
// files run. If that ends the shell, as "exec tmux" does, it is started again.

// startAttempt says how a shell is started.
type startAttempt int

const (
	asUsual      startAttempt = iota
	asIfAttached              // most files then skip the step
	withoutFiles
)

// startState follows the attempts. The reader goroutine changes it, under the session's lock.
type startState struct {
	request  launchRequest
	terminal switchedTerminal
	attempt  startAttempt
	home     string
	attached bool // a multiplexer got hold of the terminal all the same
	told     bool
}

// guardStart changes how a shell is started, to suit the attempt. It returns the
// variables to add, and those to set again after the user's files.
func (s *Session) guardStart(info *shellInfo) (env, restore []string) {
	s.start.home = info.getenv("HOME")
	if s.start.attempt == withoutFiles {
		skip := map[shellKind][]string{shellBash: {"--norc", "--noprofile"}, shellZsh: {"-f"}, shellFish: {"--no-config"}, shellPwsh: {"-NoProfile"}}
		info.args = slices.Concat(info.args, skip[info.kind])
		return nil, nil
	}
	if info.kind != shellBash && info.kind != shellZsh && info.kind != shellFish {
		return nil, nil
	}
	if env = hook.NoMultiplexer; s.start.attempt == asIfAttached {
		env = slices.Concat(env, hook.InMultiplexer)
	}
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); info.getenv(name) != "" {
			restore = append(restore, name+"="+info.getenv(name))
		}
	}
	return env, restore
}

// namesMultiplexer matches one where a command's name would be.
var namesMultiplexer = regexp.MustCompile(`(?m)^([^#\n]*(\b(exec|then|and|or|command)|&&|\|\||;))?[ \t]*(/\S*/)?(tmux|screen|zellij|byobu)([ \t;:]|$)`)

// noticeMultiplexerLocked ends a starting shell that has reached a multiplexer,
// as it can by naming the server's socket. Nothing has been typed yet.
func (s *Session) noticeMultiplexerLocked() {
	if s.shell == nil || s.prompt.seen || s.startup.held || s.start.attached || !s.display.modes.Alternate {
		return
	}
	isMultiplexer := func(p proc.Program) bool {
		return len(p.Args) > 0 && namesMultiplexer.MatchString(filepath.Base(p.Args[0]))
	}
	if s.wsl || slices.ContainsFunc(proc.Foreground(s.term.Pid()), isMultiplexer) {
		s.start.attached, s.queue.heldUntil = true, time.Now().Add(startTime)
		s.outputEndedLocked()
		term := s.terminal()
		go func() { _ = term.Close() }() // the reader sees the end
	}
}

// triedMultiplexerLocked reports whether the start-up files are known to have run one.
func (s *Session) triedMultiplexerLocked() bool {
	const enough = 16 << 10
	from, end := s.log.Clamp(0), s.log.End()
	if s.startup.done {
		end = s.startup.end
	}
	return s.start.attached || hook.MultiplexerFailed.Match(s.log.Bytes(max(from, end-enough), max(from, end)))
}

// filesNameMultiplexer looks in the usual start-up files, for a step whose errors are discarded.
func filesNameMultiplexer(home string) bool {
	return home != "" && slices.ContainsFunc([]string{".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".config/fish/config.fish"}, func(name string) bool {
		text, _ := os.ReadFile(filepath.Join(home, name)) // most are missing
		return namesMultiplexer.Match(text)
	})
}

// startAgain makes the next attempt, if a multiplexer seems to have ended the
// shell before its first prompt. It reports whether there is a new terminal.
func (s *Session) startAgain(code int) bool {
	const failed = 1 // the code of tmux and screen
	s.mu.Lock()
	again := s.shell != nil && !s.prompt.seen && !s.startup.held && !s.closing && s.start.attempt < withoutFiles &&
		(s.triedMultiplexerLocked() || code == failed && s.start.attempt == asUsual && s.asked == 0 || filesNameMultiplexer(s.start.home))
	if !again {
		s.mu.Unlock()
		return false
	}
	s.start.attempt++
	s.outputEndedLocked()
	s.prompt, s.asked = promptState{}, 0
	s.redactor.Flush()
	s.startup.start = s.log.End()
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), DefaultTimeout)
	defer cancel()
	term, err := s.startShell(ctx)
	if err != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.start.terminal.set(term)
	s.start.attached = false
	if s.releaseLocked(); s.closing {
		go func() { _ = term.Close() }() // the reader sees the end
	}
	return true
}

// multiplexerNoteLocked tells once that a start-up file was kept from a multiplexer, or returns "".
func (s *Session) multiplexerNoteLocked() string {
	if s.start.told || !s.startup.done {
		return ""
	}
	s.start.told = true
	const why = " A file can test HOLDFAST_SESSION to leave that step out."
	switch {
	case s.start.attempt == withoutFiles:
		return "The shell's start-up files enter tmux or the like, which is the user's own, so it was started without them: PATH and aliases may differ." + why
	case s.start.attempt == asIfAttached || s.triedMultiplexerLocked():
		return "The shell's start-up files enter tmux or the like, which is the user's own, so it was started without that step." + why
	}
	return ""
}

// terminal returns the terminal of the latest attempt.
func (s *Session) terminal() pty.Terminal { return s.start.terminal.current() }

// switchedTerminal is a session's terminal, which a later attempt replaces.
type switchedTerminal struct{ now atomic.Pointer[pty.Terminal] }

func (t *switchedTerminal) set(term pty.Terminal) { t.now.Store(&term) }
func (t *switchedTerminal) current() pty.Terminal { return *t.now.Load() }

func (t *switchedTerminal) Read(p []byte) (int, error)  { return t.current().Read(p) }
func (t *switchedTerminal) Write(p []byte) (int, error) { return t.current().Write(p) }
func (t *switchedTerminal) Close() error                { return t.current().Close() }
func (t *switchedTerminal) Interrupt() error            { return t.current().Interrupt() }
func (t *switchedTerminal) Resize(cols, rows int) error { return t.current().Resize(cols, rows) }
func (t *switchedTerminal) Wait() int                   { return t.current().Wait() }
func (t *switchedTerminal) Pid() int                    { return t.current().Pid() }
func (t *switchedTerminal) Owns(pid int) bool           { return t.current().Owns(pid) }
func (t *switchedTerminal) Processes() []int            { return t.current().Processes() }
func (t *switchedTerminal) Spared() []proctree.Spared   { return t.current().Spared() }
func (t *switchedTerminal) Probe() pty.Probe            { return t.current().Probe() }
