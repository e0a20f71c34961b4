package holder

import (
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// keptTypists is how many of a session's latest typists are remembered. A
// command's report can arrive after somebody else has typed.
const keptTypists = 8

// origins works out who is behind each command that a shell reports.
//
// A shell can report a command before the start that began it has returned the
// command's number, so a report waits for the starts that were under way.
type origins struct {
	mu       sync.Mutex
	started  sync.Cond // signalled when a start is over
	starting []*Request
	commands map[commandKey]action.Command // until they end
	typists  map[string][]typist           // by session id, oldest first
}

type commandKey struct {
	session string
	number  int
}

type typist struct {
	action.Origin
	at time.Time
}

func newOrigins() *origins {
	o := &origins{commands: map[commandKey]action.Command{}, typists: map[string][]typist{}}
	o.started.L = &o.mu
	return o
}

// track calls start, and notes the request as the origin of what that begins.
func (o *origins) track(request Request, start func() (*sessions.Operation, error)) (operation *sessions.Operation, err error) {
	if !request.types() {
		return start()
	}
	at := time.Now()
	o.mu.Lock()
	o.starting = append(o.starting, &request)
	o.mu.Unlock()
	defer func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.starting = slices.DeleteFunc(o.starting, func(other *Request) bool { return other == &request })
		if operation != nil {
			o.noteLocked(&request, operation, at)
		}
		o.started.Broadcast()
	}()
	return start()
}

func (o *origins) noteLocked(request *Request, operation *sessions.Operation, at time.Time) {
	id := operation.Session().ID()
	if request.Action == protocol.TerminalInput && !request.Args.OnlyInterrupts() {
		o.typedLocked(id, typist{request.Origin, at})
	}
	if number := operation.CommandNumber(); number != 0 {
		o.commands[commandKey{id, number}] = action.Command{Origin: request.Origin, Direct: true, Entered: request.Args.Cwd, Job: request.Args.Job}
	}
}

// ownerTypes notes that the owner is about to type into a session, and from where.
func (o *origins) ownerTypes(sessionID, via string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.typedLocked(sessionID, typist{action.Origin{Client: OwnerClient, Via: via, Remote: via == "dashboard"}, time.Now()})
}

func (o *origins) typedLocked(sessionID string, next typist) {
	earlier := o.typists[sessionID]
	if len(earlier) == 0 || earlier[len(earlier)-1].Origin != next.Origin {
		o.typists[sessionID] = append(earlier[max(0, len(earlier)+1-keptTypists):], next)
	}
}

func (o *origins) forget(sessionID string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.typists, sessionID)
}

// of returns what is known of a command's origin.
func (o *origins) of(event sessions.CommandEvent) action.Command {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := commandKey{event.SessionID, event.Number}
	// A run may be opening a shell, which is slow, and cannot be behind a typed command.
	candidates := slices.DeleteFunc(slices.Clone(o.starting), func(r *Request) bool { return (r.Action == protocol.TerminalInput) != event.Typed })
	command, known := o.commands[key]
	for !known && slices.ContainsFunc(candidates, func(r *Request) bool { return slices.Contains(o.starting, r) }) {
		o.started.Wait()
		command, known = o.commands[key]
	}
	if !known {
		for _, typist := range o.typists[event.SessionID] {
			if !typist.at.After(event.StartedAt) {
				command.Origin = typist.Origin
			}
		}
	}
	if o.commands[key] = command; !event.EndedAt.IsZero() {
		delete(o.commands, key)
	}
	return command
}
