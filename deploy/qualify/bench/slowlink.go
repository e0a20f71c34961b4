package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/deploy/qualify/rig/slownet"
)

// noise is a PNG of just under a size, which no compression makes smaller.
func (b *bench) noise(size int) []byte {
	side := int(math.Sqrt(float64(size) * 0.99 / 4))
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix) // never fails
	var file bytes.Buffer
	rig.Must(b, png.Encode(&file, picture))
	return file.Bytes()
}

// slowLink runs `echo hi` while an image, and then a download, crosses a slow network
// between device and relay.
func (b *bench) slowLink() {
	const rate, roundTrip = 125_000, 150 * time.Millisecond
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	relay, network := rig.NewRelay(b), new(slownet.Path)
	relay.URL = "http://" + listener.Addr().String()
	go network.Serve(listener, relay.Listen)
	relay.Start()

	root, picture := b.TempDir(), b.noise(int(min(b.bytes/64, 3<<20)))
	rig.Must(b, os.WriteFile(filepath.Join(root, "noise.png"), picture, 0o600))
	through := b.startRemote(relay, rig.Args{"roots": []rig.Args{{"name": "files", "path": root}}, "fileLinks": true})
	// The client dials the relay itself, so that only the device is slowed.
	direct := b.connect(&mcp.StreamableClientTransport{Endpoint: relay.URL + "/mcp", HTTPClient: rig.BearerClientAt(through.Token, relay.Listen)})
	direct.Epoch = through.Epoch
	echo := b.echoHi(direct)
	network.Set(rate, roundTrip)
	alone := echo()

	behind := func(what, coding string, size, onLine int, fetch func() error) {
		var took, slowest time.Duration
		ended := make(chan error, 1)
		go func() {
			var err error
			took = timed(func() { err = fetch() })
			ended <- err
		}()
		for more := true; more; more = len(ended) == 0 {
			time.Sleep(roundTrip)
			slowest = max(slowest, echo())
		}
		rig.Must(b, <-ended)
		b.report(row{
			what:  fmt.Sprintf("`echo hi` behind a %s of %s, at 1 Mbit/s and 150 ms: the slowest", what, mebibytes(size)/(1<<20)),
			floor: span(alone) + " (alone)", ours: span(slowest), target: "1 s", met: slowest < time.Second,
		})
		floor := time.Duration(onLine)*time.Second/rate + roundTrip
		b.report(row{what: "That " + what + " meanwhile", floor: span(floor) + " (its " + coding + " on the line)", ours: against(took, floor)})
	}
	behind("result", "base64", len(picture), len(picture)*4/3, func() error {
		reply, err := direct.Try(b.Context(), "file_read", rig.Args{"files": []rig.Args{{"path": "/files/noise.png"}}})
		if err == nil && !slices.ContainsFunc(reply.MCP.Content, func(content mcp.Content) bool {
			got, isImage := content.(*mcp.ImageContent)
			return isImage && bytes.Equal(got.Data, picture)
		}) {
			err = fmt.Errorf("the image did not arrive: %s", reply.Text)
		}
		return err
	})
	size := len(picture) / 3
	rig.Must(b, os.WriteFile(filepath.Join(root, "part"), picture[:size], 0o600))
	url := rig.Decode[struct{ URL string }](b, through.Effect("file_transfer", rig.Args{"path": "/files/part"})).URL
	behind("download", "bytes", size, size, func() error {
		return fetch(rig.BearerClientAt("", relay.Listen), url, int64(size))
	})
}
