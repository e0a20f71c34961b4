package watchdog

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
	"github.com/holdfast/holdfast/device/desktop/internal/keyboard"
)

var (
	errDied   = errors.New("the watchdog died")
	errSilent = errors.New("the watchdog missed its heartbeats")
)

// Process is a started watchdog.
type Process struct {
	In  io.WriteCloser
	Out io.Reader
	// Kill ends it and breaks both pipes.
	Kill func()
}

// Conn is the server's end of the pipe to a watchdog. Its states are:
//
//	asking ──Allow──▶ allowed ⇄ paused; any of them ──▶ ended
type Conn struct {
	process Process
	ctx     context.Context
	end     context.CancelCauseFunc
	gone    chan struct{} // closed by listen

	writing sync.Mutex

	mu        sync.Mutex
	permitted chan struct{} // closed while input is allowed
	panel     display.Handle
	heard     time.Time
}

// Attach has a watchdog ask the user about a window, and keeps both heartbeats.
func Attach(process Process, label string, target display.Handle) *Conn {
	l := &Conn{process: process, gone: make(chan struct{}), permitted: make(chan struct{})}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	go l.listen()
	go func() {
		l.send(message{Kind: ask, Text: label, Window: target})
		for display.Sleep(l.ctx, Beat) == nil {
			l.send(message{Kind: beat})
		}
	}()
	return l
}

func (l *Conn) listen() {
	defer close(l.gone)
	messages := receive(l.process.Out, l.ctx.Done())
	silence := time.NewTimer(startTime)
	defer silence.Stop()
	for l.ctx.Err() == nil {
		select {
		case m, open := <-messages:
			if !open {
				l.end(errDied)
			}
			silence.Reset(Silence)
			l.note(m)
		case <-silence.C:
			l.end(errSilent)
		case <-l.ctx.Done():
		}
	}
	l.process.Kill()
}

func (l *Conn) note(m message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heard = time.Now()
	switch m.Kind {
	case beat:
		l.panel = m.Window
	case allowed:
		if !closed(l.permitted) {
			close(l.permitted)
		}
	case ended:
		l.end(errors.New(m.Text))
	}
}

// send leaves a broken pipe for listen to find, after any last message that
// gives the reason.
func (l *Conn) send(m message) bool {
	l.writing.Lock()
	defer l.writing.Unlock()
	return json.NewEncoder(l.process.In).Encode(m) == nil
}

// Context ends with the session. Its cause says why.
func (l *Conn) Context() context.Context { return l.ctx }

// Gone is closed once the watchdog has exited, which frees the hotkey.
func (l *Conn) Gone() <-chan struct{} { return l.gone }

// End ends the session, unless it is over already.
func (l *Conn) End(cause error) { l.end(cause) }

// Err says why the session ended, or is nil. It looks at the clock itself, so
// a server that wakes from a freeze cannot act before its timers have fired.
func (l *Conn) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.heard.IsZero() && time.Since(l.heard) > Silence {
		l.end(errSilent)
	}
	return context.Cause(l.ctx)
}

// Permitted is closed once the user has pressed Allow or, after Pause, Resume.
func (l *Conn) Permitted() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.permitted
}

// Allowed reports whether Permitted is closed.
func (l *Conn) Allowed() bool { return closed(l.Permitted()) }

// Pause withdraws permission until the user gives it again.
func (l *Conn) Pause() {
	l.mu.Lock()
	if closed(l.permitted) {
		l.permitted = make(chan struct{})
	}
	l.mu.Unlock()
	l.send(message{Kind: pause})
}

// Hold tells the watchdog what is about to be held down, or with nil that
// nothing is. After an error, nothing may be pressed.
func (l *Conn) Hold(chord keyboard.Chord) error {
	if !l.send(message{Kind: hold, Keys: chord}) {
		<-l.ctx.Done()
	}
	return l.Err()
}

// Panel returns the window with the Stop button.
func (l *Conn) Panel() display.Handle {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.panel
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
