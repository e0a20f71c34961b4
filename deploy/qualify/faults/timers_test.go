package faults

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/relay/relaytest"
)

func TestAnIdleLinkIsKeptAndADeadOneNoticedWithinThirtySeconds(t *testing.T) {
	t.Parallel()
	for idle := time.Millisecond; idle < 32*time.Second; idle += 2500 * time.Millisecond {
		inBubble(t, func(t *testing.T, b *bubble) {
			time.Sleep(5*time.Minute + idle)
			if !b.online() || b.dials.Load() != 1 {
				t.Fatalf("an idle link was dialled %d times", b.dials.Load())
			}
			b.down.Store(true)
			b.silent.Store(true)
			died := time.Now()
			if device, relay := (<-b.deviceLeft).Sub(died), (<-b.relayLeft).Sub(died); max(device, relay) > 30*time.Second {
				t.Errorf("the device noticed after %s, and the relay after %s", device, relay)
			}
		})
	}
}

// outage ends the link, runs meanwhile, and lets the device dial again.
func (b *bubble) outage(meanwhile func()) {
	b.down.Store(true)
	b.silent.Store(true)
	<-b.deviceLeft
	<-b.relayLeft
	meanwhile()
	b.silent.Store(false)
	b.down.Store(false)
}

func TestADeviceIsBackWithinFiveSecondsOfAnyOutage(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, b *bubble) {
		for length := 10 * time.Millisecond; length < 2*time.Hour; length += length / 2 {
			b.outage(func() { time.Sleep(length) })
			if time.Sleep(5 * time.Second); !b.online() {
				t.Fatalf("not back after an outage of %s", length)
			}
		}
	})
}

// start admits operations, and returns a function that ends each with a result of a size.
func (b *bubble) start(t *testing.T, count, size int) (ids []uuid.UUID, finish func()) {
	over, cancel := context.WithCancel(t.Context())
	cancel()
	var reporters []func(protocol.Outcome)
	for range count {
		receipt, err := b.broker.Submit(over, relaytest.Submission{
			ID: uuid.New(), To: relaytest.Address{Epoch: b.broker.Devices()[0].Epoch}, Entry: &protocol.Entry{Name: "test_act", Kind: protocol.Effect},
		})
		rig.Must(t, err)
		ids, reporters = append(ids, receipt.ID), append(reporters, <-b.reporters)
	}
	result := &protocol.Result{Content: []protocol.Content{{Text: strings.Repeat("x", size)}}}
	return ids, func() {
		for _, report := range reporters {
			report(protocol.Outcome{Status: protocol.StatusDone, Result: result})
		}
	}
}

func (b *bubble) wantDone(t *testing.T, ids []uuid.UUID, within time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), within)
	defer cancel()
	for _, id := range ids {
		if receipt, err := b.broker.Receipt(ctx, id); err != nil || receipt.Status != protocol.StatusDone {
			t.Fatalf("the operation is %s (%v), after %d connections", receipt.Status, err, b.dials.Load())
		}
	}
}

// Each of the relay's questions once queued another copy of the result, until
// the queue overflowed and cut the link, which then began again.
func TestALargeResultCrossesASlowLink(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, b *bubble) {
		const size = 4 << 20
		ids, finish := b.start(t, 1, size)
		b.network.Set(50<<10, 0)
		finish()
		b.wantDone(t, ids, 2*time.Minute)
		if time.Sleep(10 * time.Minute); b.network.Up.Carried() > size+size/10 {
			t.Errorf("%d bytes were sent for a result of %d", b.network.Up.Carried(), size)
		}
	})
}

// They were once queued all together, which cut every new link at once.
func TestMoreResultsThanALinkCanQueueArriveAfterAnOutage(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, b *bubble) {
		ids, finish := b.start(t, 9, 7<<20)
		b.network.Set(100<<20, 0)
		b.outage(finish)
		b.wantDone(t, ids, 10*time.Second)
		if dials := b.dials.Load(); dials != 2 {
			t.Errorf("it took %d connections", dials)
		}
	})
}
