package qualify

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

// sendRaw opens a connection to the relay and leaves it open after the text.
func sendRaw(t *testing.T, relay *rig.Relay, text string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", relay.Listen)
	rig.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	rig.Must(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	_, err = io.WriteString(conn, text)
	rig.Must(t, err)
	return conn
}

func postHead(relay *rig.Relay, path, token string, length int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", path, relay.Listen, token, length)
}

func TestACommandMayBeOneMebibyte(t *testing.T) {
	t.Parallel()
	relay, _, _ := rig.StartBash(t, nil)
	client := relay.Client()
	const limit, frame = 1 << 20, "v=''; echo ${#v}"
	command := func(size int) string { // JSON spends six bytes on each <
		return strings.Replace(frame, "''", "'"+strings.Repeat("<", size-len(frame))+"'", 1)
	}
	wantOutput(t, client.Run(command(limit)), fmt.Sprint(limit-len(frame)), 0)
	refusal := client.Act("run", rig.Args{"command": command(limit + 1)})
	wantError(t, refusal, protocol.InvalidArgument)
	if !strings.Contains(refusal.Text, "limit of 1048576") || len(refusal.Text) > 1000 {
		t.Errorf("the refusal: %.1000s", refusal.Text)
	}
	wantOutput(t, client.Run("echo ${#v}"), fmt.Sprint(limit-len(frame)), 0)
}

func TestOversizedRequestsAreRefusedBeforeTheyEnd(t *testing.T) {
	t.Parallel()
	relay := rig.StartRelay(t)
	token := relay.Client().Token
	const huge = 1 << 30
	chunked := strings.Replace(postHead(relay, "/mcp", token, 0), "Content-Length: 0", "Transfer-Encoding: chunked", 1)
	for name, c := range map[string]struct {
		start  string
		status int
		says   string
	}{
		"a stated length":    {postHead(relay, "/mcp", token, protocol.MaxRequestBytes+1), 413, "8 MiB"},
		"an unstated length": {chunked + fmt.Sprintf("%x\r\n", huge) + strings.Repeat(" ", protocol.MaxRequestBytes+300<<10), 413, "8 MiB"},
		"no token":           {postHead(relay, "/mcp", "", huge), 401, "token"},
		"a registration":     {postHead(relay, "/register", "", huge) + strings.Repeat(" ", 17<<10), 413, "16 KiB"},
		"a head":             {"GET /health HTTP/1.1\r\nPadding: " + strings.Repeat("x", 37<<10), 431, "Too Large"},
	} {
		conn := sendRaw(t, relay, "")
		go func() { _, _ = io.WriteString(conn, c.start) }() // the relay may stop reading
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		rig.Must(t, err)
		text, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != c.status || !strings.Contains(string(text), c.says) {
			t.Errorf("%s: got %d: %s", name, response.StatusCode, text)
		}
	}
}

func TestIdleStrangersCrowdOutOnlyEachOther(t *testing.T) {
	t.Parallel()
	relay, machine, device := rig.StartBash(t, nil)
	client := relay.Client()
	client.Epoch = client.Devices()[0].Epoch
	underWay := make(chan rig.Reply, 1)
	go func() {
		reply, _ := client.Try(t.Context(), "terminal_submit", rig.Args{
			"operationId": "5d0c2b1e-7a34-4f0b-9c61-0e8a3f2d4b77", "epoch": client.Epoch, "action": "run", "waitMs": 40000,
			"command": "until [ -e go ]; do sleep 0.1; done; echo outlasted",
		})
		underWay <- reply
	}()
	relay.Expect("tool=terminal_submit")

	// An idle connection has no other reason to close for 11 minutes. It counts as
	// idle only some time after its answer, so far more strangers come than fit.
	first := sendRaw(t, relay, "GET /health HTTP/1.1\r\nHost: x\r\n\r\n")
	_, err := first.Read(make([]byte, 1))
	rig.Must(t, err)
	for range 2500 {
		sendRaw(t, relay, postHead(relay, "/register", "", 100)+"{")
	}
	if _, err := io.Copy(io.Discard, first); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the longest idle connection was kept")
	}

	rig.Must(t, os.WriteFile(machine.UserHome+"/go", nil, 0o600))
	if reply := <-underWay; reply.Status != protocol.StatusDone {
		t.Errorf("the call under way was cut: %+v", reply)
	}
	wantOutput(t, relay.Client().View("run", rig.Args{"name": "new", "command": "echo in"}), "in", 0)
	if strings.Contains(relay.Output(), "device disconnected") {
		t.Errorf("the link was cut:\n%s", device.Output())
	}
}
