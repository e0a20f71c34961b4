package holder

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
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

// Control implements Shells.
func (h *Holder) Control(ctx context.Context, name string, args json.RawMessage) (json.RawMessage, error) {
	switch name {
	case owner.ControlSessions:
		return control.Typed(h.listForOwner)(ctx, args)
	case owner.ControlClose:
		return control.Typed(h.closeForOwner)(ctx, args)
	case owner.ControlOutputBlocks:
		return control.Typed(h.outputBlocks)(ctx, args)
	case owner.ControlOutputFind:
		return control.Typed(h.findInOutput)(ctx, args)
	case ControlNotices:
		return control.Typed(h.attention.notices)(ctx, args)
	case owner.ControlNoticesSent:
		return control.Typed(h.attention.noteSent)(ctx, args)
	case ControlType:
		return control.Typed(h.typeFromAfar)(ctx, args)
	case ControlAskSecret:
		return control.Typed(h.askSecret)(ctx, args)
	case ControlSendSecret:
		return control.Typed(h.sendSecret)(ctx, args)
	}
	return nil, protocol.Errorf(protocol.InvalidArgument, "the holder has no control %.80q.", name)
}

// Stream implements Shells.
func (h *Holder) Stream(ctx context.Context, name string, args json.RawMessage, in io.Reader, out io.Writer) error {
	switch name {
	case owner.StreamWatch:
		return h.watch(ctx, args, out)
	case owner.StreamOutput:
		return h.followOutput(ctx, args, out)
	case DuplexAttach:
		return h.attach(ctx, args, in, out)
	}
	return protocol.Errorf(protocol.InvalidArgument, "the holder has no stream %.80q.", name)
}

// find returns the session that the owner means by an id or a name. A profile's
// name means a caller's own shell, if only one fits.
func (h *Holder) find(word string) (*sessions.Session, error) {
	if session, err := h.manager.Get(word); err == nil {
		return session, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	var live, ended []*record
	for _, r := range h.kept {
		if r.Name == word && r.End == "" {
			live = append(live, r)
		} else if r.Name == word {
			ended = append(ended, r)
		}
	}
	switch {
	case word == "":
	case len(live) > 1:
		return nil, protocol.Errorf(protocol.UnknownSession, "%d callers have a %.64q shell of their own. Give a session's id.", len(live), word)
	case len(live) == 1:
		return live[0].session, nil
	case len(ended) == 1:
		return ended[0].session, nil
	}
	return nil, protocol.Errorf(protocol.UnknownSession, "there is no session %.64q.", word)
}

func (h *Holder) listForOwner(ctx context.Context, _ control.None) (owner.Listing, error) {
	return h.List(ctx, "")
}

func (h *Holder) closeForOwner(ctx context.Context, target Target) (control.None, error) {
	session, err := h.find(target.SessionID)
	if err != nil {
		return control.None{}, err
	}
	if h.noteClosing(session.ID(), endByOwner); session.Close(ctx).State != sessions.StateExited {
		err = protocol.Errorf(protocol.SessionBusy, "session %s is closing, but its processes have not ended yet.", session.ID())
	}
	return control.None{}, err
}

func (h *Holder) askSecret(_ context.Context, target Target) (Question, error) {
	session, err := h.find(target.SessionID)
	if err != nil {
		return Question{}, err
	}
	asked, err := session.Question()
	if err != nil {
		return Question{}, forOwner(err)
	}
	token := session.ID() + "." + rand.Text()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.questions[session.ID()] = question{token, asked}
	return Question{State: string(asked.State), Command: asked.Command, Prompt: asked.Prompt, Inside: asked.Inside, Token: token}, nil
}

func (h *Holder) sendSecret(_ context.Context, secret Secret) (control.None, error) {
	defer clear(secret.Value)
	id, _, _ := strings.Cut(secret.Token, ".")
	h.mu.Lock()
	shown, current := h.questions[id]
	if current = current && shown.token == secret.Token; current {
		delete(h.questions, id)
	}
	h.mu.Unlock()

	session, err := h.manager.Get(id)
	switch {
	case err != nil || !current:
		return control.None{}, protocol.Errorf(protocol.InvalidArgument, "the session has ended or been answered meanwhile, so nothing was typed.")
	case shown.asked.State != sessions.StateSecret && !secret.Confirmed:
		return control.None{}, protocol.Errorf(protocol.Forbidden, "session %s does not seem to wait for a password, so the secret needs confirming.", id)
	}
	return control.None{}, forOwner(session.WriteSecret(shown.asked, secret.Value))
}
