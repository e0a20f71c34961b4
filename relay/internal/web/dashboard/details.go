package dashboard

import (
	"context"
	"time"

	"github.com/holdfast/holdfast/protocol/clip"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/broker"
)

const (
	// askedAtOnce bounds the devices that one page has questions out to.
	askedAtOnce = 128
	// retryAfter spaces the questions to a device that gave no answer.
	retryAfter = 5 * time.Second
	// shownCommand is as much of a command as a list of sessions has room for.
	shownCommand = 400
)

// detail is what only a device knows of itself.
type detail struct {
	Key      string          `json:"key"`
	Sessions []owner.Session `json:"sessions,omitempty"`
	Gate     *owner.State    `json:"gate,omitempty"`
	// Problem says why some of it is missing.
	Problem string `json:"problem,omitempty"`
}

// detailPoller asks devices for their details as they change. Each has one question
// out at most, so answers keep their order and a slow device delays no other.
type detailPoller struct {
	broker  *broker.Broker
	answers chan detail

	names    map[string]string    // of the online devices, by key
	due      map[string]time.Time // when each may next be asked, if it needs to be
	asking   map[string]bool
	answered []detail
}

func newDetailPoller(b *broker.Broker) *detailPoller {
	return &detailPoller{
		broker: b, answers: make(chan detail, askedAtOnce),
		names: map[string]string{}, due: map[string]time.Time{}, asking: map[string]bool{},
	}
}

// advance asks the questions that changes call for, and hands over the answers taken so far.
func (p *detailPoller) advance(ctx context.Context, changes broker.Changes) []detail {
	if changes.Whole {
		clear(p.names)
	}
	for _, device := range changes.Devices {
		if delete(p.names, device.Key); device.Online {
			p.names[device.Key], p.due[device.Key] = device.ID, time.Time{}
		}
	}
	now := time.Now()
	for key, due := range p.due {
		switch name, online := p.names[key]; {
		case !online:
			delete(p.due, key)
		case !p.asking[key] && len(p.asking) < askedAtOnce && due.Before(now):
			delete(p.due, key)
			p.asking[key] = true
			go func() { p.answers <- describe(ctx, p.broker, key, name) }()
		}
	}
	answered := p.answered
	p.answered = nil
	return answered
}

func (p *detailPoller) take(answer detail) {
	delete(p.asking, answer.Key)
	p.answered = append(p.answered, answer)
	if _, planned := p.due[answer.Key]; answer.Problem != "" && !planned {
		p.due[answer.Key] = time.Now().Add(retryAfter)
	}
}

func describe(ctx context.Context, b *broker.Broker, key, name string) detail {
	d := detail{Key: key}
	listing, err := control[owner.Listing](ctx, b, name, owner.ControlSessions, none{})
	if err == nil {
		d.Gate, err = control[*owner.State](ctx, b, name, owner.ControlState, none{})
	}
	if err != nil {
		d.Problem = explain(err)
	}
	for _, session := range listing.Sessions {
		session.Command = clip.Ellipsis(session.Command, shownCommand)
		revealSession(&session)
		d.Sessions = append(d.Sessions, session)
	}
	return d
}
