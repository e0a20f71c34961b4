package executor_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor"
	"github.com/holdfast/holdfast/protocol"
)

// bench runs whatever plan a test hands it.
type bench struct {
	*executor.Executor
	next    action.Handler
	offered []protocol.Capability
}

func newBench() *bench {
	b := &bench{offered: []protocol.Capability{"test"}}
	b.Executor = executor.New(executor.Config{
		Catalogue:    protocol.Catalogue{Entries: []protocol.Entry{{Name: "act", Kind: protocol.Effect, Capability: "test"}}},
		Handlers:     map[string]action.Handler{"act": func(call action.Call) (action.Plan, error) { return b.next(call) }},
		Capabilities: func() []protocol.Capability { return b.offered },
		Events:       new(control.Feed),
		Log:          slog.New(slog.DiscardHandler),
	})
	return b
}

func (b *bench) submit(ctx context.Context, plan action.Plan) <-chan protocol.Outcome {
	b.next = func(action.Call) (action.Plan, error) { return plan, nil }
	outcome := make(chan protocol.Outcome, 1)
	b.Submit(ctx, protocol.Operation{Action: "act"}, func(o protocol.Outcome) { outcome <- o })
	return outcome
}

func starting(start func() (action.Wait, error)) action.Plan {
	return action.Plan{Lane: "a", Start: func(context.Context) (action.Wait, error) { return start() }}
}

func TestALaneOrdersStartsButNotWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench()
		slowStart, slowWait := make(chan struct{}), make(chan struct{})
		var order []int
		for i := range 5 {
			b.submit(t.Context(), starting(func() (action.Wait, error) {
				if i == 0 {
					<-slowStart
				}
				order = append(order, i)
				return func(context.Context) (*protocol.Result, error) { <-slowWait; return nil, nil }, nil
			}))
		}
		elsewhere := starting(func() (action.Wait, error) { return action.Finished(nil, nil), nil })
		elsewhere.Lane = "b"
		<-b.submit(t.Context(), elsewhere)

		cancelled, cancel := context.WithCancel(t.Context())
		dropped := b.submit(cancelled, starting(func() (action.Wait, error) { t.Error("a cancelled operation started"); return nil, nil }))
		cancel()
		close(slowStart)
		if got := <-dropped; got.Status != protocol.StatusFailed || !slices.Equal(order, []int{0, 1, 2, 3, 4}) {
			t.Errorf("started %v, then %+v", order, got)
		}
		close(slowWait)
		b.Wait()
	})
}

func TestStatusSaysWhetherTheEffectBegan(t *testing.T) {
	huge := &protocol.Result{Content: []protocol.Content{{Text: strings.Repeat("x", protocol.MaxResultBytes+1)}}}
	b := newBench()
	for name, c := range map[string]struct {
		start  func() (action.Wait, error)
		status protocol.Status
		code   protocol.Code
	}{
		"refused":   {func() (action.Wait, error) { return nil, protocol.Errorf(protocol.SessionBusy, "") }, protocol.StatusFailed, protocol.SessionBusy},
		"cut short": {func() (action.Wait, error) { return action.Finished(nil, errors.New("cut")), nil }, protocol.StatusDone, protocol.Internal},
		"panicked":  {func() (action.Wait, error) { panic("fault") }, protocol.StatusDone, protocol.Internal},
		"too large": {func() (action.Wait, error) { return action.Finished(huge, nil), nil }, protocol.StatusDone, protocol.Capacity},
	} {
		if got := <-b.submit(t.Context(), starting(c.start)); got.Status != c.status || got.Error.Code != c.code || got.Result != nil {
			t.Errorf("%s: got %s, %v", name, got.Status, got.Error)
		}
	}
	b.offered = nil
	if got := <-b.submit(t.Context(), action.Plan{}); got.Status != protocol.StatusFailed || got.Error.Code != protocol.Forbidden {
		t.Errorf("a capability that was switched off: got %+v", got)
	}
}

func TestOnlyUrgentOperationsPassAFullExecutor(t *testing.T) {
	b, release := newBench(), make(chan struct{})
	held := action.Query("", func(context.Context) (*protocol.Result, error) { <-release; return nil, nil })
	for range 1024 {
		b.submit(t.Context(), held)
	}
	quick := action.Query("", action.Finished(nil, nil))
	if got := <-b.submit(t.Context(), quick); got.Error == nil || got.Error.Code != protocol.Capacity {
		t.Errorf("got %+v, want CAPACITY", got)
	}
	quick.Urgent = true
	if got := <-b.submit(t.Context(), quick); got.Error != nil {
		t.Errorf("an urgent operation got %v", got.Error)
	}
	close(release)
	b.Wait()
}
