package terminal

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// question is a Question that the owner has been shown and not yet answered.
type question struct {
	token string
	asked sessions.Question
}

func forOwner(err error) error { return refusal(err, protocol.Caller{}) }

func (s *Service) find(word string) (*sessions.Session, error) {
	session, err := s.manager.Get(word)
	if err != nil {
		return nil, protocol.Errorf(protocol.UnknownSession, "there is no session %.64q.", word)
	}
	return session, nil
}

func (s *Service) listForOwner(context.Context, control.None) (owner.Listing, error) {
	return s.listing(), nil
}

func (s *Service) closeForOwner(ctx context.Context, target Target) (control.None, error) {
	session, err := s.find(target.SessionID)
	if err == nil && session.Close(ctx).State != sessions.StateExited {
		err = protocol.Errorf(protocol.SessionBusy, "session %s is closing, but its processes have not ended yet.", session.ID())
	}
	return control.None{}, err
}

func (s *Service) askSecret(_ context.Context, target Target) (Question, error) {
	session, err := s.find(target.SessionID)
	if err != nil {
		return Question{}, err
	}
	asked, err := session.Question()
	if err != nil {
		return Question{}, forOwner(err)
	}
	token := session.ID() + "." + rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.questions[session.ID()] = question{token, asked}
	return Question{State: string(asked.State), Command: asked.Command, Prompt: asked.Prompt, Token: token}, nil
}

func (s *Service) sendSecret(_ context.Context, secret Secret) (control.None, error) {
	defer clear(secret.Value)
	id, _, _ := strings.Cut(secret.Token, ".")
	s.mu.Lock()
	shown, current := s.questions[id]
	if current = current && shown.token == secret.Token; current {
		delete(s.questions, id)
	}
	s.mu.Unlock()

	session, err := s.manager.Get(id)
	switch {
	case err != nil || !current:
		return control.None{}, protocol.Errorf(protocol.InvalidArgument, "the session has ended or been answered meanwhile, so nothing was typed.")
	case shown.asked.State != sessions.StateSecret && !secret.Confirmed:
		return control.None{}, protocol.Errorf(protocol.Forbidden, "session %s does not seem to wait for a password, so the secret needs confirming.", id)
	}
	return control.None{}, forOwner(session.WriteSecret(shown.asked, secret.Value))
}
