//go:build linux

package faults

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol/failpoint"
	"github.com/holdfast/holdfast/relay/relaytest"
)

type fault struct {
	name string
	do   func(*world)
}

// brief faults take a moment, and may also fall between a backup and its restore.
var brief = []fault{
	{"kill the relay", func(w *world) { w.relay.Kill(); w.restartRelay() }},
	{"kill the relay between admission and dispatch", crashingAt(failpoint.Admitted)},
	{"kill the relay between result and commit", crashingAt(failpoint.Reported)},
	{"kill the relay between commit and acknowledgement", crashingAt(failpoint.Committed)},
	{"stop the relay", (*world).stopRelay},
	{"kill the device", (*world).replaceDevice},
	{"restart the device", (*world).restartDevice},
	{"upgrade the device", (*world).upgradeDevice},
	{"kill the holder", func(w *world) { w.killHolder(func() {}) }},
	{"kill the device and the holder", func(w *world) { w.killHolder(w.replaceDevice) }},
	{"suspend the device", func(w *world) { w.suspend(func() { w.linger(time.Second) }) }},
	{"start a second device", (*world).startRival},
	{"cut the link", func(w *world) { w.hangUp(true) }},
	{"half-open the link, the relay's end left open", func(w *world) { w.hangUp(false) }},
	{"stall the link", func(w *world) { w.network.flow.Lock(); w.linger(time.Second); w.network.flow.Unlock() }},
	{"fill the disk", (*world).fillDisk},
}

var restores = []fault{
	{"restore a backup", func(w *world) { w.restoreBackup(w.anyBriefFault, false) }},
	{"put back a copy of the file", func(w *world) { w.restoreCopy(w.anyBriefFault) }},
	{"restore a backup after a device restart", func(w *world) { w.restoreBackup(w.killDeviceAndHeal, false) }},
	{"lose the database after a device restart, and restore a backup", func(w *world) { w.restoreBackup(w.killDeviceAndHeal, true) }},
}

var takeovers = []fault{
	{"replace a sleeping device, which wakes to a rival", func(w *world) { w.takeOver(true) }},
	{"replace a sleeping device, which wakes alone", func(w *world) { w.takeOver(false) }},
}

// slow faults wait for the product's own timers.
var slow = []fault{
	{"keep the relay down", func(w *world) {
		w.relay.Kill()
		time.Sleep(6 * time.Second)
		w.linger(3 * time.Second)
		w.restartRelay()
	}},
	{"silence the link", func(w *world) { w.silence(true) }},
	{"half-open the link, the device's end left open", func(w *world) { w.silence(false) }},
	{"suspend the device until the relay drops it", (*world).sleepLong},
}

// linger keeps a fault in place for a random time.
func (w *world) linger(longest time.Duration) {
	time.Sleep(time.Duration(w.random.Int64N(int64(longest))))
}

func (w *world) anyBriefFault() { w.inflict(brief[w.random.IntN(len(brief))]) }

func (w *world) restartRelay() {
	w.relay.Start()
	listening := time.Now()
	w.relay.Expect("device connected")
	w.tally.measure(deviceBack, listening)
}

func crashingAt(point failpoint.Name) func(*world) {
	return func(w *world) {
		cmd := w.relay.Command()
		cmd.Path, cmd.Env = failpointBinary(w.t), append(cmd.Env, crashAt(point, 1+w.random.IntN(20)))
		w.relay.Kill()
		crashing := rig.Start(w.t, cmd)
		crashing.Expect("crashing at " + string(point))
		crashing.Wait()
		w.restartRelay()
	}
}

func (w *world) stopRelay() {
	w.relay.Signal([]os.Signal{syscall.SIGTERM, syscall.SIGINT}[w.random.IntN(2)])
	if code := w.relay.Wait(); code != 0 {
		w.t.Fatalf("the relay exited %d", code)
	}
	w.restartRelay()
}

// expectNewEpoch notes that the present epoch is about to be given cause to end.
func (w *world) expectNewEpoch() { w.facts.retired[w.epoch] = w.now() }

func (w *world) replaceDevice() {
	w.expectNewEpoch()
	w.device.Kill()
	w.device = w.machine.StartDevice()
}

func (w *world) killDeviceAndHeal() {
	w.replaceDevice()
	w.heal()
}

func (w *world) suspend(meanwhile func()) {
	sleeper := w.device
	sleeper.Signal(syscall.SIGSTOP)
	defer sleeper.Signal(syscall.SIGCONT)
	meanwhile()
}

func (w *world) sleepLong() {
	w.suspend(func() {
		began := time.Now()
		w.until("the relay drops the link", func() bool {
			time.Sleep(200 * time.Millisecond)
			reply, err := w.call(200*time.Millisecond, "device_status", rig.Args{})
			return err == nil && !reply.Devices[0].Online
		})
		w.tally.measure(relayNoticed, began)
	})
}

func (w *world) startRival() {
	if _, stderr, code := rig.Output(w.t, w.machine.Command("device")); code != 3 {
		w.t.Fatalf("a second device exited %d: %s", code, stderr)
	}
}

// takeOver lets a second process take the link from one that sleeps with
// dispatches still in its socket.
func (w *world) takeOver(rivalStays bool) {
	var rival *rig.Process
	w.expectNewEpoch()
	w.suspend(func() {
		rival = w.machine.StartDevice()
		w.heal()
		w.work(20)
		if !rivalStays {
			w.expectNewEpoch()
			rival.Kill()
		}
	})
	if rivalStays {
		w.device.Expect("another process")
		w.device.Stop()
		w.device = rival
	}
}

// hangUp loses what is in flight for a moment, and then closes the device's end.
func (w *world) hangUp(relayToo bool) {
	wires := w.network.sever()
	w.linger(30 * time.Millisecond)
	for _, wire := range wires {
		_ = wire.device.Close()
		if relayToo {
			_ = wire.relay.Close()
		}
	}
	w.work(callersPerWorld + 1) // the relay may not know yet, so heal would not wait
}

// silence measures how long each end that is left open takes to hang up.
func (w *world) silence(relayToo bool) {
	// A new link ends idle connections, and shows that this one alone is timed.
	w.hangUp(true)
	w.linger(15 * time.Second) // to fall anywhere between two pings
	w.network.down.Store(true)
	defer w.network.down.Store(false)
	began, wires := time.Now(), w.network.sever()
	if len(wires) != 1 {
		w.t.Fatalf("%d connections, want the link alone", len(wires))
	}
	open := map[string]end{deviceNoticed: wires[0].device, relayNoticed: wires[0].relay}
	if !relayToo {
		_ = wires[0].relay.Close()
		delete(open, relayNoticed)
	}
	w.until("the dead link is noticed", func() bool {
		for what, end := range open {
			select {
			case <-end.left:
				w.tally.measure(what, began)
				delete(open, what)
			default:
			}
		}
		return len(open) == 0
	})
}

func (w *world) fillDisk() {
	offset := []uint64{0, w.random.Uint64N(256 << 10)}[w.random.IntN(2)] // the second tears commits
	if w.smallDisk {
		defer fillSmallDisk(w.t, w.relay.Data)()
	} else {
		defer limitWrites(w.t, w.relay.Process, offset)()
	}
	time.Sleep(300 * time.Millisecond)
	w.linger(time.Second)
}

// timed puts a backup or a restore into every operation's history.
func (w *world) timed(what kind, do func()) {
	began := w.now()
	do()
	w.facts.copies = append(w.facts.copies, event{kind: what, began: began, ended: w.now()})
}

// rewind lets work go on after a backup, and then has restore undo it.
func (w *world) rewind(meanwhile, restore func()) {
	w.work(30)
	meanwhile()
	w.work(10)
	w.relay.Kill()
	w.timed(restored, restore)
	w.restartRelay()
}

// loseDatabase brings the relay up on an empty volume, which knows no device.
func (w *world) loseDatabase() {
	w.relay.Kill()
	rig.Must(w.t, os.Remove(filepath.Join(w.relay.Data, relaytest.FileName)))
	w.relay.Start()
	w.device.Expect("does not know this device")
	w.relay.Kill()
}

func (w *world) restoreBackup(meanwhile func(), lost bool) {
	file := filepath.Join(w.t.TempDir(), "backup")
	w.timed(backedUp, func() { rig.Succeed(w.t, w.relay.Command("backup", file)) })
	w.rewind(meanwhile, func() {
		if lost {
			w.loseDatabase()
		}
		rig.Succeed(w.t, w.relay.Command("restore", file))
	})
	if _, err := w.call(rig.Patience, "device_status", rig.Args{}); !errors.Is(err, errSignedOut) {
		w.t.Fatalf("after a restore the old token gives %v", err)
	}
	w.signIn()
	replaced, err := filepath.Glob(filepath.Join(w.relay.Data, "*.replaced-*"))
	rig.Must(w.t, err)
	for _, path := range slices.Concat(replaced, []string{file}) {
		rig.Must(w.t, os.Remove(path))
	}
}

// restoreCopy goes behind the relay's back, as a volume's snapshot does.
func (w *world) restoreCopy(meanwhile func()) {
	path := filepath.Join(w.relay.Data, relaytest.FileName)
	var file []byte
	w.relay.Kill()
	w.timed(backedUp, func() {
		var err error
		file, err = os.ReadFile(path)
		rig.Must(w.t, err)
	})
	w.restartRelay()
	w.rewind(meanwhile, func() { rig.Must(w.t, os.WriteFile(path, file, 0o600)) })
}
