//go:build unix

package qualify

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/holdfast/holdfast/deploy/qualify/browser"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/relaytest"
)

// playListedDevice holds a link on which one running session is all there is to
// see. A mute one answers nothing.
func playListedDevice(t *testing.T, playing *sync.WaitGroup, url, name string, mute bool) error {
	ctx, epoch := t.Context(), protocol.NewEpoch()
	//nolint:bodyclose // the library owns the body
	socket, _, err := websocket.Dial(ctx, url+link.Path, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + name}}})
	if err != nil {
		return err
	}
	listing, err := protocol.NewResult(owner.Listing{Sessions: []owner.Session{
		{ID: "s", Name: "job-of-" + name, Profile: "bash", State: "running", Command: "make", ActiveAt: time.Now()},
	}}, "")
	conn := link.NewConn(socket)
	conn.Send(link.Frame{Type: link.TypeHello, Epoch: epoch, Version: link.Version, Announcement: &link.Announcement{}})
	playing.Go(func() { link.KeepAlive(ctx, conn.Ping, nil) })
	playing.Go(func() {
		defer conn.Close()
		for frame, err := conn.Receive(ctx); err == nil; frame, err = conn.Receive(ctx) {
			answer := link.Frame{Type: link.TypeReply, Epoch: epoch, Request: frame.Request}
			if frame.Message.Name == owner.ControlSessions {
				answer.Outcome.Result = listing
			}
			if frame.Type == link.TypeControl && !mute {
				conn.Send(answer)
			}
		}
	})
	return err
}

func TestDashboardFleetInChromium(t *testing.T) {
	t.Parallel()
	const size, mute = 1000, 10
	name := func(i int) string { return fmt.Sprint("node-", i) } // and its credential
	relay := rig.NewRelay(t)
	db, err := relaytest.OpenStore(relay.Data)
	rig.Must(t, err)
	rig.Must(t, db.Update(func(tx *bbolt.Tx) (err error) {
		for i := 0; i < size && err == nil; i++ {
			err = relaytest.PutDevice(tx, relaytest.Device{Key: name(i), Name: name(i), CredentialHash: fmt.Sprintf("%x", sha256.Sum256([]byte(name(i))))})
		}
		return err
	}))
	rig.Must(t, db.Close())
	relay.Start()
	relay.Client()

	var playing sync.WaitGroup
	t.Cleanup(playing.Wait)
	var dialling errgroup.Group
	dialling.SetLimit(50)
	for i := range size {
		dialling.Go(func() error { return playListedDevice(t, &playing, relay.URL, name(i), i < mute) })
	}
	rig.Must(t, dialling.Wait())

	tab := browser.NewTab(t)
	began := time.Now()
	tab.Open(relay.URL)
	tab.Sees("#bar", "1,000 of 1,000 devices online, 990 running")
	t.Logf("every device that answers was shown after %v", time.Since(began))
	tab.Counts(".device", 20)
	tab.Look("fleet")
	tab.Set("#search", "JOB-of-node-987")
	tab.Counts(".device", 1)
	tab.Sees(".device h2", "node-987")
}
