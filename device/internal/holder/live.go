package holder

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/sessions"
)

// maxLag is how far a viewer may fall behind before it skips to the current
// screen. Without it, a slow one would show a flood long after Ctrl-C.
const maxLag = 1 << 20

func (h *Holder) watch(ctx context.Context, raw json.RawMessage, out io.Writer) error {
	target, err := control.Decode[Target](raw)
	if err != nil {
		return err
	}
	session, err := h.find(target.SessionID)
	if err != nil {
		return err
	}
	return show(ctx, session, out)
}

// show writes a session's Frames until it has exited or ctx ends.
func show(ctx context.Context, session *sessions.Session, out io.Writer) error {
	for encoder := json.NewEncoder(out); ; {
		screen := session.Repaint()
		follower := session.Follow(screen.Cursor)
		frame := owner.Frame{Cols: screen.Cols, Rows: screen.Rows, Data: screen.Data}
		for {
			if err := encoder.Encode(frame); err != nil {
				return err
			}
			next, err := follower.Next(ctx)
			if err != nil {
				return nil // the session or ctx has ended
			}
			if next.Missed > 0 || next.Cols != screen.Cols || next.Rows != screen.Rows || session.Info().Cursor-next.Cursor > maxLag {
				break
			}
			frame = owner.Frame{Data: next.Data}
		}
	}
}

func (h *Holder) attach(ctx context.Context, raw json.RawMessage, in io.Reader, out io.Writer) error {
	attachment, err := control.Decode[Attachment](raw)
	if err != nil {
		return err
	}
	session, err := h.find(attachment.SessionID)
	if err != nil {
		return err
	}
	window := window{session: session, origins: h.origins}
	window.fit(attachment.Cols, attachment.Rows)
	defer window.restore()

	ctx, cancel := context.WithCancel(ctx)
	shown := make(chan error, 1)
	go func() {
		shown <- show(ctx, session, out)
		cancel()
	}()
	err = window.take(ctx, readFrames(ctx, in))
	cancel()
	return errors.Join(forOwner(err), <-shown)
}

// readFrames closes its channel when in ends.
func readFrames(ctx context.Context, in io.Reader) <-chan owner.Frame {
	frames := make(chan owner.Frame)
	go func() {
		defer close(frames)
		for decoder := json.NewDecoder(in); ; {
			var frame owner.Frame
			if decoder.Decode(&frame) != nil {
				return
			}
			select {
			case frames <- frame:
			case <-ctx.Done():
				return
			}
		}
	}()
	return frames
}

// window is an operator's terminal, to which a session is fitted while attached.
type window struct {
	session        *sessions.Session
	origins        *origins
	before, fitted size
}

type size struct{ cols, rows int }

func (w *window) current() size {
	info := w.session.Info()
	return size{info.Cols, info.Rows}
}

// take types what the operator types, until they detach or ctx ends.
func (w *window) take(ctx context.Context, frames <-chan owner.Frame) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case frame, open := <-frames:
			if frame.Cols > 0 {
				w.fit(frame.Cols, frame.Rows)
			}
			if len(frame.Data) > 0 {
				w.origins.ownerTypes(w.session.ID(), "console")
			}
			// After an exit, the rest of the output is still to be shown.
			if err := w.session.Type(frame.Data); err != nil && !errors.Is(err, sessions.ErrSessionExited) {
				return err
			}
			if !open || frame.Last {
				return nil
			}
		}
	}
}

// fit does its best: a session that cannot be resized can still be used.
func (w *window) fit(cols, rows int) {
	current, wanted := w.current(), size{min(cols, sessions.MaxCols), min(rows, sessions.MaxRows)}
	if current != w.fitted {
		w.before = current
	}
	if w.fitted = wanted; current != wanted {
		_, _ = w.session.StartResize(wanted.cols, wanted.rows)
	}
}

// restore gives the size back, unless a caller has set another since.
func (w *window) restore() {
	if w.current() == w.fitted {
		w.fit(w.before.cols, w.before.rows)
	}
}
