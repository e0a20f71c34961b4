// Package integrations lets callers use the other MCP servers that a device's
// configuration names, through two fixed actions.
//
// A server starts when it is first needed, and again after a failure, with a
// growing delay. A call is sent at most once. Whatever a server does, such as
// hanging, crashing or flooding, ends at its own connection, and the
// credentials it was given are removed from everything that it returns.
package integrations

import (
	"context"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol"
)

// Manager owns a device's integrations. It is safe for concurrent use, and
// costs nothing until one is asked for.
type Manager struct {
	configured func() map[string]config.Integration
	secrets    vault.Vault
	log        *slog.Logger
	limits     limits

	running sync.WaitGroup // every connection, until its processes are gone

	mu      sync.Mutex
	servers map[string]*server // nil once closed
}

// limits are the times that tests shorten.
type limits struct {
	// start allows for npx or uvx downloading the server. Callers do not wait that long.
	start time.Duration
	// answer is how long a server may take to list its tools before it counts as hung.
	answer time.Duration
	// firstDelay doubles with each failure in a row, up to lastDelay. A
	// connection that outlives lastDelay clears the count.
	firstDelay, lastDelay time.Duration
}

// New returns a manager that reads the current configuration through configured.
func New(configured func() map[string]config.Integration, secrets vault.Vault, log *slog.Logger) *Manager {
	return &Manager{
		configured: configured, secrets: secrets, log: log, servers: map[string]*server{},
		limits: limits{start: 2 * time.Minute, answer: 15 * time.Second, firstDelay: time.Second, lastDelay: time.Minute},
	}
}

// Handlers returns the handlers, keyed by catalogue entry.
func (m *Manager) Handlers() map[string]action.Handler {
	return map[string]action.Handler{
		protocol.IntegrationList: action.Typed(m.planList),
		protocol.IntegrationCall: action.Typed(m.planCall),
	}
}

// Reload stops the servers whose settings or credentials have changed or gone.
// The others keep running.
func (m *Manager) Reload() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name := range m.servers {
		_, _ = m.serverLocked(name) // the next caller is told of any fault
	}
}

// Close stops every server and waits for their processes to end.
func (m *Manager) Close() {
	m.mu.Lock()
	for _, s := range m.servers {
		s.retire("the device is stopping")
	}
	m.servers = nil
	m.mu.Unlock()
	m.running.Wait()
}

func (m *Manager) lookup(name string) (config.Integration, error) {
	all := m.configured()
	settings, ok := all[name]
	if !ok {
		return settings, protocol.Errorf(protocol.InvalidArgument, "there is no integration called %.60q. This device has: %s.",
			name, orNone(slices.Sorted(maps.Keys(all))))
	}
	return settings, nil
}

func (m *Manager) server(name string) (*server, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.serverLocked(name)
}

// serverLocked returns the server for a name's present settings.
func (m *Manager) serverLocked(name string) (*server, error) {
	if m.servers == nil {
		return nil, protocol.Errorf(protocol.IntegrationUnavailable, "the device is stopping.")
	}
	var resolved config.Integration
	settings, err := m.lookup(name)
	if err == nil {
		if resolved, err = settings.Resolve(m.secrets); err != nil {
			err = protocol.Errorf(protocol.IntegrationUnavailable, "%s lacks a credential: %v. The owner can add it on the machine.", name, err)
		}
	}
	var predecessor *connection
	if old := m.servers[name]; old != nil {
		if err == nil && reflect.DeepEqual(old.settings, resolved) {
			return old, nil
		}
		predecessor = old.retire("its configuration changed")
		delete(m.servers, name)
	}
	if err != nil {
		return nil, err
	}
	s := &server{manager: m, name: name, settings: resolved, redactor: newRedactor(settings, m.secrets), predecessor: predecessor}
	m.servers[name] = s
	return s, nil
}

func orNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// within runs f, but returns as soon as ctx ends. The MCP client ignores its
// context while it is writing to a server that has stopped reading.
func within[T any](ctx context.Context, f func() (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	answers := make(chan answer, 1)
	go func() {
		value, err := f()
		answers <- answer{value, err}
	}()
	select {
	case a := <-answers:
		return a.value, a.err
	case <-ctx.Done():
		var zero T
		return zero, ctx.Err()
	}
}
