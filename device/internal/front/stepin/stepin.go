// Package stepin lets the owner act in a session from the relay's pages: press
// Ctrl-C, take the keyboard, or answer a password prompt.
//
// These are controls and streams, which no client's call can reach. They need no
// approval, and work under Stop, which is for clients. But the relay cannot
// overrule the machine: a read-only profile and a pause refuse all but Ctrl-C.
package stepin

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/executor/audit"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

const ctrlC = "\x03"

// Config is what a Service needs.
type Config struct {
	Shells holder.Shells
	Gate   *approval.Gate
	Audit  *audit.Log
	Events *control.Feed
	// RemoteSecrets reports whether the configuration allows passwords from afar.
	RemoteSecrets func() bool
}

// Service is safe for concurrent use.
type Service struct {
	config Config

	mu        sync.Mutex
	keyboards map[string]*keyboard // by session id
	offers    map[string]*offer    // by session id
}

// New returns a Service. It needs no closing.
func New(config Config) *Service {
	return &Service{config: config, keyboards: map[string]*keyboard{}, offers: map[string]*offer{}}
}

// Controls returns the controls that the relay may call.
func (s *Service) Controls() map[string]action.Control {
	return map[string]action.Control{
		owner.ControlInterrupt:    control.Typed(s.interrupt),
		owner.ControlType:         control.Typed(s.typeKeys),
		owner.ControlOfferSecret:  control.Typed(s.offerSecret),
		owner.ControlSealedSecret: control.Typed(s.openSecret),
	}
}

// Streams returns the streams that the relay may open.
func (s *Service) Streams() map[string]action.Stream {
	return map[string]action.Stream{owner.StreamKeyboard: s.takeKeyboard}
}

func (s *Service) interrupt(ctx context.Context, press owner.Interrupt) (control.None, error) {
	session, err := s.liveSession(ctx, press.SessionID)
	if err == nil {
		err = press.Check(time.Time{})
	}
	if err != nil {
		return control.None{}, err
	}
	s.recordAnyway("interrupt", session)
	return s.send(ctx, session, ctrlC)
}

func (s *Service) send(ctx context.Context, session owner.Session, data string) (control.None, error) {
	defer s.config.Gate.Touch() // it may overtake a request that waits
	return ask[control.None](ctx, s.config.Shells, holder.ControlType, holder.Typing{SessionID: session.ID, Data: data})
}

// liveSession takes only an id, since a name can pass to another shell.
func (s *Service) liveSession(ctx context.Context, id string) (owner.Session, error) {
	listing, err := s.config.Shells.List(ctx, "")
	if err != nil {
		return owner.Session{}, err
	}
	for _, session := range listing.Sessions {
		if session.ID == id && session.State != holder.StateExited {
			return session, nil
		}
	}
	return owner.Session{}, protocol.Errorf(protocol.UnknownSession, "that session has ended.")
}

// record logs a step of the owner's. It never holds what was typed.
func (s *Service) record(what string, session owner.Session) error {
	name := session.Name
	if name == "" {
		name = session.ID
	}
	return s.config.Audit.Append(audit.Entry{
		Event: audit.EventOwner, Action: what, Client: holder.OwnerClient, Via: string(approval.ViaRelay), Session: name, Profile: session.Profile,
	})
}

// recordAnyway logs a step that only stops something.
func (s *Service) recordAnyway(what string, session owner.Session) {
	if err := s.record(what, session); err != nil {
		s.config.Events.Warn("Cannot %v", err)
	}
}

// recordFirst refuses a step that cannot be logged.
func (s *Service) recordFirst(what string, session owner.Session) error {
	if err := s.record(what, session); err != nil {
		return protocol.Errorf(protocol.Capacity, "nothing was typed, because the machine cannot %v.", err)
	}
	return nil
}

// ask calls one of the holder's controls.
func ask[R, A any](ctx context.Context, shells holder.Shells, name string, args A) (result R, err error) {
	raw, err := json.Marshal(args)
	if err != nil {
		return result, err
	}
	defer clear(raw) // it may hold a password
	answer, err := shells.Control(ctx, name, raw)
	if err != nil {
		return result, err
	}
	return control.Decode[R](answer)
}
