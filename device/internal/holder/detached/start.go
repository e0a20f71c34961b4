package detached

import (
	"context"
	"encoding/json"
	"time"

	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/localrpc"
)

// startedDelay is how long the news of a start waits for the reply, so that a
// quick command costs one message. The next call to that session waits as long.
const startedDelay = 5 * time.Millisecond

var errTooLate = protocol.Errorf(protocol.NotExecuted, "the call was cancelled or out of time before it reached its shell, so nothing was done.")

// mayOpen reports whether a request could start a shell.
func mayOpen(request holder.Request) bool {
	return request.Action == protocol.TerminalRun || request.Action == protocol.TerminalOpen
}

func (s *server) start(ctx context.Context, call localrpc.Request) ([]byte, error) {
	var request start
	if err := protocol.UnmarshalStrictly(call.Args, &request); err != nil {
		return nil, protocol.Errorf(protocol.InvalidArgument, "the shells are held by an earlier release of Holdfast, which cannot do this (%v). "+
			"It exits a minute after its last shell has been closed.", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client := s.beginStart(request.ID, cancel)
	if client == nil {
		return nil, errRetiring
	}
	defer s.endStart(request.ID)
	started, wait, err := s.startAs(ctx, client, request)
	if err != nil {
		return nil, err
	}
	answer := progress{Started: &started}
	if started.Refusal != nil {
		return protocol.Marshal(answer)
	}

	sent := make(chan struct{})
	early := time.AfterFunc(startedDelay, func() {
		defer close(sent)
		_ = json.NewEncoder(call.Out).Encode(progress{Started: &started}) // if the client has gone, ctx ends
	})
	reply, err := wait(ctx)
	if !early.Stop() {
		<-sent
		answer.Started = nil
	}
	answer.Reply, answer.Error = &reply, protocol.AsError(err)
	return protocol.Marshal(answer)
}

func (s *server) startAs(ctx context.Context, client *attached, request start) (holder.Started, holder.Wait, error) {
	if mayOpen(request.Request) {
		done, err := s.actAs(ctx, client)
		if err != nil {
			return holder.Started{}, nil, err
		}
		defer done()
	}
	if ctx.Err() != nil || time.Now().After(request.Expires) {
		return holder.Started{}, nil, errTooLate
	}
	return s.shells.Start(ctx, request.Request)
}

// beginStart returns nil if the holder is retiring, or the client is not attached.
func (s *server) beginStart(id startID, cancel context.CancelFunc) *attached {
	s.mu.Lock()
	defer s.mu.Unlock()
	client := s.clients[id.Client]
	if s.retiring || client == nil {
		return nil
	}
	s.starts[id], s.activeAt = cancel, time.Now()
	return client
}

func (s *server) endStart(id startID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.starts, id)
}

func (s *server) cancel(_ context.Context, id startID) (found bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cancel, found := s.starts[id]
	if found {
		cancel()
	}
	return found, nil
}
