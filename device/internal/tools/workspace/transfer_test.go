package workspace_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdfast/holdfast/device/internal/tools/workspace"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/transfer"
	"github.com/holdfast/holdfast/protocol"
)

func withDownloadURLs(f *fixture, o *workspace.Options) {
	f.settings.DownloadURLs = true
	o.Relay = func() (string, string, protocol.FileLinkKey) { return "https://relay.example.com/", "desk", "key" }
}

func withoutNetwork(f *fixture, o *workspace.Options) {
	o.Fetcher.Lookup = func(context.Context, string, string) ([]netip.Addr, error) {
		f.Error("a refused download got as far as a lookup")
		return nil, errors.New("no network")
	}
}

// withServer resolves names from a table, and connects every dial to a loopback
// server whatever the address. Only the public address may get that far.
func withServer(limit int64, handler http.HandlerFunc) func(*fixture, *workspace.Options) {
	return func(f *fixture, o *workspace.Options) {
		server := httptest.NewTLSServer(handler)
		f.Cleanup(server.Close)
		public, private := netip.MustParseAddr("93.184.215.14"), netip.MustParseAddr("10.0.0.7")
		o.Fetcher = transfer.Fetcher{
			Limit: limit, TLS: server.Client().Transport.(*http.Transport).TLSClientConfig,
			Lookup: func(_ context.Context, _, host string) ([]netip.Addr, error) {
				return map[string][]netip.Addr{"example.com": {public}, "inner.example.com": {private}, "both.example.com": {public, private}}[host], nil
			},
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				if address != public.String()+":443" {
					f.Errorf("asked to dial %s", address)
				}
				return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
			},
		}
	}
}

func download(path, url string) object {
	return object{"path": path, "file": object{"download_url": url, "file_id": "file-1", "added_later": true}}
}

func TestDownload(t *testing.T) {
	f := newFixture(t, tree{"taken": "mine"}, withServer(1000, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/expired":
			w.WriteHeader(http.StatusForbidden)
		case "/cut":
			w.Header().Set("Content-Length", "10")
			w.Write([]byte("half"))
		case "/unannounced":
			w.(http.Flusher).Flush()
			fallthrough
		case "/large":
			w.Write(make([]byte, 1001))
		default:
			w.Write([]byte("\x00payload"))
		}
	}))
	const site = "https://example.com"
	for _, c := range []struct {
		url    string
		code   protocol.Code
		reason string
	}{
		{"http://example.com/", protocol.Forbidden, "https"},
		{"file:///x", protocol.Forbidden, "https"},
		{"https://inner.example.com/", protocol.Forbidden, "not a public address"},
		{"https://both.example.com/", protocol.Forbidden, "not a public address"},
		{site + "/redirect?to=https://inner.example.com/", protocol.Forbidden, "not a public address"},
		{site + "/redirect?to=http://example.com/", protocol.Forbidden, "https"},
		{site + "/loop", protocol.TransferFailed, "saved: too many redirects"},
		{site + "/expired", protocol.TransferFailed, "403"},
		{site + "/cut", protocol.TransferFailed, "unexpected EOF"},
		{site + "/large", protocol.Capacity, "1000 bytes"},
		{site + "/unannounced", protocol.Capacity, "1000 bytes"},
	} {
		f.refuses(protocol.FileTransfer, download("new/file", c.url), c.code, c.reason)
	}
	f.refuses(protocol.FileTransfer, download("taken", site), protocol.FileConflict, "already exists")
	f.contains(f.text(protocol.FileTransfer, download("new/file", site+"/redirect?to=/file")), "8 bytes")

	plan, err := f.plan(protocol.FileTransfer, download("raced", site+"/?sig=secret"))
	f.must(err)
	wait, err := plan.Start(t.Context())
	f.must(err)
	f.write(tree{"raced": "theirs"})
	if _, err := wait(t.Context()); err == nil || plan.Audit != "save /w/raced" {
		t.Errorf("error %v, audit %q", err, plan.Audit)
	}
	f.wantFiles(tree{"taken": "mine", "new/file": "\x00payload", "raced": "theirs"})
}

// handOut returns the stream request behind a new link.
func (f *fixture) handOut(name string) []byte {
	url := call[struct{ URL string }](f, protocol.FileTransfer, object{"path": name}).URL
	f.contains(url, "https://relay.example.com/files/desk/")
	return []byte(`{"token":"` + path.Base(url) + `"}`)
}

func TestLinksEnd(t *testing.T) {
	for name, end := range map[string]func(*fixture){
		"expired":      func(*fixture) { time.Sleep(transfer.URLLifetime + time.Second) },
		"switched off": func(f *fixture) { f.settings.DownloadURLs = false },
		"root removed": func(f *fixture) { f.settings.Roots = nil },
		"file changed": func(f *fixture) { f.write(tree{"a": "another"}) },
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, tree{"a": "bytes"}, withDownloadURLs)
			request := f.handOut("a")
			var out bytes.Buffer
			if err := f.StreamFile(t.Context(), request, &out); err != nil || out.String() != `{"name":"a","size":5}`+"\nbytes" {
				t.Fatalf("got %q, %v", &out, err)
			}
			end(f)
			if out.Reset(); f.StreamFile(t.Context(), request, &out) == nil || out.Len() > 0 {
				t.Errorf("%s: the link still gives %q", name, &out)
			}
		})
	}
}

type writerFunc func([]byte)

func (w writerFunc) Write(p []byte) (int, error) { w(p); return len(p), nil }

func TestFileThatChangesOnTheWayIsCutShort(t *testing.T) {
	f := newFixture(t, tree{"a": "12345"}, withDownloadURLs)
	sent := ""
	err := f.StreamFile(t.Context(), f.handOut("a"), writerFunc(func(p []byte) {
		sent += string(p)
		f.write(tree{"a": "abcdefgh"})
	}))
	if _, body, _ := strings.Cut(sent, "\n"); err == nil || len(body) >= 5 {
		t.Errorf("sent %q, %v", sent, err)
	}
}

func TestLinksNeedPermissionAndARelay(t *testing.T) {
	local, remote := newFixture(t, tree{"a": ""}), newFixture(t, tree{"dir/a": ""}, withDownloadURLs)
	local.settings.DownloadURLs = true
	local.refuses(protocol.FileTransfer, object{"path": "a"}, protocol.Forbidden, "this connection has none")
	remote.refuses(protocol.FileTransfer, object{"path": "dir"}, protocol.InvalidArgument, "folder")
	if remote.StreamFile(t.Context(), []byte(`{"token":""}`), io.Discard) == nil {
		t.Error("an empty token was served")
	}
	remote.settings.DownloadURLs = false
	remote.refuses(protocol.FileTransfer, object{"path": "dir/a"}, protocol.Forbidden, "fileLinks")
}

// BenchmarkDownload saves 1 GiB, and reports how much more memory the process,
// which holds the server too, took from the system for it.
func BenchmarkDownload(b *testing.B) {
	const size = 1 << 30
	for b.Loop() {
		f := newFixture(b, nil, withServer(0, func(w http.ResponseWriter, _ *http.Request) {
			chunk := make([]byte, 1<<20)
			for range size / len(chunk) {
				w.Write(chunk)
			}
		}))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		f.contains(f.text(protocol.FileTransfer, download("big", "https://example.com/")), "1073741824 bytes")
		runtime.ReadMemStats(&after)
		b.ReportMetric(float64(after.Sys-before.Sys)/(1<<20), "MiB-grown")
	}
	b.SetBytes(size)
}
