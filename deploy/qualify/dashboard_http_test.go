//go:build unix

package qualify

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol/owner"
)

// ownerStream sends a request as a page's script would.
func ownerStream(t *testing.T, client *http.Client, method, url, body, csrf string) (int, io.Reader) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	rig.Must(t, err)
	request.Header.Set("Sec-Fetch-Mode", "cors")
	request.Header.Set("X-CSRF-Token", csrf)
	response, err := client.Do(request)
	rig.Must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response.StatusCode, response.Body
}

func ownerRequest(t *testing.T, client *http.Client, method, url, body, csrf string) (int, string) {
	t.Helper()
	status, answer := ownerStream(t, client, method, url, body, csrf)
	text, err := io.ReadAll(answer)
	rig.Must(t, err)
	return status, string(text)
}

// signInOwner returns a signed-in client, its CSRF token and the path of a script.
func signInOwner(t *testing.T, relay *rig.Relay) (client *http.Client, csrf, script string) {
	t.Helper()
	jar, err := cookiejar.New(nil)
	rig.Must(t, err)
	client = &http.Client{Jar: jar, Timeout: rig.Patience}
	_, html := ownerRequest(t, client, http.MethodGet, relay.URL+"/signin", "", "")
	found := regexp.MustCompile(`(?s)name="csrf-token" content="(.+?)".*src="(/assets/.+?)"`).FindStringSubmatch(html)
	if found == nil {
		t.Fatalf("not the dashboard: %s", html)
	}
	return client, found[1], found[2]
}

func TestDashboardIsForTheOwnerAlone(t *testing.T) {
	t.Parallel()
	relay, _, _ := rig.StartBash(t, nil)
	model := relay.Client()
	model.Run("true")
	signedIn, csrf, script := signInOwner(t, relay)
	strangers := []*http.Client{{Timeout: rig.Patience}, rig.BearerClient(model.Token)}
	want := func(client *http.Client, method, path, body, csrf string, status int) {
		t.Helper()
		if got, _ := ownerStream(t, client, method, relay.URL+path, body, csrf); got != status {
			t.Errorf("%s %s: got %d, want %d", method, path, got, status)
		}
	}
	for _, path := range []string{"/", "/activity", "/calls", "/notifications", "/clients", "/setup", "/unlock", "/watch/laptop/bash", script, "/metrics"} {
		for _, stranger := range strangers {
			want(stranger, http.MethodGet, path, "", csrf, http.StatusUnauthorized)
		}
		want(signedIn, http.MethodGet, path, "", "", http.StatusOK)
	}
	const body = `{"stopped": true, "device": "laptop", "args": {"sessionId": "bash", "name": "taken"}}`
	for name := range strings.FieldsSeq("updates watch stop show approve deny unlock lock close-session rename-device revoke-device revoke-client " +
		"rename-client output output-blocks output-find interrupt keyboard type offer-secret send-secret restart-device upgrade-device upgrade-state") {
		for _, stranger := range strangers {
			want(stranger, http.MethodPost, "/api/"+name, body, csrf, http.StatusUnauthorized)
		}
		want(signedIn, http.MethodPost, "/api/"+name, body, "", http.StatusForbidden)
		want(signedIn, http.MethodGet, "/api/"+name, "", csrf, http.StatusMethodNotAllowed)
		want(signedIn, http.MethodPost, "/api/"+name, "{"+strings.Repeat(" ", 9000)+"}", csrf, http.StatusBadRequest)
	}
	want(signedIn, http.MethodPost, "/api/stop", "{}", csrf, http.StatusConflict)
	want(signedIn, http.MethodPost, "/api/unlock", `{"device": "laptop", "args": {"grant": "invented"}}`, csrf, http.StatusConflict)
	wantOutput(t, model.View("run", rig.Args{"deviceId": "laptop", "sessionId": "bash", "command": "echo untouched"}), "untouched", 0)
}

func TestARequestThatIsStillArrivingEndsWithItsAccess(t *testing.T) {
	t.Parallel()
	relay := rig.StartRelay(t)
	token := relay.Client().Token
	signedIn, csrf, _ := signInOwner(t, relay)
	cookies := ""
	for _, cookie := range signedIn.Jar.Cookies(&url.URL{Scheme: "http", Host: relay.Listen}) {
		cookies += cookie.String() + "; "
	}
	// begin returns once the relay has accepted the head and is waiting for the body.
	begin := func(path, token, headers, body string) (finish func() int) {
		head := strings.Replace(postHead(relay, path, token, len(body)), "\r\n", "\r\nExpect: 100-continue\r\n"+headers+"\r\n", 1)
		conn := sendRaw(t, relay, head)
		answers := bufio.NewReader(conn)
		status := func() int {
			response, err := http.ReadResponse(answers, nil)
			rig.Must(t, err)
			defer response.Body.Close()
			return response.StatusCode
		}
		if got := status(); got != http.StatusContinue {
			t.Fatalf("%s: the head got %d", path, got)
		}
		return func() int {
			_, err := io.WriteString(conn, body)
			rig.Must(t, err)
			return status()
		}
	}
	call := begin("/mcp", token, "Content-Type: application/json\r\nAccept: application/json, text/event-stream", listToolsRequest)
	resume := begin("/api/stop", "none", "Cookie: "+cookies+"\r\nX-CSRF-Token: "+csrf, `{"stopped": false}`)
	rig.Succeed(t, relay.Command("revoke-all"))
	if call, resume := call(), resume(); call != http.StatusUnauthorized || resume != http.StatusUnauthorized {
		t.Errorf("the client got %d, and the browser %d", call, resume)
	}
}

func TestSlowViewerStallsNothing(t *testing.T) {
	t.Parallel()
	relay, _, _ := rig.StartBash(t, nil)
	model := relay.Client()
	model.Run("true")
	signedIn, csrf, _ := signInOwner(t, relay)
	watch := func() *bufio.Scanner {
		_, body := ownerStream(t, signedIn, http.MethodPost, relay.URL+"/api/watch", `{"device": "laptop", "args": {"sessionId": "bash"}}`, csrf)
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, 16<<20)
		return lines
	}
	// until returns how many bytes of output came before a text did.
	until := func(lines *bufio.Scanner, text string) (size int) {
		for tail := ""; lines.Scan(); {
			var frame owner.Frame
			if data, isEvent := strings.CutPrefix(lines.Text(), "data: "); isEvent {
				rig.Must(t, json.Unmarshal([]byte(data), &frame))
			}
			size, tail = size+len(frame.Data), tail[max(0, len(tail)-len(text)):]+string(frame.Data)
			if strings.Contains(tail, text) {
				return size
			}
		}
		t.Fatalf("the view ended without %q: %v", text, lines.Err())
		return 0
	}
	ownerStream(t, signedIn, http.MethodPost, relay.URL+"/api/updates", "{}", csrf) // never read
	stalled := watch()
	until(stalled, "true")

	const flood = 48_000_000 // far more than the sockets between can hold
	view := model.View("run", rig.Args{"command": "yes $(printf %0999d 0) | head -c 48000000; echo end$((1+1))", "waitMs": 0})
	for view.State != "idle" {
		view = rig.Decode[rig.View](t, model.Call("terminal_read", rig.Args{"sessionId": "bash", "waitMs": 20000}))
	}
	until(watch(), "end2")
	if stalled.Scan(); stalled.Err() != nil {
		return // on a machine so slow that the relay has dropped it
	}
	if size := until(stalled, "end2"); size >= flood {
		t.Errorf("the stalled viewer was sent all %d bytes, so something kept them for it", size)
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	const token = "a-token-of-enough-length"
	relay, machine := rig.StartRelay(t, "HOLDFAST_METRICS_TOKEN="+token), bashMachine(t, rig.Args{})
	machine.Pair(relay, "laptop")
	machine.StartDevice()
	model := relay.Client()
	model.Run("echo private-words")
	model.Act("close", rig.Args{"sessionId": "private-words"})

	_, text := ownerRequest(t, rig.BearerClient(token), http.MethodGet, relay.URL+"/metrics", "", "")
	for _, line := range []string{
		"holdfast_devices_online 1", "holdfast_clients 1", "holdfast_stopped 0", `holdfast_calls_total{action="terminal_run",status="done"} 1`,
		`holdfast_call_failures_total{action="terminal_close"} 1`, `holdfast_call_duration_seconds_bucket{action="terminal_run",le="+Inf"} 1`,
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("no %s in:\n%s", line, text)
		}
	}
	for path, bearer := range map[string]string{"/metrics": token + "x", "/": token, "/mcp": token} {
		if status, _ := ownerRequest(t, rig.BearerClient(bearer), http.MethodGet, relay.URL+path, "", ""); status != http.StatusUnauthorized {
			t.Errorf("%s answers %d", path, status)
		}
	}

	signedIn, csrf, _ := signInOwner(t, relay)
	_, updates := ownerStream(t, signedIn, http.MethodPost, relay.URL+"/api/updates", "{}", csrf)
	activity, err := bufio.NewReader(updates).ReadString('\n')
	rig.Must(t, err)
	relay.Stop()
	if all := activity + text + relay.Output(); !strings.Contains(activity, "terminal_run") || strings.Contains(all, "private-words") || strings.Contains(all, "were cut") {
		t.Errorf("the relay kept a command, or an open page held up its shutdown:\n%s", all)
	}

	relay.Env = []string{"HOLDFAST_METRICS_TOKEN=short"}
	if _, stderr, code := rig.Output(t, relay.Command()); code == 0 || !strings.Contains(stderr, "HOLDFAST_METRICS_TOKEN is too short") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}

func TestSignInLinkStaysOutOfLogs(t *testing.T) {
	t.Parallel()
	machine := rig.NewMachine(t)
	if _, stderr, code := rig.Output(t, machine.Command("dashboard")); code != 1 || !strings.Contains(stderr, "is not running") {
		t.Errorf("exit %d: %s", code, stderr)
	}
	up := rig.Start(t, machine.Command("up", "--listen", "127.0.0.1:0"))
	up.Expect(rig.Connected)
	link := rig.Succeed(t, machine.Command("dashboard"))
	if up.Stop(); !strings.Contains(link, "/signin?key=") || strings.Contains(up.Output(), "key=") {
		t.Errorf("the link is %s, and the log:\n%s", link, up.Output())
	}
}

func TestARenamedDeviceHandsOutLinksThatWork(t *testing.T) {
	t.Parallel()
	relay, _, _ := rig.StartBash(t, sparseFile(t, 1))
	signedIn, csrf, _ := signInOwner(t, relay)
	if status, text := ownerRequest(t, signedIn, http.MethodPost, relay.URL+"/api/rename-device", `{"device": "laptop", "args": {"name": "Work"}}`, csrf); status != http.StatusOK {
		t.Fatalf("renaming gives %d %s", status, text)
	}
	openLink(t, relay.Client(), "/code/big")
}
