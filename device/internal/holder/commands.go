package holder

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

const (
	// briefCommand is how long a call's own command runs before its start is
	// logged. The call has a line already, and most commands end sooner.
	briefCommand = time.Second
	// echoTimeout is how long a far shell has to echo what was typed.
	echoTimeout = 5 * time.Second
)

// commandLog passes on what the shells run. The manager's watcher goroutine
// owns delayed.
type commandLog struct {
	delayed map[commandKey]*time.Timer
	stop    func()
	writing sync.WaitGroup // what is logged from other goroutines
}

func (h *Holder) watchCommands() {
	h.commandLog.delayed = map[commandKey]*time.Timer{}
	h.commandLog.stop = h.manager.WatchCommands(h.observeCommand)
}

// close returns once everything has been logged. The shells must have ended.
func (l *commandLog) close() {
	l.stop()
	l.writing.Wait()
}

// observeCommand gives a shell's report a heading, and logs it with who is behind it.
func (h *Holder) observeCommand(event sessions.CommandEvent) {
	h.noteCommand(event)
	command := h.origins.of(event)
	command.Typed, command.Text, command.Cwd, command.Cursor = event.Typed, event.Text, event.Cwd, event.Cursor
	command.SessionID, command.Profile, command.Number, command.Inside = event.SessionID, event.Profile, event.Number, event.Inside
	command.StartedAt, command.EndedAt, command.ExitCode = event.StartedAt, event.EndedAt, event.ExitCode
	h.mu.Lock()
	command.Session = cmp.Or(command.Session, h.directory.byID[event.SessionID].Label(), event.SessionID)
	if h.kept[event.SessionID] != nil || event.EndedAt.IsZero() {
		h.attention.commandLocked(command)
	}
	h.mu.Unlock()

	key, log := commandKey{event.SessionID, event.Number}, &h.commandLog
	if command.Direct && event.EndedAt.IsZero() {
		log.writing.Add(1)
		log.delayed[key] = time.AfterFunc(briefCommand, func() {
			defer log.writing.Done()
			h.logCommand(command)
		})
		return
	}
	if timer := log.delayed[key]; timer != nil && timer.Stop() {
		log.writing.Done()
	}
	delete(log.delayed, key)
	h.logCommand(command)
}

func (h *Holder) logCommand(command action.Command) {
	if h.options.LogCommand == nil {
		return
	}
	if err := h.options.LogCommand(command); err != nil {
		h.warn("Cannot %v", err)
	}
}

// begin calls start for a request, on the session if that is known. It sees to
// it that whatever a shell then runs is logged, with the request as its origin.
func (h *Holder) begin(request Request, session *sessions.Session, start func() (*sessions.Operation, error)) (operation *sessions.Operation, err error) {
	if request.Action == protocol.TerminalInput {
		before := session.Info()
		if operation, err = h.origins.track(request, start); err == nil && operation.CommandNumber() == 0 {
			h.logNestedInput(request, session, before)
		}
		return operation, err
	}
	if request.Action != protocol.TerminalRun && request.Action != protocol.TerminalOpen {
		return start()
	}
	// A shell's temporary files are usually on the same disk as the home.
	err = h.reserve.Do(func() (err error) {
		operation, err = h.origins.track(request, start)
		return err
	})
	return operation, err
}

// startsShell matches a command that may give a prompt of another shell. A shell
// that is given a script gives none, and what is typed to the script is no command.
var startsShell = sync.OnceValue(func() *regexp.Regexp {
	const (
		before  = `(^|[\s;&(/\\"'])`
		shell   = `((ba|z|da|k|a|c|tc|fi)?sh|nu|pwsh|powershell|cmd|sudo( -u \S+)? -\w*[is])(\.exe)?( +--?[\w-]+)*(\s*($|[;&)])|["'])`
		gateway = `(wsl|ssh|mosh|su|chroot|nsenter|nix-shell|nix develop|tmux|screen|shell|Enter-PSSession)(\.exe)?($|[\s;&)"'])`
	)
	return regexp.MustCompile(`(?i)` + before + `(` + shell + `|` + gateway + `)`)
})

// logNestedInput logs the lines that an input types into a shell that has no
// hook, and so reports nothing. A line counts only once it has been echoed,
// which a password never is.
func (h *Holder) logNestedInput(request Request, session *sessions.Session, before sessions.Info) {
	nested := before.Command == "" || before.Inside != "" && before.Cwd == "" || startsShell().MatchString(before.Command)
	lines := strings.FieldsFunc(request.Args.Data, func(r rune) bool { return r == '\r' || r == '\n' })
	if !nested || len(lines) == 0 || before.State == sessions.StateIdle || before.State == sessions.StateSecret {
		return
	}
	at := time.Now()
	h.commandLog.writing.Go(func() {
		if echoed := echoedLines(h.life, session, before.Cursor, lines); len(echoed) > 0 {
			h.logCommand(action.Command{
				Origin: request.Origin, Direct: true, Typed: true, Unreported: true, Text: strings.Join(echoed, "\n"),
				SessionID: before.ID, Profile: before.Profile, Inside: before.Inside, Cursor: before.Cursor, StartedAt: at, EndedAt: at,
			})
		}
	})
}

// echoedLines returns the lines that end a line of a session's output after a cursor.
func echoedLines(ctx context.Context, session *sessions.Session, cursor int64, lines []string) (echoed []string) {
	const enough = 200 // of a line's end, to wait for
	last := lines[len(lines)-1]
	wait := sessions.Wait{Timeout: echoTimeout, MaxBytes: sessions.MaxMaxBytes}
	wait.For = regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSpace(last[max(0, len(last)-enough):]), "")) + ` *$`
	// A read returns at once while the session asks something, as it may have done before the input.
	for deadline := time.Now().Add(echoTimeout); ; time.Sleep(100 * time.Millisecond) {
		view, err := session.Read(ctx, sessions.ReadOptions{Cursor: &cursor}, wait)
		shown := view.Output + "\n" + view.Screen + "\n"
		echoed = echoed[:0]
		for _, line := range lines {
			if text := strings.TrimSpace(line); text != "" && (strings.Contains(shown, text+"\n") || strings.Contains(shown, text+" \n")) {
				echoed = append(echoed, line)
			}
		}
		if len(echoed) == len(lines) || err != nil || view.State == sessions.StateExited || ctx.Err() != nil || time.Now().After(deadline) {
			return echoed
		}
	}
}
