// Package slownet makes connections slow, as home broadband is: each direction
// has one rate, shared by all connections, a delay, and a buffer of megabytes.
// Whatever a sender writes ahead therefore delays all that it writes later.
package slownet

import (
	"net"
	"sync"
	"time"
)

// Path is a network path between two places. The zero value is as fast as its connections.
type Path struct {
	// Up carries what the dialler writes, and Down what it reads.
	Up, Down Direction
}

// Direction is one way on a Path.
type Direction struct {
	mu      sync.Mutex
	rate    int // bytes a second, or 0
	delay   time.Duration
	free    time.Time // when all that is queued will have been sent
	carried int
}

// Set gives both directions a rate in bytes a second, or none for 0, and half of a round trip.
func (p *Path) Set(rate int, roundTrip time.Duration) {
	for _, d := range []*Direction{&p.Up, &p.Down} {
		d.mu.Lock()
		d.rate, d.delay = rate, roundTrip/2
		d.mu.Unlock()
	}
}

// Carried is how many bytes have entered.
func (d *Direction) Carried() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.carried
}

// schedule queues bytes, and returns when they will arrive.
func (d *Direction) schedule(bytes int) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now := time.Now(); d.free.Before(now) {
		d.free = now
	}
	if d.carried += bytes; d.rate > 0 {
		d.free = d.free.Add(time.Duration(bytes) * time.Second / time.Duration(d.rate))
	}
	return d.free.Add(d.delay)
}

// Join carries bytes between two connections until either ends, and closes both.
func (p *Path) Join(dialler, server net.Conn) {
	var both sync.WaitGroup
	both.Go(func() { p.Up.carry(dialler, server) })
	both.Go(func() { p.Down.carry(server, dialler) })
	both.Wait()
}

func (d *Direction) carry(from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 4096)
	go func() {
		defer close(packets)
		for buffer := make([]byte, 64<<10); ; {
			count, err := from.Read(buffer)
			if err != nil {
				return
			}
			packets <- packet{append([]byte(nil), buffer[:count]...), d.schedule(count)}
		}
	}()
	var err error
	for p := range packets {
		if err == nil {
			time.Sleep(time.Until(p.due))
			if _, err = to.Write(p.data); err != nil {
				_ = from.Close()
			}
		}
	}
	_ = to.Close()
}

// Serve joins each connection that arrives to a new one to address, until the listener is closed.
func (p *Path) Serve(listener net.Listener, address string) {
	for dialler, err := listener.Accept(); err == nil; dialler, err = listener.Accept() {
		if server, err := net.Dial("tcp", address); err == nil {
			go p.Join(dialler, server)
		} else {
			_ = dialler.Close()
		}
	}
}
