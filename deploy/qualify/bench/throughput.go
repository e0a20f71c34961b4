package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// crowd is many callers that each repeat a call, and what their bursts have cost.
type crowd struct {
	call   func(caller int) error
	groups [][]int // the processes whose CPU time counts

	calls   atomic.Int64
	elapsed time.Duration
	used    [5]time.Duration // by each of groups
}

func (b *bench) rush(c *crowd) {
	for i, group := range c.groups {
		c.used[i] -= b.cpuOfAll(group)
	}
	began := time.Now()
	var callers errgroup.Group
	for caller := range b.callers {
		callers.Go(func() (err error) {
			for more := true; more && err == nil; more = time.Since(began) < b.burst {
				err = c.call(caller)
				c.calls.Add(1)
			}
			return err
		})
	}
	rig.Must(b, callers.Wait())
	c.elapsed += time.Since(began)
	for i, group := range c.groups {
		c.used[i] += b.cpuOfAll(group)
	}
}

func (b *bench) cpuOfAll(pids []int) (used time.Duration) {
	for _, pid := range pids {
		used += b.cpu(pid)
	}
	return used
}

func (c *crowd) rate() float64 { return float64(c.calls.Load()) / c.elapsed.Seconds() }

// cost is one call's CPU time in the processes with this place in groups.
func (c *crowd) cost(process int) time.Duration {
	return c.used[process] / time.Duration(c.calls.Load())
}

// echoCrowd gives each caller a bash of its own, in which it runs `echo hi`.
func (b *bench) echoCrowd(relay *rig.Relay) (*crowd, remote) {
	through := b.startRemote(relay, rig.Args{"maxSessions": b.callers + 1})
	echo := func(caller int) error {
		_, err := b.tryRun(through.Client, rig.Args{"name": fmt.Sprint("caller-", caller), "command": "echo hi"}, "hi")
		return err
	}
	for caller := range b.callers {
		rig.Must(b, echo(caller))
	}
	holder := b.holder(through)
	return &crowd{call: echo, groups: [][]int{{os.Getpid()}, {relay.PID()}, {through.device.PID()}, {holder}, b.children(holder)}}, through
}

// resizeCrowd has each caller give its terminal the size that it has. That is
// journalled like any effect, but no shell competes for the CPU.
func (b *bench) resizeCrowd(through remote, groups [][]int) *crowd {
	return &crowd{groups: groups, call: func(caller int) error {
		_, _, err := b.trySubmit(through.Client, "resize", rig.Args{"sessionId": fmt.Sprint("caller-", caller), "cols": 160, "rows": 40})
		return err
	}}
}

func (b *bench) throughput() {
	echoes, through := b.echoCrowd(rig.StartRelay(b))
	resizes := b.resizeCrowd(through, echoes.groups)
	server := b.startFloorServer()
	empty := &crowd{groups: [][]int{{os.Getpid()}, {server.PID()}}, call: func(int) error {
		_, _, err := b.try(server.client, "empty", rig.Args{})
		return err
	}}
	for range b.rounds {
		b.rush(empty)
		b.rush(resizes)
		b.rush(echoes)
	}
	report := func(what string, ours *crowd, cost time.Duration, costText string, percent float64) {
		floor := 1 / cost.Seconds()
		b.report(row{
			what: what, floor: fmt.Sprintf("%.0f (1 ÷ the CPU cost of %s)", floor, costText),
			ours: fmt.Sprintf("%.0f, %.0f%%", ours.rate(), 100*ours.rate()/floor), target: fmt.Sprintf("%.0f%% or more", percent), met: ours.rate() >= percent/100*floor,
		})
	}
	emptyCost := empty.cost(0) + empty.cost(1)
	report(fmt.Sprintf("Durable operations a second, %d callers: `resize`", b.callers), resizes, emptyCost, "an empty call", 40)
	report("The same with `echo hi`, each caller in its own bash", echoes, emptyCost+echoes.cost(4), "an empty call and of bash", 50)
	b.report(row{
		what: "CPU time of each such `echo hi`", floor: fmt.Sprintf("client %s, server %s, bash %s", span(empty.cost(0)), span(empty.cost(1)), span(echoes.cost(4))),
		ours: fmt.Sprintf("client %s, relay %s, device %s, holder %s", span(echoes.cost(0)), span(echoes.cost(1)), span(echoes.cost(2)), span(echoes.cost(3))),
	})
}
