package stepin

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// handoverTimeout bounds the wait for an earlier keyboard, which may be stuck in a write.
const handoverTimeout = 2 * time.Second

// keyboard is one page's hold on a session.
type keyboard struct {
	holder  string
	session owner.Session
	// frames carries new sizes to the attachment, and its end.
	frames *io.PipeWriter
	cancel context.CancelFunc
	// released is closed once the session has its own size back.
	released chan struct{}
}

// takeKeyboard serves owner.StreamKeyboard.
func (s *Service) takeKeyboard(ctx context.Context, raw json.RawMessage, out io.Writer) error {
	wanted, err := control.Decode[owner.Keyboard](raw)
	if err != nil {
		return err
	}
	session, err := s.liveSession(ctx, wanted.SessionID)
	if err == nil {
		err = s.config.Gate.AdmitOwner(session.Profile)
	}
	if err == nil {
		err = s.recordFirst("keyboard", session)
	}
	if err != nil {
		return err
	}
	defer s.recordAnyway("end-keyboard", session)
	s.config.Events.Notice("The keyboard of session %s was taken on the dashboard.", session.ID)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	in, frames := io.Pipe()
	context.AfterFunc(ctx, func() { _ = frames.Close() })
	k := &keyboard{holder: wanted.Holder, session: session, frames: frames, cancel: cancel, released: make(chan struct{})}
	s.hold(k)

	args, err := json.Marshal(holder.Attachment{SessionID: session.ID, Cols: wanted.Cols, Rows: wanted.Rows})
	if err == nil {
		err = s.config.Shells.Stream(ctx, holder.DuplexAttach, args, in, out)
	}
	if !s.release(k) {
		return protocol.Errorf(protocol.SessionBusy, "another page has taken the keyboard.")
	}
	return err
}

// hold makes k its session's keyboard, in place of any other. That may be the
// same page's, on a connection that has died unnoticed.
func (s *Service) hold(k *keyboard) {
	s.mu.Lock()
	before := s.keyboards[k.session.ID]
	s.keyboards[k.session.ID] = k
	s.mu.Unlock()
	if before == nil {
		return
	}
	// It must give the session its size back before k notes that size.
	defer time.AfterFunc(handoverTimeout, before.cancel).Stop()
	_ = json.NewEncoder(before.frames).Encode(owner.Frame{Last: true}) // it may be ending already
	select {
	case <-before.released:
	case <-time.After(handoverTimeout):
		before.cancel()
	}
}

// release reports whether k was still its session's keyboard.
func (s *Service) release(k *keyboard) (held bool) {
	close(k.released)
	s.mu.Lock()
	defer s.mu.Unlock()
	if held = s.keyboards[k.session.ID] == k; held {
		delete(s.keyboards, k.session.ID)
	}
	return held
}

// typeKeys serves owner.ControlType. The policy may have changed since the keyboard was taken.
func (s *Service) typeKeys(ctx context.Context, keys owner.Keystrokes) (control.None, error) {
	s.mu.Lock()
	k := s.keyboards[keys.SessionID]
	s.mu.Unlock()
	if k == nil || k.holder != keys.Holder {
		return control.None{}, protocol.Errorf(protocol.Forbidden, "this page does not have the keyboard, so nothing was typed.")
	}
	err := s.config.Gate.AdmitOwner(k.session.Profile)
	if err == nil {
		err = keys.Check(time.Time{})
	}
	if err == nil && keys.Cols > 0 {
		err = json.NewEncoder(k.frames).Encode(owner.Frame{Cols: keys.Cols, Rows: keys.Rows})
	}
	if err != nil || keys.Data == "" {
		return control.None{}, err
	}
	return s.send(ctx, k.session, keys.Data)
}
