package notify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/protocol/clip"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/web/notify/webpush"
)

const (
	settingsBucket = "oauth_notify_settings"
	// The rows of settingsBucket are keyRow, and one for each kind that has been switched.
	keyRow = "key"

	maxBrowsers = 20
	longestName = 60
	// projectURL is the contact of a relay that has no public address to give.
	projectURL = "https://github.com/holdfast/holdfast"
)

// settings is a stored row.
type settings struct {
	// Key signs push messages. Browsers subscribe to its public half.
	Key []byte `json:"key,omitempty"`
	Off bool   `json:"off,omitempty"`
}

// browser is a stored subscription.
type browser struct {
	webpush.Subscription
	Name    string    `json:"name"`
	AddedAt time.Time `json:"addedAt"`
	// Passkey is the one with which the browser was signed in, if any.
	Passkey string `json:"passkey,omitempty"`
}

// Status is what the owner's page shows. It has no push address, and no webhook's.
type Status struct {
	PublicKey string                    `json:"publicKey"`
	Kinds     map[owner.NoticeKind]bool `json:"kinds"`
	Targets   []Target                  `json:"targets"`
}

// Target is a browser or the webhook.
type Target struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	AddedAt time.Time `json:"addedAt,omitzero"`
	// Asker marks the browser that asked for the Status.
	Asker bool `json:"asker,omitempty"`
	// Problem says why the latest message did not get there.
	Problem string `json:"problem,omitempty"`
}

// Status describes the switches and targets, to a browser that may have a push address.
func (n *Notifier) Status(endpoint string) (Status, error) {
	sender, err := n.pushSender()
	if err != nil {
		return Status{}, err
	}
	status := Status{PublicKey: sender.PublicKey, Kinds: map[owner.NoticeKind]bool{}, Targets: []Target{}}
	for kind := range wordings {
		status.Kinds[kind] = n.wants(kind)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, each := range n.browsers.All() {
		status.Targets = append(status.Targets, Target{id, each.Name, each.AddedAt, each.Endpoint == endpoint, n.problems[id]})
	}
	slices.SortFunc(status.Targets, func(a, b Target) int { return a.AddedAt.Compare(b.AddedAt) })
	if n.config.Webhook != "" {
		status.Targets = append(status.Targets, Target{ID: webhookID, Name: "Webhook", Problem: n.problems[webhookID]})
	}
	return status, nil
}

// pushSender makes the relay's key at its first use.
func (n *Notifier) pushSender() (_ *webpush.Sender, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.sender != nil {
		return n.sender, nil
	}
	row, made := n.settings.Get(keyRow)
	if !made {
		if row.Key, err = webpush.NewKey(); err != nil {
			return nil, err
		}
		n.settings.Set(keyRow, row) // Add saves it
	}
	contact := n.config.URL
	if !strings.HasPrefix(contact, "https://") {
		contact = projectURL
	}
	n.sender, err = webpush.NewSender(row.Key, contact)
	return n.sender, err
}

func (n *Notifier) wants(kind owner.NoticeKind) bool {
	row, _ := n.settings.Get(string(kind))
	return !row.Off
}

// Switch turns a kind on or off, for every target.
func (n *Notifier) Switch(kind owner.NoticeKind, on bool) error {
	if _, known := wordings[kind]; !known {
		return fmt.Errorf("there is no kind of notification called %.40q", kind)
	}
	n.settings.Set(string(kind), settings{Off: !on})
	return n.settings.Flush()
}

// Add subscribes a browser. Its address is checked to be public each time that it is dialled.
func (n *Notifier) Add(subscription webpush.Subscription, name, passkey string) error {
	if err := subscription.Check(); err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(subscription.Endpoint))
	id := hex.EncodeToString(sum[:8])
	if all := n.browsers.All(); len(all) >= maxBrowsers && all[id].Endpoint == "" {
		return fmt.Errorf("%d browsers get notifications already. Remove one first", maxBrowsers)
	}
	if err := n.settings.Flush(); err != nil {
		return err
	}
	n.browsers.Set(id, browser{subscription, cmp.Or(clip.Head(name, longestName), "A browser"), time.Now().UTC(), passkey})
	return n.browsers.Flush()
}

// Remove stops sending to some browsers.
func (n *Notifier) Remove(ids ...string) error {
	for _, id := range ids {
		n.browsers.Delete(id)
		n.note(id, nil)
	}
	return n.browsers.Flush()
}

// RemoveAll stops sending to any browser.
func (n *Notifier) RemoveAll() error {
	return n.Remove(slices.Collect(maps.Keys(n.browsers.All()))...)
}

// RemoveOfPasskey stops sending to the browsers that a passkey had signed in.
func (n *Notifier) RemoveOfPasskey(passkey string) error {
	var ids []string
	for id, each := range n.browsers.All() {
		if each.Passkey == passkey && passkey != "" {
			ids = append(ids, id)
		}
	}
	return n.Remove(ids...)
}

// Test sends a message to every target, once. Status then says how each went.
func (n *Notifier) Test(ctx context.Context) {
	n.deliver(ctx, message{Kind: "test", Title: "Notifications work", Body: "This is how Holdfast will reach you.", Path: "/notifications"}, nil)
}
