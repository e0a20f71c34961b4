package sessions

import (
	"io"
	"slices"
	"time"

	"github.com/holdfast/holdfast/sessions/internal/keys"
)

const (
	maxQueued      = 2 * MaxCommand
	maxQueuedItems = 8 * maxKeys
	maxReplies     = 4 << 10
	writeSize      = 1 << 10
	// takeTime is how long typing is held for the shell to take a command or to
	// prompt again. Anything typed sooner would arrive while the terminal is still
	// in the line editor's raw mode.
	takeTime = 2 * time.Second
	// cancelTime is how long typing is held after Ctrl-C at the prompt. It is short
	// because bash may not act on that Ctrl-C until it gets the next key.
	cancelTime = 500 * time.Millisecond
	// startTime is how long typing is held for a shell's first prompt.
	startTime = 10 * time.Second
	// overtakeTime is how long Ctrl-C waits in the queue before it is sent ahead of stuck typing.
	overtakeTime = 100 * time.Millisecond
	// launchTime is how long after a command's start Ctrl-C is held. A shell
	// loses one that comes while it starts a program.
	launchTime = 250 * time.Millisecond
	// escapeTime is longer than editors wait to tell Escape from a sequence.
	escapeTime = 120 * time.Millisecond
)

// keystrokes is one item in the write queue.
type keystrokes struct {
	data        string // what is still to be written
	trigger     *command
	cancelsLine bool // the shell answers it with a new prompt
	forHook     bool // a nested hook is waiting for it
	apart       bool // it must not follow the previous item closely
}

func (k *keystrokes) interrupts() bool { return k.data == keys.Interrupt && !k.cancelsLine }

// writeQueue orders what is typed. Nobody but the writer goroutine waits for
// the terminal to take it.
type writeQueue struct {
	items     []*keystrokes
	size      int
	replies   string // answers to the program's terminal queries, which are written first
	writing   bool   // the writer goroutine exists
	heldUntil time.Time
	secrets   int // how many secrets are about to be queued
}

func (q *writeQueue) fits(size, items int) bool {
	return q.size+size <= maxQueued && len(q.items)+items <= maxQueuedItems
}

// drop removes the first n items, and returns their size.
func (q *writeQueue) drop(n int) (size int) {
	for _, k := range q.items[:n] {
		size += len(k.data)
	}
	q.items, q.size = slices.Delete(q.items, 0, n), q.size-size
	return size
}

func (q *writeQueue) clear() (size int) { return q.drop(len(q.items)) }

// dropInterrupts removes each Ctrl-C that came too late for its command.
func (q *writeQueue) dropInterrupts() {
	before := len(q.items)
	q.items = slices.DeleteFunc(q.items, (*keystrokes).interrupts)
	q.size -= before - len(q.items)
}

func (s *Session) enqueueLocked(k *keystrokes) {
	q := &s.queue
	if k.data == keys.Interrupt {
		if !q.fits(0, 1) {
			s.command.discarded += q.clear()
		}
		time.AfterFunc(overtakeTime, func() { s.overtake(k) })
	}
	q.items, q.size = append(q.items, k), q.size+len(k.data)
	s.wakeWriterLocked()
}

func (s *Session) replyLocked(reply string) {
	if reply != "" && len(s.queue.replies) < maxReplies && !s.skipsReplyLocked(reply) {
		s.queue.replies += reply
		s.prompt.touched, s.prompt.replied = true, true
		s.wakeWriterLocked()
	}
}

// releaseLocked ends a hold on the queue.
func (s *Session) releaseLocked() {
	s.queue.heldUntil = time.Time{}
	s.wakeWriterLocked()
}

func (s *Session) wakeWriterLocked() {
	if q := &s.queue; !q.writing && (q.replies != "" || len(q.items) > 0 && !s.heldLocked()) {
		q.writing = true
		go s.write()
	}
}

func (s *Session) heldLocked() bool {
	if held, decided := s.nestedHoldLocked(); decided {
		return held
	}
	if s.startingQuietlyLocked() {
		return time.Since(s.openedAt) < startTime
	}
	if q := &s.queue; len(q.items) > 0 && q.items[0].interrupts() && time.Since(s.command.startedAt) < launchTime {
		return true
	}
	if c := s.command; c.moved && c.pending() && !c.interrupted {
		return true // prompt hooks can be slow, and the prompt would run what is typed
	}
	return !s.queue.heldUntil.IsZero() && time.Now().Before(s.queue.heldUntil)
}

// write empties the queue.
func (s *Session) write() {
	for {
		data, pause := s.nextWrite()
		if data == "" {
			return
		}
		time.Sleep(pause)
		// Either fails only once the terminal has ended.
		if data == keys.Interrupt {
			_ = s.term.Interrupt()
		} else {
			_, _ = io.WriteString(s.term, data)
		}
	}
}

func (s *Session) nextWrite() (data string, pause time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := &s.queue
	if q.replies != "" {
		data, q.replies = q.replies, ""
		return data, 0
	}
	if len(q.items) == 0 || s.heldLocked() {
		q.writing = false
		s.noteTypedLocked()
		return "", 0
	}
	k, now := q.items[0], time.Now()
	if k.apart {
		k.apart, pause = false, escapeTime
	}
	if k.trigger != nil {
		k.trigger.triggeredAt, k.trigger.triggerFrom = now, s.log.End()
	}
	if s.shell != nil && k.data == s.shell.Cancel {
		s.log.Hide(s.log.End()) // hide the cancel word's echo, until the next prompt
	}
	if k.trigger != nil || k.cancelsLine {
		s.prompt.cancelled, q.heldUntil = k.cancelsLine, now.Add(takeTime)
		if k.data == keys.Interrupt {
			q.heldUntil = now.Add(cancelTime)
		}
		s.armLocked(quietTime)
	}
	s.watch.typedAt = now.Add(pause)
	n := min(len(k.data), writeSize)
	data, k.data, q.size = k.data[:n], k.data[n:], q.size-n
	if k.data == "" {
		q.drop(1)
	}
	return data, pause
}

// overtake delivers a Ctrl-C that is stuck behind typing which nothing reads.
func (s *Session) overtake(k *keystrokes) {
	s.mu.Lock()
	i := slices.Index(s.queue.items, k)
	// While a command is being started, a slow writer is only short of processor time.
	c := s.command
	starting := c.pending() && time.Since(c.at) < takeTime || time.Since(c.startedAt) < launchTime
	stuck := i >= 0 && s.queue.writing && !starting && (time.Since(s.watch.typedAt) > overtakeTime/2 || s.queue.size > bulk)
	if stuck {
		c.discarded += s.queue.drop(i+1) - len(keys.Interrupt)
	} else if i >= 0 {
		time.AfterFunc(overtakeTime, func() { s.overtake(k) })
		s.wakeWriterLocked()
	}
	s.mu.Unlock()
	if stuck {
		_ = s.term.Interrupt() // it fails only once the terminal has ended
	}
}
