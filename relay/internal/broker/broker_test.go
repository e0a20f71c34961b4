package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/internal/store"
)

func TestAnOperationIsDispatchedOnceAndAskedAboutAfterARestart(t *testing.T) {
	h := newHarness(t)
	p := h.pair("laptop")
	operation := p.dispatched()
	h.restart()
	if receipt, err := h.submit(operation.ID, Address{Epoch: p.epoch}, "a"); err != nil || !receipt.Replayed || receipt.Status != protocol.StatusPending {
		t.Fatalf("a retry with the device offline gives %+v, %v", receipt, err)
	}
	p.connect()
	for range 2 { // on connect, then periodically; expect fails on a second dispatch
		if asked := p.expect(link.TypeAsk).Operation; asked.ID != operation.ID || asked.Digest != operation.Digest {
			t.Fatalf("asked about %+v", asked)
		}
	}
	p.report(operation, protocol.StatusNotExecuted)
	p.report(operation, protocol.StatusDone)
	h.wantStatus(operation.ID, protocol.StatusNotExecuted)
}

func TestTheIDIsLookedUpFirstAndRelayWide(t *testing.T) {
	h := newHarness(t)
	laptop, desktop := h.pair("laptop"), h.pair("desktop")
	id := laptop.dispatched().ID
	for _, same := range []Address{{Epoch: protocol.NewEpoch()}, {DeviceID: "LAPTOP", Epoch: desktop.epoch}, {}} {
		if receipt, err := h.submit(id, same, "a"); err != nil || !receipt.Replayed {
			t.Errorf("%+v gives %+v, %v", same, receipt, err)
		}
	}
	for to, text := range map[Address]string{{Epoch: laptop.epoch}: "b", {Epoch: desktop.epoch}: "a", {DeviceID: "desktop", Epoch: laptop.epoch}: "a"} {
		_, err := h.submit(id, to, text)
		if message := wantCode(t, err, protocol.OperationConflict).Message; !strings.Contains(message, "test_act on laptop") {
			t.Errorf("%q does not describe the original", message)
		}
	}
}

func TestRefusedCallsAreNotAdmitted(t *testing.T) {
	h := newHarness(t)
	p, id := h.pair("laptop"), uuid.New()
	_, err := h.submit(id, Address{Epoch: protocol.NewEpoch()}, "a")
	if stale := wantCode(t, err, protocol.StaleEpoch); stale.Epoch != p.epoch {
		t.Errorf("the current epoch is given as %q", stale.Epoch)
	}
	_, err = h.submit(id, Address{DeviceID: "nobody", Epoch: p.epoch}, "a")
	wantCode(t, err, protocol.UnknownDevice)
	h.restart()
	_, err = h.submit(id, Address{Epoch: p.epoch}, "a")
	wantCode(t, err, protocol.DeviceOffline)
	_, err = h.Receipt(h.ctx, id)
	wantCode(t, err, protocol.UnknownOperation)
}

func TestThePayloadAndCredentialAreNotStored(t *testing.T) {
	h := newHarness(t)
	p := h.pair("laptop")
	_, err := h.submit(uuid.New(), Address{Epoch: p.epoch}, "launch codes")
	must(t, err)
	h.restart()
	file, err := os.ReadFile(filepath.Join(h.dir, store.FileName))
	must(t, err)
	if !bytes.Contains(file, []byte("test_act")) || bytes.Contains(file, []byte("launch codes")) || bytes.Contains(file, []byte(p.credential)) {
		t.Fatal("the file lacks the record, or holds text that it should not")
	}
}

func TestOneDeviceCannotAnswerForAnother(t *testing.T) {
	h := newHarness(t)
	victim, rogue := h.pair("victim"), h.pair("rogue")
	operation := victim.dispatched()
	rogue.report(operation, protocol.StatusDone)

	rogue.epoch = victim.epoch
	rogue.send(link.Frame{Type: link.TypeReport, Operation: operation, Outcome: protocol.Outcome{Status: protocol.StatusDone}})
	if frame, err := rogue.conn.Receive(h.ctx); err == nil {
		t.Fatalf("the link survived a frame of another epoch, and got %+v", frame)
	}
	rogue.hello(link.Version)
	rogue.refused(link.ReasonRetired)
	h.wantStatus(operation.ID, protocol.StatusPending)
}

func TestANewEpochWaitsForTheOldLinkToDieThenRetiresItForGood(t *testing.T) {
	h := newHarness(t)
	first := h.pair("laptop")
	operation := first.dispatched()
	answering, stopAnswering := context.WithCancel(h.ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for err := error(nil); err == nil; _, err = first.conn.Receive(answering) {
		}
	}()
	second := first.successor()
	second.hello(link.Version)
	second.refused(link.ReasonInUse)
	h.wantStatus(operation.ID, protocol.StatusPending)
	stopAnswering()
	<-stopped

	first.connect() // and reads no more, like a machine asleep
	second.connect()
	h.wantStatus(operation.ID, protocol.StatusUnknownOutcome)
	h.restart()
	first.hello(link.Version)
	first.refused(link.ReasonRetired)
}

func TestDrainingRetiresAnEpochOnlyOnceItIsSettled(t *testing.T) {
	h := newHarness(t)
	p := h.pair("laptop")
	first, second := p.dispatched(), p.dispatched()
	p.send(link.Frame{Type: link.TypeDrain})
	p.report(first, protocol.StatusDone)
	_, err := h.submit(uuid.New(), Address{Epoch: p.epoch}, "a")
	wantCode(t, err, protocol.DeviceOffline)
	p.report(second, protocol.StatusDone)
	p.refused(link.ReasonRetired)
	h.wantStatus(second.ID, protocol.StatusDone)
}

func TestRemovalAndLongAbsenceRetireAnEpoch(t *testing.T) {
	h := newHarness(t)
	removed, absent := h.pair("removed"), h.pair("absent")
	cut, left := removed.dispatched(), absent.dispatched()
	must(t, h.RemoveDevice("removed"))
	removed.refused(link.ReasonRevoked)
	h.wantStatus(cut.ID, protocol.StatusUnknownOutcome)

	h.restart()
	must(t, h.sweep(time.Now().Add(protocol.OfflineEpochLifetime-time.Hour)))
	h.wantStatus(left.ID, protocol.StatusPending)
	news, stop := h.watch(left.ID)
	defer stop()
	must(t, h.sweep(time.Now().Add(protocol.OfflineEpochLifetime+time.Hour)))
	if receipt := <-news; receipt.Status != protocol.StatusUnknownOutcome {
		t.Fatalf("got %+v", receipt)
	}
}

func TestVersionsAndUnknownFrames(t *testing.T) {
	h := newHarness(t)
	p := h.pair("laptop")
	for version, want := range map[int]string{link.Version + 1: "Upgrade the relay", link.Version - 1: "Upgrade Holdfast on the device"} {
		other := p.successor()
		other.hello(version)
		if message := other.refused(link.ReasonVersion); !strings.Contains(message, want) {
			t.Errorf("version %d: %q", version, message)
		}
	}
	operation := p.dispatched()
	p.send(link.Frame{Type: "from-the-future"})
	p.send(link.Frame{Type: link.TypeEvent, Message: link.Message{Name: "from-the-future"}})
	p.report(operation, protocol.StatusDone)
	h.wantStatus(operation.ID, protocol.StatusDone)
}

func TestNamesAndCapabilitiesOutliveARestart(t *testing.T) {
	h := newHarness(t)
	if got := h.Capabilities(); !slices.Equal(got, []protocol.Capability{protocol.Terminals}) {
		t.Errorf("with no device: %q", got)
	}
	laptop := h.pair("laptop")
	for _, bad := range []string{"", "LAPTOP", "-rf", "two words", "<b>", "é", strings.Repeat("a", 65)} {
		if _, err := h.AddDevice(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	must(t, h.RenameDevice("laptop", "Work"))
	if got := laptop.expect(link.TypeWelcome).Welcome; got.DeviceID != "Work" || got.FileLinkKey != h.FileLinkKey("work") || got.FileLinkKey == h.FileLinkKey("laptop") {
		t.Errorf("the renamed device is told %+v", got)
	}
	h.restart()
	if devices := h.Devices(); len(devices) != 1 || devices[0].ID != "Work" || devices[0].Online || !slices.Equal(h.Capabilities(), []protocol.Capability{"test"}) {
		t.Errorf("got %+v", devices)
	}
}

func TestAStreamEndsCleanlyOnlyWhenItIsComplete(t *testing.T) {
	h := newHarness(t)
	p := h.pair("laptop")
	payload := bytes.Repeat([]byte("x"), 1<<20)
	for ending, want := range map[string]protocol.Code{"complete": "", "failed": protocol.Forbidden, "cut": protocol.DeviceOffline} {
		result := make(chan error, 1)
		go func() {
			stream, err := h.Stream(h.ctx, "laptop", link.Message{Name: "file"})
			if err == nil {
				var got []byte
				if got, err = io.ReadAll(stream); err == nil && !bytes.Equal(got, payload) {
					err = fmt.Errorf("read %d bytes", len(got))
				}
				err = errors.Join(err, stream.Close())
			}
			result <- err
		}()
		socket := p.dial("?" + link.StreamParameter + "=" + p.expect(link.TypeStream).Request)
		p.conn.WriteStream(h.ctx, socket, func(_ context.Context, out io.Writer) error {
			_, err := out.Write(payload)
			switch ending {
			case "failed":
				return protocol.Errorf(protocol.Forbidden, "%s", strings.Repeat("é", 200))
			case "cut":
				return socket.CloseNow()
			}
			return err
		})
		if err := <-result; want == "" {
			must(t, err)
		} else {
			wantCode(t, err, want)
		}
	}
}
