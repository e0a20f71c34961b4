package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/relaytest"
)

// These tests run on the bubble's clock, so their times are those of the
// simulated line alone, whatever the machine's load.
const (
	megabit   = 125_000 // bytes a second
	roundTrip = 150 * time.Millisecond
)

// The bubble's device answers this action at once, with an image of "size" bytes.
const sizedAction = "test_sized"

func answerSized(operation protocol.Operation) protocol.Outcome {
	var args struct{ Size int }
	_ = json.Unmarshal(operation.Args, &args) // the tests make them
	return protocol.Outcome{Status: protocol.StatusDone, Result: &protocol.Result{Content: []protocol.Content{{MIMEType: "image/png", Image: make([]byte, args.Size)}}}}
}

func streamSized(_ context.Context, args json.RawMessage, out io.Writer) error {
	size, err := strconv.Atoi(string(args))
	if err == nil {
		_, err = out.Write(make([]byte, size))
	}
	return err
}

func (b *bubble) download(ctx context.Context, size int) error {
	stream, err := b.broker.Stream(ctx, "laptop", link.Message{Name: sizedAction, Data: []byte(strconv.Itoa(size))})
	if err != nil {
		return err
	}
	defer stream.Close()
	got, err := io.Copy(io.Discard, stream)
	if err == nil && got != int64(size) {
		err = fmt.Errorf("it gave %d bytes", got)
	}
	return err
}

func sized(request, result int) protocol.Arguments {
	return protocol.Arguments{"size": []byte(strconv.Itoa(result)), "padding": []byte(`"` + strings.Repeat("x", request) + `"`)}
}

// effect runs an operation in a session, with a request and a result of given sizes.
func (b *bubble) effect(ctx context.Context, session string, request, result int) error {
	receipt, err := b.broker.Submit(ctx, relaytest.Submission{
		ID: uuid.New(), To: relaytest.Address{Epoch: b.broker.Devices()[0].Epoch, Session: session, Capability: protocol.Terminals},
		Entry: &protocol.Entry{Name: sizedAction, Kind: protocol.Effect}, Args: sized(request, result),
	})
	if err == nil && (receipt.Status != protocol.StatusDone || receipt.Result.Size() != result) {
		err = fmt.Errorf("it is %s, with %d bytes", receipt.Status, receipt.Result.Size())
	}
	return err
}

func (b *bubble) query(ctx context.Context, result int) error {
	outcome, err := b.broker.Query(ctx, relaytest.Address{}, protocol.Operation{Action: sizedAction, Args: sized(0, result).JSON()})
	switch {
	case outcome.Error != nil:
		return outcome.Error
	case err == nil && outcome.Result.Size() != result:
		return fmt.Errorf("it gave %d bytes", outcome.Result.Size())
	}
	return err
}

func took(t *testing.T, do func() error) time.Duration {
	began := time.Now()
	if err := do(); err != nil {
		t.Error(err)
	}
	return time.Since(began)
}

func TestSmallCallsOvertakeALargeOneWhichStillFillsTheLink(t *testing.T) {
	t.Parallel()
	const size = 3 << 20
	for _, c := range []struct {
		name  string
		rate  int
		bytes int // on the wire, where an image is in base64
		large func(*bubble) error
	}{
		{"result", megabit, size * 4 / 3, func(b *bubble) error { return b.effect(context.Background(), "big", 0, size) }},
		{"reply", megabit, size * 4 / 3, func(b *bubble) error { return b.query(context.Background(), size) }},
		{"request", megabit, size, func(b *bubble) error { return b.effect(context.Background(), "big", size, 0) }},
		{"download", megabit, size, func(b *bubble) error { return b.download(context.Background(), size) }},
		{"fast download", 50 * megabit, size, func(b *bubble) error { return b.download(context.Background(), size) }},
		{"fast line", 50 * megabit, size * 4 / 3, func(b *bubble) error { return b.query(context.Background(), size) }},
	} {
		inBubble(t, func(t *testing.T, b *bubble) {
			b.network.Set(c.rate, roundTrip)
			ended := make(chan time.Duration, 1)
			go func() { ended <- took(t, func() error { return c.large(b) }) }()
			var slowest time.Duration
			for time.Sleep(roundTrip); len(ended) == 0; time.Sleep(370 * time.Millisecond) {
				slowest = max(slowest, took(t, func() error { return b.effect(t.Context(), "small", 20, 200) }))
			}
			large, floor := <-ended, time.Duration(c.bytes)*time.Second/time.Duration(c.rate)
			t.Logf("%s: small calls took up to %s, and the large one %s against %s", c.name, slowest, large, floor)
			if slowest > 700*time.Millisecond || large > floor+floor/20+8*roundTrip || b.dials.Load() != 1+int64(strings.Count(c.name, "download")) {
				t.Errorf("%s: too slow, or the link was cut (%d dials)", c.name, b.dials.Load())
			}
		})
	}
}

func TestAMediumResultOvertakesALargeOne(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, b *bubble) {
		b.network.Set(megabit, roundTrip)
		var large sync.WaitGroup
		defer large.Wait()
		large.Go(func() { took(t, func() error { return b.query(t.Context(), 1<<20) }) })
		time.Sleep(time.Second)
		if medium := took(t, func() error { return b.query(t.Context(), 40<<10) }); medium > time.Second {
			t.Errorf("it took %s", medium)
		}
	})
}

func TestAnOperationNeverOvertakesOneForTheSameSession(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		large, small string
		overtakes    bool
	}{
		{"build", "other", true}, {"build", "", true}, {"unnamed-id", "another-id", true},
		{"build", "build", false}, {"build", "build-id", false}, {"build-id", "build", false},
		{"", "", false}, {"", "bash", false}, {"unnamed-id", "", false}, {"bash", "unnamed-id", false},
	} {
		inBubble(t, func(t *testing.T, b *bubble) {
			b.network.Set(megabit/10, roundTrip) // so that the relay's questions come meanwhile
			var calls sync.WaitGroup
			calls.Go(func() { took(t, func() error { return b.effect(t.Context(), c.large, 100<<10, 0) }) })
			synctest.Wait()
			took(t, func() error { return b.effect(t.Context(), c.small, 0, 0) })
			calls.Wait()
			first, second := <-b.requestSizes, <-b.requestSizes
			if overtook := first < second; overtook != c.overtakes {
				t.Errorf("%+v: overtook is %v", c, overtook)
			}
		})
	}
}

// Twenty reads of a 3 MiB image once overflowed the device's queue, which cut the link.
func TestLoadIsRefusedOrQueuedAndNeverCutsTheLink(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]func(context.Context, *bubble) error{
		"replies":  func(ctx context.Context, b *bubble) error { return b.query(ctx, 3<<20) },
		"requests": func(ctx context.Context, b *bubble) error { return b.effect(ctx, "big", 3<<19, 0) },
	} {
		inBubble(t, func(t *testing.T, b *bubble) {
			b.network.Set(megabit, roundTrip)
			ctx, cancel := context.WithTimeout(t.Context(), protocol.CallTimeout)
			defer cancel()
			const calls = 24
			ended := make(chan error, calls)
			for range calls {
				go func() { ended <- call(ctx, b) }()
				synctest.Wait()
			}
			time.Sleep(time.Second)
			if small := took(t, func() error { return b.effect(ctx, "small", 0, 0) }); small > time.Second || len(ended) == 0 {
				t.Errorf("%s: a small call took %s, and %d were refused at once", name, small, len(ended))
			}
			succeeded := 0
			for range calls {
				if err := <-ended; err == nil {
					succeeded++
				} else if protocol.AsError(err).Code != protocol.Capacity && !strings.Contains(err.Error(), "pending") {
					t.Errorf("%s: %v", name, err)
				}
			}
			time.Sleep(time.Second)
			carried := b.network.Up.Carried()
			time.Sleep(5 * time.Second)
			if more := b.network.Up.Carried() - carried; succeeded == 0 || b.dials.Load() != 1 || more > 10<<10 {
				t.Errorf("%s: %d succeeded, with %d dials, and the device sent %d bytes that nobody waited for", name, succeeded, b.dials.Load(), more)
			}
		})
	}
}

// The relay dropped the link at such a frame, and the device sent it again on each new one.
func TestAResultThatEscapingMakesTooLargeBecomesAnError(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, b *bubble) {
		go func() {
			(<-b.reporters)(protocol.Outcome{Status: protocol.StatusDone, Result: &protocol.Result{Content: []protocol.Content{{Text: strings.Repeat("\x01", 4<<20)}}}})
		}()
		receipt, err := b.broker.Submit(t.Context(), relaytest.Submission{
			ID: uuid.New(), To: relaytest.Address{Epoch: b.broker.Devices()[0].Epoch}, Entry: &protocol.Entry{Name: "test_act", Kind: protocol.Effect},
		})
		if err != nil || receipt.Status != protocol.StatusDone || receipt.Error == nil || receipt.Error.Code != protocol.Capacity {
			t.Errorf("got %+v, %v", receipt, err)
		}
	})
}
