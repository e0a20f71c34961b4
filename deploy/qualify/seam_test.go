package qualify

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/device/devicetest"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay"
)

type counted struct {
	Total  int64  `json:"total"`
	Client string `json:"client"`
}

// startCounter runs, in this process, a relay and a device that have one action
// which the product does not: a catalogue entry and a handler, and nothing else.
// The channel gets a value each time that the link comes up.
func startCounter(t *testing.T, epochOperations int) (*rig.Client, <-chan struct{}) {
	catalogue := protocol.Standard()
	catalogue.Entries = append(catalogue.Entries, protocol.Entry{
		Name: "test_add", Kind: protocol.Effect, Capability: "test",
		Fields: []protocol.Field{{Name: "n", Type: protocol.Integer, Required: true}},
	})
	var total atomic.Int64
	add := devicetest.Typed(func(call devicetest.Call, args struct{ N int64 }) (devicetest.Plan, error) {
		return devicetest.Plan{Start: func(context.Context) (devicetest.Wait, error) {
			if args.N < 0 {
				panic("negative")
			}
			result, err := protocol.NewResult(counted{total.Add(args.N), call.Caller.Client}, "added")
			result.Meta = protocol.Meta{"nonce": json.RawMessage(`"once"`)}
			return devicetest.Finished(result, err), nil
		}}, nil
	})

	const token = "a-token-for-this-test-alone"
	log, events, offered := slog.New(slog.DiscardHandler), new(devicetest.Feed), []protocol.Capability{"test"}
	server, err := relay.Open(t.Context(), relay.Config{
		Settings: relay.Settings{Listen: "127.0.0.1:0", Data: t.TempDir()}, Catalogue: catalogue, Log: log, LocalToken: token,
	})
	rig.Must(t, err)
	credential, err := server.BuiltInCredential("counter")
	rig.Must(t, err)
	device := devicetest.NewUplink(devicetest.UplinkConfig{
		Relay: devicetest.Relay{URL: server.URL(), Credential: credential}, Events: events, EpochOperations: epochOperations,
		Describe: func() link.Announcement {
			return link.Announcement{Description: link.Description{Capabilities: offered}}
		},
		OnEvent: func(link.Message) {},
		Executor: devicetest.NewExecutor(devicetest.ExecutorConfig{
			Catalogue: catalogue, Handlers: map[string]devicetest.Handler{"test_add": add}, Events: events, Log: log,
			Capabilities: func() []protocol.Capability { return offered },
		}),
	})

	connected := make(chan struct{}, 8)
	var parts errgroup.Group
	parts.Go(func() error { return server.Serve(t.Context()) })
	parts.Go(func() error { return device.Run(t.Context()) })
	parts.Go(func() error {
		return events.Follow(t.Context(), func(event devicetest.Event) error {
			if event.Kind == devicetest.KindLink && !event.Problem {
				connected <- struct{}{}
			}
			return nil
		})
	})
	t.Cleanup(func() {
		if err := parts.Wait(); !errors.Is(err, context.Canceled) {
			rig.Must(t, err)
		}
	})
	<-connected
	return rig.ConnectWithToken(t, server.URL(), token), connected
}

func TestANewActionIsOneEntryAndOneHandler(t *testing.T) {
	t.Parallel()
	client, _ := startCounter(t, 0)
	if names, _ := client.Tools(); names != "device_status terminal_result test_add" {
		t.Errorf("tools: %s", names)
	}
	wantError(t, client.Effect("test_add", rig.Args{"n": -1}), protocol.Internal)
	args := rig.Args{"operationId": uuid.NewString(), "n": 2}
	first, again := client.Effect("test_add", args), client.Effect("test_add", args)
	for _, reply := range []rig.Reply{first, again} {
		if got := rig.Decode[counted](t, reply); got != (counted{2, "local token"}) || !strings.HasSuffix(reply.Text, "added") {
			t.Errorf("got %+v: %s", got, reply.Text)
		}
	}
	if first.MCP.Meta["nonce"] != "once" || again.MCP.Meta["nonce"] != nil {
		t.Errorf("_meta was %v, and on replay %v", first.MCP.Meta, again.MCP.Meta)
	}
}

func TestAFullEpochIsSettledAndReplaced(t *testing.T) {
	t.Parallel()
	client, connected := startCounter(t, 3)
	var last rig.Reply
	for range 3 {
		last = client.Effect("test_add", rig.Args{"n": 1})
	}
	<-connected
	wantError(t, client.Effect("test_add", rig.Args{"n": 1}), protocol.StaleEpoch)
	client.Epoch = ""
	for want, args := range map[int64]rig.Args{3: {"n": 1, "operationId": last.OperationID}, 4: {"n": 1}} {
		if got := rig.Decode[counted](t, client.Effect("test_add", args)); got.Total != want {
			t.Errorf("%v gives %d, want %d", args, got.Total, want)
		}
	}
}
