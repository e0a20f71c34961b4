package rig

import (
	"bufio"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/protocol/link"
)

// Network is a TCP proxy at a relay's public address, in which a test can stall
// or cut connections.
type Network struct {
	// Devices carries links and their streams. Others carries browsers and clients.
	Devices, Others Route
}

// Route is the connections of one kind.
type Route struct {
	mu      sync.Mutex
	resumed chan struct{} // nil unless stalled
	conns   map[net.Conn]struct{}
}

// StartBashOnNetwork is StartBash with a Network in front of the relay. The relay
// and the device can each be killed and started again behind it.
func StartBashOnNetwork(t testing.TB, config Args) (*Relay, *Machine, *Process, *Network) {
	t.Helper()
	need.Program(t, "bash")
	relay, machine := NewRelay(t), NewMachine(t)
	network := relay.BehindNetwork()
	relay.Start()
	if config != nil {
		machine.Configure(config)
	}
	machine.Pair(relay, "laptop")
	device := machine.StartDevice()
	t.Cleanup(network.Devices.Resume) // first, or the device could not say farewell
	return relay, machine, device, network
}

// BehindNetwork moves the URL of a relay that has not started to a new Network.
func (r *Relay) BehindNetwork() *Network {
	r.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(r.t, err)
	r.URL = "http://" + listener.Addr().String()
	network := new(Network)
	r.t.Cleanup(func() {
		_ = listener.Close()
		for _, route := range []*Route{&network.Devices, &network.Others} {
			route.Cut()
			route.Resume()
		}
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go network.serve(conn, r.Listen)
		}
	}()
	return network
}

func (n *Network) serve(caller net.Conn, relayAddress string) {
	defer caller.Close()
	const deviceRequest = "GET " + link.Path
	route, buffered := &n.Others, bufio.NewReader(caller)
	if start, _ := buffered.Peek(len(deviceRequest)); string(start) == deviceRequest {
		route = &n.Devices
	}
	relay, err := net.Dial("tcp", relayAddress)
	if err != nil {
		return
	}
	defer relay.Close()
	defer route.add(caller)()
	defer route.add(relay)()
	go func() {
		_, _ = io.Copy(stallingWriter{route, relay}, buffered) // until either side hangs up
		_ = relay.Close()
	}()
	_, _ = io.Copy(stallingWriter{route, caller}, relay)
}

func (r *Route) add(conn net.Conn) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conns == nil {
		r.conns = map[net.Conn]struct{}{}
	}
	r.conns[conn] = struct{}{}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.conns, conn)
	}
}

// Stall holds back all bytes, both ways and on new connections too, until Resume
// delivers them.
func (r *Route) Stall() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resumed == nil {
		r.resumed = make(chan struct{})
	}
}

// Resume ends a Stall.
func (r *Route) Resume() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resumed != nil {
		close(r.resumed)
		r.resumed = nil
	}
}

// Cut closes the open connections. After Stall, it takes a device offline at once
// and keeps it so until Resume.
func (r *Route) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for conn := range r.conns {
		_ = conn.Close()
	}
}

type stallingWriter struct {
	route *Route
	to    io.Writer
}

func (w stallingWriter) Write(data []byte) (int, error) {
	w.route.mu.Lock()
	resumed := w.route.resumed
	w.route.mu.Unlock()
	if resumed != nil {
		<-resumed
	}
	return w.to.Write(data)
}
