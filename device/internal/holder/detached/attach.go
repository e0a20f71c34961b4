package detached

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/build"
)

const (
	// maxNotices is how far a client may fall behind. It then has to attach again.
	maxNotices = 4096
	// noticePause lets the events of quick commands travel together.
	noticePause = 10 * time.Millisecond
)

// attached is a client, as the holder knows it.
type attached struct {
	attachment
	// Under the server's lock.
	config holder.Config
	digest string // of config and Env

	mu      sync.Mutex
	notices []notice
	pushed  chan struct{}
}

var (
	errRetiring = protocol.Errorf(codeRetiring, "the holder is exiting.")
	stateNotice = notice{Event: holder.Event{Kind: holder.EventState}}
)

// push does not block, so it is safe under any lock.
func (a *attached) push(n notice) {
	a.mu.Lock()
	defer a.mu.Unlock()
	last := len(a.notices) - 1
	if last >= maxNotices || last >= 0 && reflect.DeepEqual(n, stateNotice) && reflect.DeepEqual(n, a.notices[last]) {
		return
	}
	a.notices = append(a.notices, n)
	select {
	case a.pushed <- struct{}{}:
	default:
	}
}

func (a *attached) take() (notices []notice) {
	a.mu.Lock()
	defer a.mu.Unlock()
	notices, a.notices = a.notices, nil
	return notices
}

// attach counts a client as attending, and sends it events, until it hangs up.
func (s *server) attach(ctx context.Context, args json.RawMessage, out io.Writer) error {
	hello, err := control.Decode[attachment](args)
	if err != nil {
		return err
	}
	client := &attached{attachment: hello, pushed: make(chan struct{}, 1)}
	answer, err := s.add(client)
	if err != nil {
		return err
	}
	defer s.remove(client)
	defer s.shells.Subscribe(func(event holder.Event) { client.push(notice{Event: event}) })()
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	_ = encoder.Encode(answer) // these types always encode
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-client.pushed:
		}
		notices := client.take()
		if len(notices) > maxNotices {
			return nil
		}
		for _, n := range notices {
			_ = encoder.Encode(n)
		}
		if _, err := lines.WriteTo(out); err != nil {
			return err
		}
		time.Sleep(noticePause)
	}
}

func (s *server) add(client *attached) (welcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retiring {
		return welcome{}, errRetiring
	}
	s.clients[client.Client] = client
	if client.Device {
		s.outdated = client.Build != build.String()
	}
	s.touchLocked()
	return welcome{Version: version, Modes: s.modes}, nil
}

func (s *server) remove(client *attached) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clients, client.Client)
	s.touchLocked()
}

// configure replaces a client's configuration.
func (s *server) configure(ctx context.Context, request configuration) (control.None, error) {
	s.mu.Lock()
	client := s.clients[request.Client]
	s.mu.Unlock()
	if client == nil {
		return control.None{}, errRetiring
	}
	encoded, err := json.Marshal(request.Config)
	if err != nil {
		return control.None{}, err
	}
	sum := sha256.Sum256(append(encoded, strings.Join(client.Env, "\x00")...))
	digest := string(sum[:])
	if err := s.apply(ctx, request.Config, client.Env, digest); err != nil {
		return control.None{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	client.config, client.digest = request.Config, digest
	s.modes = request.Config.Modes
	return control.None{}, nil
}

// actAs makes new shells get a client's configuration and environment, until
// done is called. Clients differ: an MCP client gives its server few variables,
// and a restarted device may have others than the one that started the holder.
func (s *server) actAs(ctx context.Context, client *attached) (done func(), err error) {
	for {
		s.mu.Lock()
		config, digest := client.config, client.digest
		s.mu.Unlock()
		s.opening.RLock()
		if s.applied == digest {
			return s.opening.RUnlock, nil
		}
		s.opening.RUnlock()
		if err := s.apply(ctx, config, client.Env, digest); err != nil {
			return nil, err
		}
	}
}

func (s *server) apply(ctx context.Context, config holder.Config, env []string, digest string) error {
	s.opening.Lock()
	defer s.opening.Unlock()
	if err := s.shells.Configure(ctx, config); err != nil {
		return err
	}
	s.applied = digest
	// Windows has entries with no name, such as =C:=C:\, which cannot be set and do not matter.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(env, entry) {
			_ = os.Unsetenv(name)
		}
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value)
	}
	return nil
}
