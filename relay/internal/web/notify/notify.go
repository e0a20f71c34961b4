// Package notify tells the owner when they are needed: by Web Push to the
// browsers that asked for it, and to a webhook. A message names the machine and
// the kind of notice, and never a command.
//
// A device sends its whole list of notices, and keeps each until it hears that
// it was sent. So a notice outlasts a lost link or a restart of the relay, and
// one that stops being true before its turn is never sent. The relay's own
// notices, of new clients, are in its database until they have been sent.
package notify

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/publicnet"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/signin/table"
	"github.com/holdfast/holdfast/relay/internal/store"
	"github.com/holdfast/holdfast/relay/internal/web/notify/webpush"
)

const (
	// gatherTime lets notices that come together share the first message.
	gatherTime = 2 * time.Second
	// restTime is the least between two messages of one kind.
	restTime = 30 * time.Second
	// keptSent is how many notices are remembered as sent, for a device that
	// repeats one before it has heard.
	keptSent  = 1000
	longestID = 64

	unsentBucket = "oauth_notify_unsent"
)

// Config is what a Notifier needs.
type Config struct {
	DB  table.DB
	Log *slog.Logger
	// URL is the origin of the owner's pages.
	URL string
	// Webhook, if set, is sent every message. It is the operator's own choice, so
	// it may be a private address, and may hold a secret.
	Webhook string
	// Sent tells a device which of its notices have been dealt with.
	Sent func(ctx context.Context, deviceKey string, ids []string)
	// Push reaches push services. It is nil except in tests.
	Push http.RoundTripper
}

// Notifier is safe for concurrent use.
type Notifier struct {
	config   Config
	browsers *table.Table[browser]
	settings *table.Table[settings]
	unsent   *table.Table[owner.Notice] // the relay's own, by id

	life    context.Context // ends at Close
	stop    context.CancelFunc
	sending sync.WaitGroup

	mu       sync.Mutex
	sender   *webpush.Sender // nil until it is first needed
	queues   map[owner.NoticeKind]*queue
	sent     []notice          // the latest
	problems map[string]string // by browser id or webhookID: why the latest message failed
}

// notice is a Notice with the device that it came from, if any.
type notice struct {
	owner.Notice
	deviceKey, deviceName string
}

// queue holds the notices of one kind until their message is due.
type queue struct {
	waiting []notice
	timer   *time.Timer // nil unless a message is due
	lastAt  time.Time
}

// New loads the browsers and the switches, and queues what the last relay left unsent.
func New(config Config) (*Notifier, error) {
	if config.Push == nil {
		config.Push = publicnet.Dialer{}
	}
	n := &Notifier{config: config, queues: map[owner.NoticeKind]*queue{}, problems: map[string]string{}}
	for kind := range wordings {
		n.queues[kind] = new(queue)
	}
	var err error
	if n.browsers, err = table.Load[browser](config.DB, store.PushBucket); err != nil {
		return nil, err
	}
	if n.settings, err = table.Load[settings](config.DB, settingsBucket); err != nil {
		return nil, err
	}
	if n.unsent, err = table.Load[owner.Notice](config.DB, unsentBucket); err != nil {
		return nil, err
	}
	n.life, n.stop = context.WithCancel(context.Background())
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, each := range n.unsent.All() {
		n.addLocked(notice{Notice: each})
	}
	return n, nil
}

// Close leaves what has not been sent to the next relay.
func (n *Notifier) Close() {
	n.mu.Lock()
	n.stop()
	n.mu.Unlock()
	n.sending.Wait()
}

// FromDevice replaces what a device has waiting.
func (n *Notifier) FromDevice(key, name string, notices []owner.Notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, q := range n.queues {
		q.waiting = slices.DeleteFunc(q.waiting, func(old notice) bool { return old.deviceKey == key })
	}
	for _, each := range notices {
		repeated := slices.ContainsFunc(n.sent, func(old notice) bool { return old.deviceKey == key && old.Notice == each })
		if !repeated && each.Kind != owner.NoticeClient && len(each.ID)+len(each.SessionID) <= 2*longestID {
			n.addLocked(notice{each, key, name})
		}
	}
}

// ClientLetIn notes a new grant, and returns once that is on disk.
func (n *Notifier) ClientLetIn() {
	added := owner.Notice{ID: rand.Text(), Kind: owner.NoticeClient}
	n.unsent.Set(added.ID, added)
	n.saveUnsent()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.addLocked(notice{Notice: added})
}

func (n *Notifier) saveUnsent() {
	if err := n.unsent.Flush(); err != nil {
		n.config.Log.Warn("a restart could lose or repeat a notification", "error", err)
	}
}

func (n *Notifier) addLocked(added notice) {
	q := n.queues[added.Kind]
	if q == nil {
		return // of a later release
	}
	if q.waiting = append(q.waiting, added); q.timer == nil {
		q.timer = time.AfterFunc(max(gatherTime, restTime-time.Since(q.lastAt)), func() { n.flush(added.Kind) })
	}
}

func (n *Notifier) flush(kind owner.NoticeKind) {
	n.mu.Lock()
	defer n.mu.Unlock()
	q := n.queues[kind]
	due := q.waiting
	if q.waiting, q.timer = nil, nil; len(due) == 0 || n.life.Err() != nil {
		return
	}
	n.sent = append(n.sent[max(0, len(n.sent)-keptSent):], due...)
	wanted := n.wants(kind)
	if wanted {
		q.lastAt = time.Now()
	}
	n.sending.Go(func() {
		if wanted {
			n.deliver(n.life, messageFor(kind, due), retryDelays)
		}
		if n.life.Err() == nil {
			n.confirm(due)
		}
	})
}

// confirm tells whoever keeps each notice that it has been dealt with.
func (n *Notifier) confirm(sent []notice) {
	ids := map[string][]string{}
	for _, each := range sent {
		if each.deviceKey == "" {
			n.unsent.Delete(each.ID)
		} else {
			ids[each.deviceKey] = append(ids[each.deviceKey], each.ID)
		}
	}
	for key, ids := range ids {
		n.sending.Go(func() { n.config.Sent(n.life, key, ids) })
	}
	n.saveUnsent()
}

// message is what the service worker shows.
type message struct {
	Kind  owner.NoticeKind `json:"kind"`
	Title string           `json:"title"`
	Body  string           `json:"body"`
	// Path is the page that a tap opens.
	Path string `json:"path"`
}

// wording has the title for one notice and for several, and the page for several.
type wording struct {
	one, several, advice, path string
	// life is how long the news is worth delivering.
	life time.Duration
}

var wordings = map[owner.NoticeKind]wording{
	owner.NoticeApproval: {"An approval waits", "%d approvals wait", "Nothing runs until you decide.", "/", owner.RequestLifetime},
	owner.NoticeQuestion: {"A question or password waits", "%d questions or passwords wait", "No client is answering.", "/", time.Hour},
	owner.NoticeFinished: {"A long command ended", "%d long commands ended", "No client was waiting for the result.", "/activity", 24 * time.Hour},
	owner.NoticeClient:   {"A new client was let in", "%d new clients were let in", "If that was not you, revoke access now.", "/clients", 7 * 24 * time.Hour},
}

func messageFor(kind owner.NoticeKind, notices []notice) message {
	words := wordings[kind]
	m := message{Kind: kind, Title: words.one, Body: words.advice, Path: words.path}
	if first := notices[0]; len(notices) > 1 {
		m.Title = fmt.Sprintf(words.several, len(notices))
	} else if first.SessionID != "" {
		m.Path = "/watch/" + broker.KeyAddress(first.deviceKey) + "/" + url.PathEscape(first.SessionID)
	}
	var machines []string
	for _, each := range notices {
		if each.deviceName != "" && !slices.Contains(machines, each.deviceName) {
			machines = append(machines, each.deviceName)
		}
	}
	const named = 3
	if len(machines) > named {
		m.Title += fmt.Sprintf(" on %d machines", len(machines))
	} else if len(machines) > 0 {
		m.Title += " on " + strings.Join(machines, ", ")
	}
	return m
}
