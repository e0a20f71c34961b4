//go:build linux

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

const callersPerWorld = 6

// world is a relay, a device and their callers. It shares nothing with any other.
type world struct {
	endpoint
	t       *testing.T
	began   time.Time
	relay   *rig.Relay
	network *network
	effects string // the file that the shells append to

	settled atomic.Int64 // new operations that got a final receipt

	// Owned by the test's goroutine:
	random    *rand.Rand
	machine   *rig.Machine
	device    *rig.Process // runs on machine
	epoch     protocol.Epoch
	smallDisk bool
	facts     facts
	tally     tally
}

func newWorld(t *testing.T, seed, shard uint64) *world {
	need.Program(t, "bash")
	w := &world{
		t: t, began: time.Now(), relay: rig.NewRelay(t), effects: filepath.Join(t.TempDir(), "effects"),
		random: rand.New(rand.NewPCG(seed, shard)), machine: rig.NewMachine(t),
		facts: facts{retired: map[protocol.Epoch]time.Duration{}}, tally: newTally(),
	}
	w.machine.Install()
	// The others keep the real disk, whose syncs take time.
	w.smallDisk = shard%2 == 1 && mountSmallDisk(t, w.relay.Data, "96m")
	w.network = startNetwork(t, w.relay.Listen)
	w.relay.URL = "http://" + w.network.address
	w.address, w.host, w.http = w.relay.Listen, w.network.address, rig.BearerClient("")
	return w
}

func (w *world) now() time.Duration { return time.Since(w.began) }

// run applies each fault in turn, with at least gap operations before it, and
// returns the broken promises.
func (w *world) run(schedule []fault, gap int) []violation {
	w.relay.Start()
	credential := w.relay.AddDevice("laptop")
	w.machine.PairWith(w.relay.URL, credential)
	w.signIn()
	w.device = w.machine.StartDevice()
	w.heal()

	ctx, stop := context.WithCancel(w.t.Context())
	var calling sync.WaitGroup
	defer calling.Wait()
	defer stop()
	callers := make([]*caller, callersPerWorld)
	for i := range callers {
		callers[i] = &caller{world: w, random: rand.New(rand.NewPCG(w.random.Uint64(), 0)), name: fmt.Sprint("shell", i), epoch: w.epoch}
		calling.Go(func() { callers[i].run(ctx) })
	}
	for _, f := range schedule {
		w.work(gap)
		w.inflict(f)
	}
	w.work(gap)
	stop()
	calling.Wait()
	return w.audit(callers)
}

func (w *world) inflict(f fault) {
	f.do(w)
	w.tally.counts["fault: "+f.name]++
	w.tally.counts[faultsInAll]++
	w.heal()
}

// until polls, since what it waits for is in other processes.
func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(rig.Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// work lets the callers settle some operations.
func (w *world) work(operations int) {
	goal := w.settled.Load() + int64(operations)
	w.until("operations get through", func() bool { return w.settled.Load() >= goal })
}

// heal waits until the product has put itself right, with no help.
func (w *world) heal() {
	w.until("the device answers", func() bool {
		reply, err := w.call(rig.Patience, "device_status", rig.Args{})
		if err != nil || len(reply.Devices) != 1 || !reply.Devices[0].Online {
			return false
		}
		epoch := protocol.Epoch(reply.Devices[0].Epoch)
		if _, over := w.facts.retired[epoch]; over {
			return false
		}
		if _, over := w.facts.retired[w.epoch]; !over && w.epoch != "" && epoch != w.epoch {
			w.t.Fatalf("epoch %s ended for no reason", w.epoch)
		}
		w.epoch = epoch
		return true
	})
}

func (w *world) signIn() {
	client := w.relay.Client()
	w.token.Store(&client.Token)
	_ = client.Session.Close()
}

// violation is an operation, and the promise that it broke.
type violation struct {
	promise string
	op      *operation
}

// audit looks every operation up once more, ends the shells, and judges.
func (w *world) audit(callers []*caller) (violations []violation) {
	var asking sync.WaitGroup
	for _, c := range callers {
		asking.Go(func() {
			for _, op := range c.operations {
				_, err := w.lookUp(op, 40*time.Second)
				// A kept connection can be closed just as it is used, and Go never repeats a POST.
				for try := 0; err != nil && try < 3; try++ {
					_, err = w.lookUp(op, 40*time.Second)
				}
				if err != nil {
					w.t.Errorf("look up %s: %v", op.id, err)
				}
			}
		})
	}
	asking.Wait()
	w.device.Stop()
	lines, err := os.ReadFile(w.effects)
	rig.Must(w.t, err)
	var lostShells []string
	if w.facts.effects, lostShells = readEffects(string(lines)); len(lostShells) > 0 {
		w.t.Errorf("%d shells were lost with their holder alive, first at: %s", len(lostShells), lostShells[0])
	}
	w.tally.counts["effects"] = len(w.facts.effects)
	for _, c := range callers {
		for _, op := range c.operations {
			w.tally.count(op)
			if promise := w.facts.judge(op); promise != "" {
				violations = append(violations, violation{promise, op})
			}
		}
	}
	return violations
}
