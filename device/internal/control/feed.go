package control

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol/clip"
	"github.com/holdfast/holdfast/protocol/recent"
	"github.com/holdfast/holdfast/sessions/mask"
)

const (
	eventStream = "events"
	// keptEvents is how far a subscriber may fall behind before it misses some.
	keptEvents = 256
	// backlogEvents is how many past events a new subscriber is given.
	backlogEvents = 20
	// maxEventText keeps a 1 MiB command from being held 256 times over.
	maxEventText = 2048
)

// Kind says what an Event reports, and so which of its fields are set.
type Kind string

// The kinds of event. A console shows any other kind as a notice.
const (
	// KindLink is the link's new state: Text, and Problem unless it is up.
	KindLink Kind = "link"
	// KindStart is an operation starting: Operation, Client, Action, Session,
	// Folder, and its summary as Text.
	KindStart Kind = "start"
	// KindEnd is an operation ending: KindStart's fields, Outcome, Elapsed, and
	// Problem if it failed. One that was refused has no KindStart.
	KindEnd Kind = "end"
	// KindSecret is a session waiting for a password: Session, and the command that asks as Text.
	KindSecret Kind = "secret"
	// KindLive is not published: it ends the backlog in Client.Events.
	KindLive Kind = "live"
	// KindNotice is anything else: Text, and Problem for a warning.
	KindNotice Kind = "notice"
)

// Event is one thing that the owner is shown. Its strings are untrusted text.
type Event struct {
	Kind Kind `json:"kind"`
	// Time is filled in by Publish.
	Time    time.Time `json:"time"`
	Text    string    `json:"text,omitempty"`
	Problem bool      `json:"problem,omitempty"`
	// Operation pairs an end with its start: any string that is unique to the call.
	Operation string `json:"operation,omitempty"`
	Client    string `json:"client,omitempty"`
	Action    string `json:"action,omitempty"`
	Session   string `json:"session,omitempty"`
	// Folder is the one that the operation enters first, if any.
	Folder string `json:"folder,omitempty"`
	// Outcome is a few words, such as "exit 0", or the error.
	Outcome string        `json:"outcome,omitempty"`
	Elapsed time.Duration `json:"elapsed,omitempty"`
}

// Feed holds a process's latest events. Subscribers read it at their own pace,
// so publishing never waits for one. The zero value is ready to use.
type Feed struct {
	mu     sync.Mutex // keeps link in step with events
	events recent.Log[Event]
	link   Event // the latest KindLink, which is event number linkAt
	linkAt int
}

// Publish adds an event, masking the secrets in that of an operation. It does not block.
func (f *Feed) Publish(event Event) {
	event.Time = time.Now()
	isOperation := event.Kind == KindStart || event.Kind == KindEnd
	for _, text := range []*string{&event.Text, &event.Client, &event.Session, &event.Outcome} {
		kept := clip.Head(*text, maxEventText)
		omitted := len(*text) - len(kept)
		if isOperation && (text == &event.Text || text == &event.Outcome) {
			kept, omitted = mask.Head(*text, maxEventText)
		}
		if omitted > 0 {
			kept = fmt.Sprintf("%s… (%d bytes in all)", kept, len(*text))
		}
		*text = kept
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if number := f.events.Add(event, keptEvents); event.Kind == KindLink {
		f.link, f.linkAt = event, number
	}
}

// Notice publishes a line for the owner.
func (f *Feed) Notice(format string, args ...any) {
	f.Publish(Event{Kind: KindNotice, Text: fmt.Sprintf(format, args...)})
}

// Warn publishes a line about something that is wrong.
func (f *Feed) Warn(format string, args ...any) {
	f.Publish(Event{Kind: KindNotice, Text: fmt.Sprintf(format, args...), Problem: true})
}

// Follow passes a short backlog to show, then each new event, until ctx ends or
// show fails. It returns show's error.
func (f *Feed) Follow(ctx context.Context, show func(Event) error) error {
	events, next := f.backlog()
	return f.follow(ctx, events, next, show)
}

func (f *Feed) follow(ctx context.Context, events []Event, next int, show func(Event) error) error {
	for {
		for _, event := range events {
			if err := show(event); err != nil {
				return err
			}
		}
		var changed <-chan struct{}
		if events, next, changed = f.since(next); len(events) > 0 {
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			if events, next, _ = f.since(next); len(events) == 0 { // the last may say why it ends
				return nil
			}
		}
	}
}

// backlog always has the link's state, and never a request for a secret, which
// may be long over.
func (f *Feed) backlog() (events []Event, next int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	kept, next, _ := f.events.Since(0)
	kept = kept[max(0, len(kept)-backlogEvents):]
	if f.link.Kind != "" && f.linkAt < next-len(kept) {
		events = append(events, f.link)
	}
	return append(events, slices.DeleteFunc(kept, func(event Event) bool { return event.Kind == KindSecret })...), next
}

// since says so if events were missed, and then gives the link's state if that was among them.
func (f *Feed) since(first int) (events []Event, next int, changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	kept, next, changed := f.events.Since(first)
	if oldest := next - len(kept); first < oldest {
		text := fmt.Sprintf("%d events were not shown.", oldest-first)
		events = append(events, Event{Kind: KindNotice, Time: kept[0].Time, Text: text, Problem: true})
		if f.link.Kind != "" && first <= f.linkAt && f.linkAt < oldest {
			events = append(events, f.link)
		}
	}
	return append(events, kept...), next, changed
}

func (f *Feed) stream(ctx context.Context, out io.Writer) error {
	encoder := json.NewEncoder(out)
	events, next := f.backlog()
	return f.follow(ctx, append(events, Event{Kind: KindLive}), next, func(event Event) error { return encoder.Encode(event) })
}
