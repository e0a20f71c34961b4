//go:build linux

package faults

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay"
	"github.com/holdfast/holdfast/relay/relaytest"
)

var newFixture = flag.String("fixture", "", "make testdata/NAME from this release, which is done once for each format")

// fixture describes a backup that a release made of a loopback relay, now gone.
type fixture struct {
	Made              time.Time
	URL, GitHub       string
	Token, Credential string
	Calls             map[protocol.Status]rig.Args
}

func TestMakeAFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("needs -fixture")
	}
	server, machine := rig.StartRelay(t), rig.NewMachine(t)
	f := fixture{Made: time.Now().UTC(), URL: server.URL, GitHub: server.GitHub.URL, Credential: server.AddDevice("laptop")}
	machine.PairWith(server.URL, f.Credential)
	device, client := machine.StartDevice(), server.Client()
	server.AddDevice("removed")
	rig.Succeed(t, server.Command("remove-device", "removed"))
	session := client.View("open", nil).SessionID
	call := func(session, command string) rig.Args {
		return rig.Args{"operationId": uuid.NewString(), "epoch": client.Epoch, "action": "run", "sessionId": session, "command": command}
	}
	f.Token, f.Calls = client.Token, map[protocol.Status]rig.Args{
		protocol.StatusDone: call(session, "echo $((6*7))"), protocol.StatusFailed: call("missing", "true"), protocol.StatusUnknownOutcome: call(session, "echo began; sleep 100"),
	}
	client.Call("terminal_submit", f.Calls[protocol.StatusDone])
	client.Call("terminal_submit", f.Calls[protocol.StatusFailed])
	replies := runAside(t, client, f.Calls[protocol.StatusUnknownOutcome])
	client.Call("terminal_read", rig.Args{"sessionId": session, "cursor": 0, "waitFor": "began", "waitMs": 40000})
	device.Kill()
	machine.StartDevice()
	<-replies

	backup, dir := filepath.Join(t.TempDir(), "backup"), filepath.Join("testdata", *newFixture)
	rig.Succeed(t, server.Command("backup", backup))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, contents(t, backup))
	rig.Must(t, errors.Join(err, packer.Close()))
	description, err := json.MarshalIndent(f, "", "  ")
	rig.Must(t, errors.Join(err, os.MkdirAll(dir, 0o755)))
	rig.Must(t, errors.Join(os.WriteFile(filepath.Join(dir, "backup.gz"), packed.Bytes(), 0o644), os.WriteFile(filepath.Join(dir, "fixture.json"), description, 0o644)))
}

// A fixture is never made again: if this fails, the release cannot read its users' files.
func TestEveryReleasedFormatStillOpens(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"format1", "format2"} {
		var f fixture
		rig.Must(t, json.Unmarshal([]byte(contents(t, "testdata", name, "fixture.json")), &f))
		unpacker, err := gzip.NewReader(strings.NewReader(contents(t, "testdata", name, "backup.gz")))
		rig.Must(t, err)
		file, err := io.ReadAll(unpacker)
		data := t.TempDir()
		path := filepath.Join(data, relaytest.FileName)
		rig.Must(t, errors.Join(err, os.WriteFile(path, file, 0o600)))

		if restored, err := relaytest.Restore(t.TempDir(), path); err != nil || !slices.Equal(restored.Devices, []string{"laptop"}) {
			t.Errorf("as a backup it gives %+v, %v", restored, err)
		}
		f.wantResult(t, data)
		if strings.Contains(contents(t, path), `"output":"42`) {
			t.Errorf("%s still holds a result in clear once it has been opened", name)
		}
		f.wantGrant(t, data)
		f.wantServed(t, data)
	}
}

// wantResult reads as of the day that it was stored, since results expire.
func (f fixture) wantResult(t *testing.T, data string) {
	db, err := relaytest.OpenStore(data)
	rig.Must(t, err)
	var receipt protocol.Receipt
	rig.Must(t, errors.Join(db.View(func(tx *bbolt.Tx) error {
		record, _, err := journal.In(tx).Lookup(uuid.MustParse(fmt.Sprint(f.Calls[protocol.StatusDone]["operationId"])))
		if err == nil {
			receipt, err = journal.In(tx).Receipt(record, f.Made)
		}
		return err
	}), db.Close()))
	if receipt.Result == nil || !bytes.Contains(receipt.Result.Data, []byte(`"output":"42`)) {
		t.Errorf("the stored result reads as %+v", receipt)
	}
}

func (f fixture) wantGrant(t *testing.T, data string) {
	db, err := relaytest.OpenStore(data)
	rig.Must(t, err)
	defer db.Close()
	server, err := relaytest.NewOAuth(t.Context(), relaytest.OAuthConfig{
		URL: f.URL, Owner: fakegithub.Owner.Login, GitHubURL: f.GitHub, GitHubClientID: fakegithub.ClientID, GitHubClientSecret: fakegithub.ClientSecret,
		DB: db, Now: func() time.Time { return f.Made.Add(time.Minute) },
	})
	rig.Must(t, err)
	request, response := httptest.NewRequest(http.MethodPost, f.URL+"/mcp", http.NoBody), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+f.Token)
	// The SDK holds the token against its own clock, which in a bubble says 2000.
	synctest.Test(t, func(*testing.T) {
		server.RequireToken(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(response, request)
	})
	if grants := server.Grants(); response.Code != http.StatusOK || len(grants) != 1 || grants[0].ClientName != rig.ClientName {
		t.Errorf("the token gives %d %s, and the grants are %+v", response.Code, response.Body, grants)
	}
}

// wantServed checks that each receipt and the device's credential still work.
func (f fixture) wantServed(t *testing.T, data string) {
	server, err := relay.Open(t.Context(), relay.Config{
		Catalogue: protocol.Standard(), Log: slog.New(slog.DiscardHandler), LocalToken: f.Token,
		Settings: relay.Settings{Listen: "127.0.0.1:0", Data: data},
	})
	rig.Must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	defer func() { stop(); rig.Must(t, <-served) }()

	caller := &endpoint{address: server.Address(), host: server.Address(), http: rig.BearerClient("")}
	caller.token.Store(&f.Token)
	for status, call := range f.Calls {
		if reply, err := caller.call(rig.Patience, "terminal_submit", call); err != nil || reply.Status != status || !reply.Replayed {
			t.Errorf("repeating the call that was %s gives %+v, %v", status, reply, err)
		}
	}
	check, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+caller.address+link.Path, http.NoBody)
	rig.Must(t, err)
	response, err := rig.BearerClient(f.Credential).Do(check)
	rig.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("the device's credential gives %s", response.Status)
	}
}
