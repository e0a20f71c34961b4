package integrations

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
)

const (
	// maxCalls bounds the calls that one slow server can keep open.
	maxCalls = 16
	// maxListed bounds a list whose pages never end.
	maxListed = 2000
	// shortDelay is the longest back-off that a caller waits out instead of being refused.
	shortDelay = 2 * time.Second
)

// server is one integration under one version of its settings.
type server struct {
	manager  *Manager
	name     string
	settings config.Integration // holds credentials
	redactor redactor

	listed atomic.Pointer[listedTools]
	// ignoresPings is set once a ping has failed, for whatever reason.
	ignoresPings atomic.Bool

	mu          sync.Mutex
	current     *connection
	predecessor *connection // must be gone before the next starts, to free its files and ports
	retired     bool
	failures    int
	notBefore   time.Time
	calls       int
}

// reach returns a connection that has just answered, and the tools it listed. A
// listing is safe to repeat, so it is used to find a dead or hung server before
// the caller's own request is sent.
func (s *server) reach(ctx context.Context) (*connection, []*mcp.Tool, error) {
	for first := true; ; first = false {
		c, fresh, err := s.connection()
		if err != nil {
			return nil, nil, err
		}
		select {
		case <-c.ready:
		case <-ctx.Done():
			return nil, nil, s.unavailable("is still starting. Try again shortly")
		}
		if c.ctx.Err() != nil {
			return nil, nil, s.unavailable("failed: " + c.explain())
		}
		tools, err := s.probe(ctx, c)
		switch {
		case err == nil:
			s.rememberTools(c, tools)
			return c, tools, nil
		case ctx.Err() != nil, errors.Is(err, context.DeadlineExceeded) && s.busy():
			return nil, nil, s.unavailable("did not answer in time, and may be busy with another call. Try again shortly")
		case errors.Is(err, context.DeadlineExceeded):
			err = errors.New("it stopped answering")
		}
		c.fail(err)
		if reason := c.explain(); fresh || !first {
			return nil, nil, s.unavailable("failed: " + reason)
		}
	}
}

func (s *server) probe(ctx context.Context, c *connection) ([]*mcp.Tool, error) {
	ctx, cancel := context.WithTimeout(ctx, s.manager.limits.answer)
	defer cancel()
	if offers := c.offers(); offers.Tools == nil && offers.Resources != nil {
		_, err := within(ctx, func() (*mcp.ListResourcesResult, error) { return c.session.ListResources(ctx, nil) })
		return nil, err
	}
	return collect(ctx, c.session.Tools(ctx, nil))
}

func collect[T any](ctx context.Context, pages iter.Seq2[*T, error]) ([]*T, error) {
	return within(ctx, func() (items []*T, _ error) {
		for item, err := range pages {
			if err != nil {
				return nil, err
			}
			if len(items) == maxListed {
				return nil, fmt.Errorf("it lists more than %d items", maxListed)
			}
			if item != nil {
				items = append(items, item)
			}
		}
		return items, nil
	})
}

// connection returns the live connection, or begins one.
func (s *server) connection() (c *connection, fresh bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retired {
		return nil, false, s.unavailable("was stopped by a change of configuration. Try again")
	}
	if s.current != nil && s.current.ctx.Err() == nil {
		return s.current, false, nil
	}
	s.noteEndLocked()
	delay := time.Until(s.notBefore)
	if delay > shortDelay {
		return nil, false, s.unavailable(fmt.Sprintf("keeps failing, and can start again in %s. Last time: %s",
			delay.Round(time.Second), s.predecessor.reason()))
	}
	c, predecessor := newConnection(), s.predecessor
	s.current = c
	s.manager.running.Go(func() {
		c.run(s.settings, s.manager.limits.start, predecessor, delay)
		s.logEnd(c)
	})
	return c, true, nil
}

// logEnd leaves out stderr, where a server may have repeated a call's arguments.
func (s *server) logEnd(c *connection) {
	level := slog.LevelWarn
	s.mu.Lock()
	if s.retired {
		level = slog.LevelInfo
	}
	s.mu.Unlock()
	s.manager.log.Log(c.ctx, level, "integration stopped", "name", s.name, "reason", s.describe(context.Cause(c.ctx).Error()))
}

// noteEndLocked sets the back-off from the connection that has just ended.
func (s *server) noteEndLocked() {
	if s.current == nil {
		return
	}
	limits := s.manager.limits
	began, ended := s.current.span()
	if ended.Sub(began) > limits.lastDelay {
		s.failures = 0
	}
	s.notBefore = ended.Add(min(limits.firstDelay<<min(s.failures, 16), limits.lastDelay))
	s.failures++
	s.current, s.predecessor = nil, s.current
}

// retire stops the server for good, and returns its last connection, if any.
func (s *server) retire(reason string) *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
	if s.current == nil {
		return s.predecessor
	}
	s.current.fail(errors.New(reason))
	return s.current
}

func (s *server) state() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.current == nil && s.failures == 0:
		return "stopped"
	case s.current == nil || s.current.ctx.Err() != nil:
		return "failed"
	}
	select {
	case <-s.current.ready:
		return "running"
	default:
		return "starting"
	}
}

// admit takes one of the maxCalls places. Calling leave frees it.
func (s *server) admit() (leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls == maxCalls {
		return nil, protocol.Errorf(protocol.Capacity, "%s already has %d calls open. Wait for one to finish.", s.name, maxCalls)
	}
	s.calls++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls--
	}, nil
}

func (s *server) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls > 0
}

func (s *server) unavailable(what string) error {
	return protocol.Errorf(protocol.IntegrationUnavailable, "%s %s. No call was sent to it.", s.name, s.describe(what))
}

// describe makes a failure's text fit to show. Some services put their key in the URL.
func (s *server) describe(text string) string {
	const longest = 3000
	if s.settings.URL != "" {
		text = strings.ReplaceAll(text, s.settings.URL, "its URL")
	}
	text = clip.Head(s.redactor.text(text), longest)
	return text
}
