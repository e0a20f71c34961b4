package stdio

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/tools"
)

// The bounds on final receipts. The oldest go first.
const (
	keptReceipts = 128
	keptBytes    = 16 << 20
)

// receipt tracks one effect. It is kept only if the effect waits for approval.
type receipt struct {
	payload [sha256.Size]byte
	final   chan struct{}

	mu sync.Mutex
	protocol.Receipt
	endedAt time.Time
	// collected means that the caller has had the final outcome.
	collected bool
}

func newReceipt() *receipt {
	return &receipt{
		final:   make(chan struct{}),
		Receipt: protocol.Receipt{ID: uuid.New(), AdmittedAt: time.Now(), Outcome: protocol.Outcome{Status: protocol.StatusPending}},
	}
}

func (r *receipt) advance(outcome protocol.Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Outcome = outcome; outcome.Status.Final() {
		r.endedAt = time.Now()
		close(r.final)
	}
}

func (r *receipt) peek() protocol.Receipt {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Receipt
}

// collect waits until the receipt is final or ctx ends.
func (r *receipt) collect(ctx context.Context, wait time.Duration) protocol.Receipt {
	select {
	case <-r.final:
	case <-time.After(wait):
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.collected = r.collected || r.Status.Final() && ctx.Err() == nil
	return r.Receipt
}

// answersRetry reports whether an identical call should get this receipt instead
// of starting a new effect. Local calls have no operation id, so an identical call
// counts as a retry until the caller has been told the owner's decision.
func (r *receipt) answersRetry() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	decided := r.Status == protocol.StatusDone || r.Error != nil && r.Error.Code == protocol.ApprovalDenied
	return !r.Status.Final() || decided && !r.collected && time.Since(r.endedAt) < owner.RequestLifetime
}

// effect runs an effect, or answers with a receipt if it is held for the owner.
func (s *Server) effect(ctx context.Context, operation protocol.Operation, payload []byte) tools.Reply {
	r := newReceipt()
	r.payload, operation.ID = sha256.Sum256(payload), r.ID

	s.admitting.Lock()
	if at := slices.IndexFunc(s.held, func(old *receipt) bool { return old.payload == r.payload && old.answersRetry() }); at >= 0 {
		original := s.held[at]
		s.admitting.Unlock()
		wait := protocol.DeviceTimeout
		if original.peek().Status == protocol.StatusAwaitingApproval {
			wait = 0
		}
		replay := original.collect(ctx, wait)
		replay.Replayed = true
		return tools.ReceiptReply(replay)
	}
	life, cancel := context.WithCancel(s.life)
	held := make(chan protocol.Receipt, 1)
	s.executor.Submit(life, operation, func(outcome protocol.Outcome) {
		r.advance(outcome)
		if outcome.Status == protocol.StatusAwaitingApproval {
			held <- r.peek()
		} else if outcome.Status.Final() {
			cancel()
		}
	})
	if len(held) > 0 {
		s.keepLocked(r)
		s.admitting.Unlock()
		return tools.ReceiptReply(<-held)
	}
	s.admitting.Unlock()

	// This effect needed no approval, so cancelling the call cancels it.
	defer context.AfterFunc(ctx, cancel)()
	<-r.final
	return tools.OutcomeReply(r.peek().Outcome)
}

func (s *Server) keepLocked(r *receipt) {
	count, bytes := 0, 0
	for at, old := range slices.Backward(s.held) {
		if known := old.peek(); known.Status.Final() {
			if count, bytes = count+1, bytes+known.Result.Size(); count > keptReceipts || bytes > keptBytes {
				s.held = slices.Delete(s.held, at, at+1)
			}
		}
	}
	s.held = append(s.held, r)
}

// result answers terminal_result.
func (s *Server) result(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	args, err := protocol.ParseArguments(request.Params.Arguments)
	if err != nil {
		return tools.ErrorReply(err).MCP(), nil
	}
	id, wait, err := tools.ParseResultArguments(args)
	if err != nil {
		return tools.ErrorReply(err).MCP(), nil
	}
	if r := s.find(id); r != nil {
		return tools.ReceiptReply(r.collect(ctx, wait)).MCP(), nil
	}
	return tools.ErrorReply(protocol.Errorf(protocol.UnknownOperation, "this process has no record of operation %s. It keeps only recent ones that "+
		"waited for approval, and a restart cancels those that still wait. terminal_list shows what each session last ran.", id)).MCP(), nil
}

func (s *Server) find(id uuid.UUID) *receipt {
	s.admitting.Lock()
	defer s.admitting.Unlock()
	if at := slices.IndexFunc(s.held, func(r *receipt) bool { return r.ID == id }); at >= 0 {
		return s.held[at]
	}
	return nil
}
