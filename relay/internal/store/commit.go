package store

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gofrs/flock"
	"go.etcd.io/bbolt"
)

// ErrClosed refuses work after Close.
var ErrClosed = errors.New("the relay is shutting down")

// mostListedPages is the longest list of free pages that a commit writes to the
// file. bbolt rewrites the whole list at each commit, so a long one, as after an
// epoch's ids are dropped, would slow every admission. Without the list, bbolt
// finds the free pages by walking the file. A short list is worth writing: it lets
// Verify notice lost pages, and avoids that walk after each failed commit on a
// full disk.
const mostListedPages = 1000

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db   *bbolt.DB
	lock *flock.Flock

	mu      sync.Mutex
	ready   sync.Cond // signalled when queue or closed changes
	queue   []pendingWrite
	closed  bool
	stopped chan struct{} // closed by the committer
}

type pendingWrite struct {
	write func(*bbolt.Tx) error
	after func(error)
}

func start(db *bbolt.DB, lock *flock.Flock) *Store {
	s := &Store{db: db, lock: lock, stopped: make(chan struct{})}
	s.ready.L = &s.mu
	go s.commitLoop()
	return s
}

// View reads a consistent snapshot.
func (s *Store) View(read func(*bbolt.Tx) error) error { return s.db.View(read) }

// Update is Queue that waits for the commit.
func (s *Store) Update(write func(*bbolt.Tx) error) error {
	done := make(chan error, 1)
	s.Queue(write, func(err error) { done <- err })
	return <-done
}

// Queue runs write in a transaction, then calls after with nil once that is on
// disk, or with the reason that it is not.
//
// Whatever is queued during one commit shares the next, so there is no timer
// and a lone writer never waits. write may run more than once, and must only
// set variables that a second run sets again. The after functions run one at a
// time in commit order, before any later transaction; they must not block.
func (s *Store) Queue(write func(*bbolt.Tx) error, after func(error)) {
	s.mu.Lock()
	closed := s.closed
	if !closed {
		s.queue = append(s.queue, pendingWrite{write, after})
		s.ready.Signal()
	}
	s.mu.Unlock()
	if closed {
		after(ErrClosed)
	}
}

// Close commits what is queued and releases the file.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	s.ready.Signal()
	s.mu.Unlock()
	<-s.stopped
	return errors.Join(s.db.Close(), s.lock.Close())
}

func (s *Store) commitLoop() {
	defer close(s.stopped)
	for {
		s.mu.Lock()
		for len(s.queue) == 0 && !s.closed {
			s.ready.Wait()
		}
		batch := s.queue
		s.queue = nil
		s.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		s.run(batch)
	}
}

// run commits a batch. If that fails each write is tried alone, so that one
// write's error fails no other, and those that only read still work on a full disk.
func (s *Store) run(batch []pendingWrite) {
	err := s.commit(batch)
	for i, pending := range batch {
		if err != nil && len(batch) > 1 {
			s.run(batch[i : i+1])
		} else {
			pending.after(err)
		}
	}
}

func (s *Store) commit(batch []pendingWrite) (err error) {
	tx, err := s.db.Begin(true)
	if err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("transaction panicked: %v", cause)
		}
		_ = tx.Rollback() // does nothing after a commit
	}()
	for _, pending := range batch {
		if err := pending.write(tx); err != nil {
			return err
		}
	}
	// A transaction with no nodes has changed nothing: bbolt makes a node only for
	// a page that it is about to change.
	if stats := tx.Stats(); stats.GetNodeCount() == 0 {
		return nil
	}
	s.db.NoFreelistSync = s.db.Stats().FreePageN > mostListedPages
	return tx.Commit()
}
