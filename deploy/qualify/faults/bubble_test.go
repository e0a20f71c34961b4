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
	"github.com/holdfast/holdfast/deploy/qualify/rig/slownet"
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

	network      slownet.Path
	down, silent atomic.Bool  // dials fail; bytes vanish
	dials        atomic.Int64 // that succeeded
	deviceLeft   chan time.Time
	relayLeft    chan time.Time
	reporters    chan func(protocol.Outcome) // one for each operation that the device starts
	requestSizes chan int                    // of the first operations of sizedAction, as they start
}

func inBubble(t *testing.T, test func(*testing.T, *bubble)) {
	synctest.Test(t, func(t *testing.T) {
		db, err := relaytest.OpenStore(t.TempDir())
		rig.Must(t, err)
		b := &bubble{
			arrivals: make(chan net.Conn), closed: make(chan struct{}), reporters: make(chan func(protocol.Outcome), 100),
			requestSizes: make(chan int, 2), deviceLeft: make(chan time.Time, 1000), relayLeft: make(chan time.Time, 1000),
		}
		b.broker, err = relaytest.NewBroker(relaytest.BrokerConfig{Store: db, Log: slog.New(slog.DiscardHandler)})
		rig.Must(t, err)
		credential, err := b.broker.AddDevice("laptop")
		rig.Must(t, err)
		client := &http.Client{Transport: &http.Transport{DialContext: b.dial}}
		server := &http.Server{Handler: b.broker}
		device := devicetest.NewUplink(devicetest.UplinkConfig{
			Relay: devicetest.Relay{URL: "http://127.0.0.1", Credential: credential, Client: client}, Executor: b, Events: &devicetest.Feed{},
			Describe: announcement, OnEvent: func(link.Message) {}, Streams: map[string]devicetest.Stream{sizedAction: streamSized},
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

func announcement() link.Announcement {
	return link.Announcement{
		Description:  link.Description{Profiles: []string{"bash"}},
		SessionNames: map[string]string{"build-id": "build", "unnamed-id": "", "another-id": ""},
	}
}

func (b *bubble) Submit(_ context.Context, operation protocol.Operation, report func(protocol.Outcome)) {
	if operation.Action != sizedAction {
		b.reporters <- report
		return
	}
	select {
	case b.requestSizes <- len(operation.Args):
	default:
	}
	report(answerSized(operation))
}

func (*bubble) Repeatable(action string) bool { return action == sizedAction }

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
	far, pathStart := net.Pipe()
	pathEnd, relay := net.Pipe()
	select {
	case b.arrivals <- relay:
	case <-b.closed:
		return nil, net.ErrClosed
	}
	b.dials.Add(1)
	go b.network.Join(pathStart, pathEnd)
	go b.carry(near, far, b.deviceLeft)
	go b.carry(far, near, b.relayLeft)
	return device, nil
}

func (b *bubble) carry(from, to net.Conn, left chan<- time.Time) {
	for buffer := make([]byte, 32<<10); ; {
		count, err := from.Read(buffer)
		if err != nil {
			left <- time.Now()
			if !b.silent.Load() {
				_ = to.Close()
			}
			return
		}
		if !b.silent.Load() {
			_, _ = to.Write(buffer[:count]) // its own reader finds that it has gone
		}
	}
}

func (b *bubble) online() bool { return b.broker.Devices()[0].Online }
