// Package conptytest stands in for Windows's console, so that tests on any
// system can put a real shell behind it. Only tests import it.
//
// The console that is built into Windows 10 and 11 does not pass a program's
// output on. It applies it to a grid of cells, and sends the cells that have
// changed in frames. [Painter] does the same, following the behaviour of the
// inbox branch of microsoft/terminal, and [Wrap] puts one in front of a PTY.
//
// It models programs that write with escape sequences enabled, as WSL and
// PowerShell 7 do. It has no legacy console calls, and leaves typing unchanged.
package conptytest

import (
	"bytes"
	"io"
	"sync"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/pty"
)

const (
	frameTime = 16 * time.Millisecond
	// writeTime is the longest gap between two reads that may be of one write.
	writeTime = time.Second
	// pipeSize is how much output may wait to be read.
	pipeSize = 64 << 10
)

// Options describe a console.
type Options struct {
	Cols, Rows int
	// PassThrough selects the console of Windows Terminal 1.22 and later, which
	// forwards output unchanged.
	PassThrough bool
	// Scrolled starts the cursor on the bottom row, as after a screenful of output.
	Scrolled bool
	// Probes lets Probe see the PTY. Without it nothing is known, as on Windows.
	Probes bool
}

type console struct {
	pty.Terminal
	opts    Options
	replies chan []byte // to the program's queries; closed by pump

	mu        sync.Mutex
	changed   *sync.Cond
	painter   *Painter    // nil in pass-through mode
	timer     *time.Timer // non-nil while a frame is due
	writtenAt time.Time
	out       []byte
	reads     int
	taken     bool // the reader has not come back since it took output
	greeted   bool // the terminal has answered the console's first query
	ended     bool
	closed    bool
}

// Wrap returns t as it would look through a Windows console. It reads t to its end.
func Wrap(t pty.Terminal, opts Options) pty.Terminal {
	c := &console{Terminal: t, opts: opts, replies: make(chan []byte, 1024)}
	c.changed = sync.NewCond(&c.mu)
	if opts.PassThrough {
		c.out = []byte("\x1b[1t\x1b[c\x1b[?1004h\x1b[?9001h")
	} else {
		c.painter, c.greeted, c.out = NewPainter(opts.Cols, opts.Rows), true, []byte(inputModes)
		c.painter.Reply = func(reply []byte) {
			select {
			case c.replies <- reply:
			default: // the program asks and never reads
			}
		}
	}
	if opts.Scrolled {
		c.take(bytes.Repeat([]byte("\n"), opts.Rows), false)
	}
	go c.pump()
	go func() {
		for reply := range c.replies {
			_, _ = t.Write(reply) // it fails only once the program has gone
		}
	}()
	return c
}

func (c *console) pump() {
	defer close(c.replies)
	buf := make([]byte, 16<<10)
	for {
		n, err := c.Terminal.Read(buf)
		c.take(buf[:n], err != nil)
		if err != nil {
			return
		}
	}
}

func (c *console) take(p []byte, last bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.changed.Broadcast()
	for len(c.out) > pipeSize && !c.closed {
		c.changed.Wait()
	}
	sameWrite := time.Since(c.writtenAt) < writeTime
	c.ended, c.writtenAt = last, time.Now()
	if c.painter == nil {
		c.out = append(c.out, p...)
		return
	}
	// The console takes each write whole, but a PTY can deliver a full row and its
	// line end in two reads. A frame between those must not make the row wrap.
	if sameWrite && c.painter.scrolled == 0 && c.painter.wrapped == c.painter.screen.y && bytes.HasPrefix(p, []byte("\r")) {
		c.painter.wrapped = none
	}
	c.painter.Write(p)
	if last {
		c.painter.Paint()
	} else {
		c.scheduleLocked()
	}
	c.out = append(c.out, c.painter.Take()...)
}

func (c *console) scheduleLocked() {
	if c.timer == nil {
		c.timer = time.AfterFunc(frameTime, c.frame)
	}
}

func (c *console) frame() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = nil
	c.painter.Paint()
	c.out = append(c.out, c.painter.Take()...)
	c.changed.Broadcast()
}

// Read cuts the stream at ever different places, as a pipe may.
func (c *console) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.taken = false; len(c.out) == 0; c.changed.Wait() {
		if c.ended {
			return 0, io.EOF
		}
	}
	sizes := [...]int{4096, 1, 61, 7, 4096, 2, 19}
	c.reads++
	n := copy(p[:min(len(p), sizes[c.reads%len(sizes)])], c.out)
	c.out, c.taken = c.out[n:], true
	c.changed.Broadcast()
	return n, nil
}

// Write keeps the answer to the console's own query from the program.
func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	mine := !c.greeted && bytes.HasPrefix(p, []byte("\x1b[?")) && bytes.HasSuffix(p, []byte("c"))
	c.greeted = c.greeted || mine
	c.mu.Unlock()
	if mine {
		return len(p), nil
	}
	return c.Terminal.Write(p)
}

func (c *console) Resize(cols, rows int) error {
	c.mu.Lock()
	if c.painter != nil {
		c.painter.Resize(cols, rows)
		c.scheduleLocked()
	}
	c.mu.Unlock()
	return c.Terminal.Resize(cols, rows)
}

func (c *console) Close() error {
	c.mu.Lock()
	c.closed = true
	c.changed.Broadcast()
	c.mu.Unlock()
	return c.Terminal.Close()
}

func (c *console) Probe() pty.Probe {
	if !c.opts.Probes {
		return pty.Probe{}
	}
	probe := c.Terminal.Probe()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil || len(c.out) > 0 || c.taken {
		probe.Unread = pty.Yes
	}
	return probe
}
