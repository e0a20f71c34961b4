package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
)

// Keys are queued, because Ctrl-] must work even when the session's program is not reading.
const (
	// queuedKeys is how many reads of the keyboard the queue holds.
	queuedKeys = 1024
	// detachTimeout is how long queued keys may take to leave after Ctrl-].
	detachTimeout = 2 * time.Second
)

const pushTitle, popTitle = "\x1b[22;2t", "\x1b[23;2t"

var errDetached = errors.New("detached")

func (c *console) attach(ctx context.Context, argument string) error {
	defer c.screen.holdEvents()()
	defer c.keys.lend()()
	session, err := c.find(ctx, argument)
	if err != nil {
		return err
	}
	if !session.live() {
		return fmt.Errorf("Session %s has exited.", session)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	cols, rows := c.screen.size()
	conn, err := control.Open(ctx, session.client, holder.DuplexAttach, holder.Attachment{SessionID: session.ID, Cols: cols, Rows: rows})
	if err != nil {
		return err
	}
	defer conn.Close()

	c.screen.printf("Attached to %s.", session)
	frames := make(chan owner.Frame, queuedKeys)
	var tasks sync.WaitGroup
	tasks.Go(func() { end(c.mirror(conn, session.ID)) })
	tasks.Go(func() { c.send(ctx, conn, frames, owner.Frame{Cols: cols, Rows: rows}) })
	err = c.forwardKeys(ctx, frames)
	if errors.Is(err, errDetached) {
		// The session ends the stream once it has the keys before Ctrl-].
		defer time.AfterFunc(detachTimeout, func() { end(nil) }).Stop()
	} else {
		end(err)
	}
	tasks.Wait()

	switch cause := context.Cause(ctx); {
	case errors.Is(err, errDetached):
		c.screen.printf("Detached from %s.", session)
	case errors.Is(cause, io.EOF):
		c.keyboard.discard()
		c.screen.printf("Session %s has ended.", session)
	default:
		return cause
	}
	return nil
}

// mirror draws the session until its stream ends, and then undoes every mode
// that it set.
func (c *console) mirror(stream io.Reader, id string) error {
	decoder, filter, out := json.NewDecoder(stream), newFilter(), c.screen.out
	var frame owner.Frame
	if err := decoder.Decode(&frame); err != nil {
		return err
	}
	// Scroll the console's text out of view, since the session's programs need the
	// alternate screen. They may overwrite the reminder, so the title repeats it.
	const reminder = " Ctrl-] detaches "
	cols, rows := c.screen.size()
	fmt.Fprint(out, strings.Repeat("\n", rows), pushTitle, ansi.SetWindowTitle(visible.Line(id)+":"+reminder), string(filter.frame(frame)),
		ansi.SaveCursor, ansi.CursorPosition(max(1, cols-len(reminder)), 1), c.screen.paint(inverse, reminder), ansi.RestoreCursor)
	defer func() {
		_, rows := c.screen.size()
		fmt.Fprint(out, string(filter.reset()), ansi.SetWindowTitle("Holdfast"), popTitle, ansi.CursorPosition(1, rows), "\r\n")
	}()
	for {
		var frame owner.Frame
		if err := decoder.Decode(&frame); err != nil {
			return err
		}
		if _, err := out.Write(filter.frame(frame)); err != nil {
			return err
		}
	}
}

// forwardKeys queues what is typed, up to Ctrl-].
func (c *console) forwardKeys(ctx context.Context, frames chan<- owner.Frame) error {
	for {
		if err := c.keyboard.fill(ctx); err != nil {
			return err
		}
		keys, rest, detach := bytes.Cut(c.keyboard.pending, []byte{keyDetach})
		c.keyboard.pending = rest
		select {
		case frames <- owner.Frame{Data: keys, Last: detach}:
		default:
			return errors.New("Detached: the session is not reading, and the last of what was typed did not reach it.")
		}
		if detach {
			return errDetached
		}
	}
}

// send passes keys on, with the window's size whenever it has changed. Windows
// has no signal for that, so there it is noticed at the next key.
func (c *console) send(ctx context.Context, conn io.Writer, frames <-chan owner.Frame, size owner.Frame) {
	resized := make(chan os.Signal, 1)
	defer notifyResize(resized)()
	for encoder := json.NewEncoder(conn); ; {
		var frame owner.Frame
		select {
		case frame = <-frames:
		case <-resized:
		case <-ctx.Done():
			return
		}
		if cols, rows := c.screen.size(); cols != size.Cols || rows != size.Rows {
			size.Cols, size.Rows = cols, rows
			frame.Cols, frame.Rows = cols, rows
		}
		if encoder.Encode(frame) != nil {
			return
		}
	}
}
