package faults

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/device/devicetest"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/relaytest"
)

// bubble is the real broker, database and link client, joined in memory, so
// that synctest can run their timers.
type bubble struct {
	broker   *relaytest.Broker
	arrivals chan net.Conn
	closed   chan struct{}

	down, silent atomic.Bool  // dials fail; bytes vanish
	uploadRate   atomic.Int64 // bytes a second, or 0
	uploaded     atomic.Int64
	dials        atomic.Int64 // that succeeded
	deviceLeft   chan time.Time
	relayLeft    chan time.Time
	reporters    chan func(protocol.Outcome) // one for each operation that the device starts
}

// inBubble replaces http.DefaultTransport, so its tests must not be parallel.
func inBubble(t *testing.T, test func(*testing.T, *bubble)) {
	defer func(before http.RoundTripper) { http.DefaultTransport = before }(http.DefaultTransport)
	synctest.Test(t, func(t *testing.T) {
		db, err := relaytest.OpenStore(t.TempDir())
		rig.Must(t, err)
		b := &bubble{
			arrivals: make(chan net.Conn), closed: make(chan struct{}), reporters: make(chan func(protocol.Outcome), 100),
			deviceLeft: make(chan time.Time, 1000), relayLeft: make(chan time.Time, 1000),
		}
		b.broker, err = relaytest.NewBroker(relaytest.BrokerConfig{Store: db, Log: slog.New(slog.DiscardHandler)})
		rig.Must(t, err)
		credential, err := b.broker.AddDevice("laptop")
		rig.Must(t, err)
		http.DefaultTransport = &http.Transport{DialContext: b.dial}
		server := &http.Server{Handler: b.broker}
		device := devicetest.NewUplink(devicetest.UplinkConfig{
			Relay: devicetest.Relay{URL: "http://127.0.0.1", Credential: credential}, Executor: b, Events: &devicetest.Feed{},
			Describe: func() link.Announcement { return link.Announcement{} }, OnEvent: func(link.Message) {},
		})
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { _ = server.Serve(b) })
		running.Go(func() { _ = device.Run(ctx) })
		defer func() {
			stop()
			b.broker.Close()
			_ = server.Close()
			running.Wait()
			time.Sleep(time.Minute) // for the last timers
			rig.Must(t, db.Close())
		}()
		synctest.Wait()
		test(t, b)
	})
}

func (b *bubble) Submit(_ context.Context, _ protocol.Operation, report func(protocol.Outcome)) {
	b.reporters <- report
}
func (*bubble) Repeatable(string) bool { return false }

func (b *bubble) Accept() (net.Conn, error) {
	select {
	case conn := <-b.arrivals:
		return conn, nil
	case <-b.closed:
		return nil, net.ErrClosed
	}
}
func (b *bubble) Close() error { close(b.closed); return nil }
func (*bubble) Addr() net.Addr { return &net.TCPAddr{} }

func (b *bubble) dial(context.Context, string, string) (net.Conn, error) {
	if b.down.Load() {
		return nil, errors.New("connection refused")
	}
	device, near := net.Pipe()
	far, relay := net.Pipe()
	select {
	case b.arrivals <- relay:
	case <-b.closed:
		return nil, net.ErrClosed
	}
	b.dials.Add(1)
	go b.carry(near, far, b.deviceLeft, func(count int64) {
		b.uploaded.Add(count)
		if rate := b.uploadRate.Load(); rate > 0 {
			time.Sleep(time.Duration(count) * time.Second / time.Duration(rate))
		}
	})
	go b.carry(far, near, b.relayLeft, func(int64) {})
	return device, nil
}

func (b *bubble) carry(from, to net.Conn, left chan<- time.Time, delay func(count int64)) {
	for buffer := make([]byte, 32<<10); ; {
		count, err := from.Read(buffer)
		if err != nil {
			left <- time.Now()
			if !b.silent.Load() {
				_ = to.Close()
			}
			return
		}
		if delay(int64(count)); !b.silent.Load() {
			_, _ = to.Write(buffer[:count]) // its own reader finds that it has gone
		}
	}
}

func (b *bubble) online() bool { return b.broker.Devices()[0].Online }
