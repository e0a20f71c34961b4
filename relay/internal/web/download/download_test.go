package download_test

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/relay/internal/web/download"
)

const key protocol.FileLinkKey = "every device's"

var token = key.NewToken()

// devices answers for each device with a fixed stream.
type devices struct {
	streams map[string]string
	asked   atomic.Int32
}

func (*devices) FileLinkKey(string) protocol.FileLinkKey { return key }

func (d *devices) Stream(_ context.Context, device string, request link.Message) (io.ReadCloser, error) {
	d.asked.Add(1)
	stream, ok := d.streams[device]
	if !ok || request.Name != "file" || string(request.Data) != `{"token":"`+token+`"}` {
		return nil, errors.New("offline")
	}
	return io.NopCloser(strings.NewReader(stream)), nil
}

type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

func serve(t *testing.T, d *devices) (get func(path string) answer) {
	mux := http.NewServeMux()
	mux.Handle(download.Pattern, download.New(d))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return func(path string) answer {
		response, err := server.Client().Get(server.URL + "/files/" + path)
		if err != nil {
			return answer{err: err}
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return answer{response.StatusCode, response.Header, string(body), err}
	}
}

func TestFilesAreInertAttachments(t *testing.T) {
	got := serve(t, &devices{streams: map[string]string{"desk": `{"name":"é\"\r\nSet-Cookie: x.html","size":8}` + "\n<script>extra"}})("desk/" + token)
	kind, parameters, _ := mime.ParseMediaType(got.header.Get("Content-Disposition"))
	if got.body != "<script>" || kind != "attachment" || parameters["filename"] != "é\"\r\nSet-Cookie: x.html" {
		t.Errorf("got %+v", got)
	}
	for name, want := range map[string]string{
		"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff", "Set-Cookie": "",
		"Content-Security-Policy": "sandbox; default-src 'none'", "Cache-Control": "no-store, no-transform",
	} {
		if got.header.Get(name) != want {
			t.Errorf("%s: %q", name, got.header.Get(name))
		}
	}
}

func TestTruncatedFileNeverLooksComplete(t *testing.T) {
	get := serve(t, &devices{streams: map[string]string{
		"small": `{"name":"a","size":5}` + "\n1234", "large": `{"name":"a","size":100001}` + "\n" + strings.Repeat("x", 100000),
	}})
	for _, device := range []string{"small", "large"} {
		if got := get(device + "/" + token); got.err == nil {
			t.Errorf("%s: %d bytes arrived without an error", device, len(got.body))
		}
	}
}

func TestFailuresLookAlike(t *testing.T) {
	d := &devices{streams: map[string]string{"refusing": "", "garbled": "{\n", "negative": `{"size":-1}` + "\n"}}
	get := serve(t, d)
	malformed := get("refusing/" + strings.ToLower(token))
	if malformed.status != http.StatusNotFound || d.asked.Load() != 0 {
		t.Errorf("%+v, after asking %d devices", malformed, d.asked.Load())
	}
	for _, device := range []string{"refusing", "garbled", "negative", "unknown"} {
		if got := get(device + "/" + token); got.status != malformed.status || got.body != malformed.body {
			t.Errorf("%s: %+v", device, got)
		}
	}
}

func TestLinksThatWereNeverIssuedHoldUpNoRealOne(t *testing.T) {
	d := &devices{streams: map[string]string{"desk": `{"name":"a","size":1}` + "\nx"}}
	get := serve(t, d)
	for range 100 {
		for _, guess := range []string{protocol.FileLinkKey("another").NewToken(), token[:26], token + "A"} {
			if got := get("desk/" + guess); got.status != http.StatusNotFound {
				t.Fatalf("a guess gives %+v", got)
			}
		}
	}
	if got := get("desk/" + token); got.body != "x" || d.asked.Load() != 1 {
		t.Errorf("the real link gives %+v, and the device was asked %d times", got, d.asked.Load())
	}
}

func TestAnExpiredLinkIsRateLimitedAlone(t *testing.T) {
	get, expired := serve(t, &devices{}), key.NewToken()
	limited := func(token string) bool { return get("desk/"+token).status == http.StatusTooManyRequests }
	for i := 0; !limited(expired); i++ {
		if i == 5000 {
			t.Fatal("every request reached the device")
		}
	}
	others := 0
	for range 40 {
		if limited(key.NewToken()) {
			others++
		}
	}
	if others > 10 { // a few may share its slot
		t.Errorf("one link held up %d of 40 others", others)
	}
}
