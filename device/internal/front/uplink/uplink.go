// Package uplink is the device's end of the link. It dials the relay and keeps
// dialling, holds the epoch and the journal, and hands operations to the
// executor. Operations and their results outlive any one connection.
package uplink

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
)

const (
	// Retries back off to longestRetry, which brings a device back within five
	// seconds of its relay.
	firstRetry   = 100 * time.Millisecond
	longestRetry = 3 * time.Second
	// refusedRetry paces a process that has shells to keep but may not have the
	// link: the relay turns it away without disturbing the process that has it.
	refusedRetry = 30 * time.Second
)

// Executor runs operations.
type Executor interface {
	// Submit must not block, and starts operations in the order submitted.
	Submit(ctx context.Context, operation protocol.Operation, report func(protocol.Outcome))
	// Repeatable reports whether an action may run without being journalled.
	Repeatable(action string) bool
}

// Config is what a Link needs.
type Config struct {
	Relay    Relay
	Executor Executor
	// Describe gives the device's present account of itself.
	Describe func() link.Announcement
	// Controls and Streams are what the owner may ask for through the relay.
	Controls map[string]action.Control
	Streams  map[string]action.Stream
	// OnEvent receives the relay's events, in order with its operations. It must
	// not block.
	OnEvent func(link.Message)
	Events  *control.Feed
	// IDFolder, if set, is where operation ids are kept for the next process.
	IDFolder string
	// EpochOperations overrides protocol.MaxEpochOperations.
	EpochOperations int
}

// Link is a device's standing connection to its relay.
type Link struct {
	config  Config
	journal *journal.Memory
	stale   atomic.Bool   // the announcement may have changed
	wake    chan struct{} // signalled when stale is set

	mu      sync.Mutex
	current *connection  // nil while offline
	welcome link.Welcome // the latest, if there has been one
}

// New returns a link with a new epoch. Run connects it.
func New(config Config) *Link {
	if config.EpochOperations == 0 {
		config.EpochOperations = protocol.MaxEpochOperations
	}
	l := &Link{config: config, journal: journal.NewMemory(), wake: make(chan struct{}, 1)}
	if config.IDFolder != "" {
		l.journal.KeepIn(config.IDFolder, func(err error) { config.Events.Warn("%v", err) })
	}
	return l
}

// Run keeps the device connected until ctx ends, and then settles what is open.
// It gives up only with a *link.Refusal: when the relay says that the credential
// was revoked, or when this process has never been let in and another has the
// link, or the versions differ.
func (l *Link) Run(ctx context.Context) error {
	defer l.journal.Close()
	work := newWork(ctx)
	defer func() { work.drop() }()
	retry, reported := firstRetry, ""
	for {
		began := time.Now()
		welcomed, err := l.connect(ctx, work)
		if ctx.Err() != nil {
			return nil
		}
		if welcomed {
			reported = ""
			if time.Since(began) > longestRetry {
				retry = firstRetry
			}
		}
		pause := retry
		retry = min(2*retry, longestRetry)
		if refusal, refused := errors.AsType[*link.Refusal](err); refused {
			switch reason := refusal.Reason; {
			case reason == link.ReasonRetired:
				work.drop()
				work = newWork(ctx)
				l.journal.Rotate()
			case reason == link.ReasonUnavailable, reason == link.ReasonUnknown:
			case reason == link.ReasonRevoked, l.DeviceID() == "" && (reason == link.ReasonInUse || reason == link.ReasonVersion):
				return refusal
			default:
				pause = refusedRetry
			}
		}
		if err.Error() != reported {
			reported = err.Error()
			l.config.Events.Publish(control.Event{Kind: control.KindLink, Problem: true,
				Text: fmt.Sprintf("not connected to %s: %s. Sessions are kept; trying again", l.config.Relay.URL, reported)})
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return nil
		}
	}
}

// work is the context of one epoch's operations. Once it is dropped, those that
// have not started never do.
type work struct {
	context.Context
	drop context.CancelFunc
}

func newWork(ctx context.Context) work {
	ctx, drop := context.WithCancel(ctx)
	return work{ctx, drop}
}

// RelayURL is the relay's public origin.
func (l *Link) RelayURL() string { return l.config.Relay.URL }

// DeviceID is what the relay last called this device, or "" before it has answered.
func (l *Link) DeviceID() string { return l.Welcome().DeviceID }

// Welcome is the relay's latest, or the zero value before it has answered.
func (l *Link) Welcome() link.Welcome {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.welcome
}

// Changed notes that Describe may now say something else. It does not block or
// call Describe, so it is safe under any lock.
func (l *Link) Changed() {
	l.stale.Store(true)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Emit sends the relay an event, or drops it while there is no link. It does
// not block.
func (l *Link) Emit(event link.Message) {
	if c := l.connected(); c != nil {
		c.send(link.Frame{Type: link.TypeEvent, Message: event})
	}
}

func (l *Link) connected() *connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

// deliver records an outcome and sends it, if there is a link to send it on.
// Otherwise the next connection does.
func (l *Link) deliver(epoch protocol.Epoch, report journal.Report) {
	if !l.journal.Advance(epoch, report) {
		return
	}
	if c := l.connected(); c != nil && c.epoch == epoch {
		c.announce() // first, so the relay can route to a session that this result names
		c.report(report)
	}
}
