package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/relaytest"
)

// devices holds many links in this process, since as many device processes
// would not fit beside the relay.
func (b *bench) devices() {
	relay := rig.StartRelay(b)
	links := make([]*link.Conn, b.links)
	for i := range links {
		added, err := relaytest.Admin(relay.Data, relaytest.AdminRequest{Verb: relaytest.AddDevice, Name: fmt.Sprint("device-", i)})
		rig.Must(b, err)
		links[i] = b.dialAsDevice(relay, added.Credential)
	}
	// Real devices are out of step, so each ping wakes the relay on its own.
	for i, conn := range links {
		time.AfterFunc(link.PingInterval*time.Duration(i)/time.Duration(len(links)), func() {
			if conn.Ping(b.Context()) == nil {
				link.KeepAlive(b.Context(), conn.Ping, conn.Close)
			}
		})
	}
	before := b.cpu(relay.PID())
	time.Sleep(b.watch)
	share, memory := 100*ratio(b.cpu(relay.PID())-before, b.watch), b.peak(relay.PID())

	listed, err := relaytest.Admin(relay.Data, relaytest.AdminRequest{Verb: relaytest.ListDevices})
	rig.Must(b, err)
	online := 0
	for _, device := range listed.Devices {
		if device.Online {
			online++
		}
	}
	if online != len(links) {
		b.Fatalf("%d of %d devices stayed online", online, len(links))
	}
	b.report(row{
		what: fmt.Sprintf("%d idle devices on one relay", online), ours: fmt.Sprintf("%s, %.2f%% of a core", memory, share),
		target: "150 MiB, 2%", met: memory <= 150 && share < 2,
	})
}

func (b *bench) dialAsDevice(relay *rig.Relay, credential string) *link.Conn {
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + credential}}}
	socket, _, err := websocket.Dial(b.Context(), relay.URL+link.Path, options) //nolint:bodyclose // the library owns the body
	rig.Must(b, err)
	conn := link.NewConn(socket)
	b.Cleanup(conn.Close)
	conn.Send(link.Frame{Type: link.TypeHello, Version: link.Version, Epoch: protocol.NewEpoch(), Announcement: &link.Announcement{
		Description: link.Description{OS: "linux", Profiles: []string{"bash", "zsh"}, Capabilities: []protocol.Capability{protocol.Terminals}},
	}})
	if answer, err := conn.Receive(b.Context()); err != nil || answer.Type != link.TypeWelcome {
		b.Fatalf("the relay answered a hello with %+v, %v", answer, err)
	}
	go func() {
		for err := error(nil); err == nil; { // pongs arrive only during a Receive
			_, err = conn.Receive(context.Background())
		}
	}()
	return conn
}
