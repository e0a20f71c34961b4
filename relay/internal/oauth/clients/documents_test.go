package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdfast/holdfast/protocol/publicnet"
)

const (
	documentID   = "https://app.example/client.json"
	goodDocument = `{"client_id":"` + documentID + `","client_name":"App","redirect_uris":["http://localhost/cb"]}`
)

// fakeHost serves one document at every URL, with that URL as its id. It never
// answers for slow.example.
type fakeHost struct {
	now    time.Time
	status int
	body   string

	mu       sync.Mutex
	requests int
}

func (h *fakeHost) RoundTrip(req *http.Request) (*http.Response, error) {
	h.mu.Lock()
	h.requests++
	h.mu.Unlock()
	if req.URL.Host == "slow.example" {
		<-req.Context().Done()
		return nil, req.Context().Err()
	}
	w := httptest.NewRecorder()
	w.Header().Set("Location", "https://elsewhere.example/client.json")
	w.WriteHeader(cmp.Or(h.status, http.StatusOK))
	w.Body.WriteString(strings.Replace(cmp.Or(h.body, goodDocument), documentID, req.URL.String(), 1))
	return w.Result(), nil
}

func find(t *testing.T, d *Directory, id, wantError string) {
	t.Helper()
	_, _, err := d.Find(t.Context(), id, "http://localhost:7/cb")
	if (err == nil) != (wantError == "") || !strings.Contains(fmt.Sprint(err), wantError) {
		t.Errorf("Find(%q): %v, want %q", id, err, wantError)
	}
}

func TestBadDocumentURLsAreNotFetched(t *testing.T) {
	host := &fakeHost{}
	for _, id := range []string{
		"http://app.example/c", "http://localhost/c", "https://app.example", "https://app.example/", "https://app.example/c#",
		"https://u:p@app.example/c", "https://app.example/a/../c", "https://app.example/%2e/c", "file:///etc/passwd",
		documentID + strings.Repeat("x", MaxURLBytes),
	} {
		find(t, newDirectory(host), id, "the client id")
	}
	if host.requests != 0 {
		t.Errorf("%d were fetched", host.requests)
	}
}

func TestBadDocumentsAreRefusedAndNotCached(t *testing.T) {
	edit := func(old, replacement string) *fakeHost {
		return &fakeHost{body: strings.Replace(goodDocument, old, replacement, 1)}
	}
	for want, host := range map[string]*fakeHost{
		"status 302": {status: http.StatusFound}, "status 203": {status: http.StatusNonAuthoritativeInfo},
		"not a JSON object":    {body: "<html>"},
		"differs from its URL": edit("app.example", "other.example"),
		"lacks client_name":    edit("App", ""),
		"or redirect_uris":     edit(`"http://localhost/cb"`, ""),
		"larger than 5 KiB":    edit("App", strings.Repeat("x", maxDocumentBytes)),
		"uses a shared secret": edit("{", `{"client_secret":"",`),
		"a shared secret":      edit("{", `{"token_endpoint_auth_method":"client_secret_post",`),
		`method "none"`:        edit("{", `{"token_endpoint_auth_method":"private_key_jwt",`),
	} {
		d := newDirectory(host)
		find(t, d, documentID, want)
		host.status, host.body = 0, ""
		find(t, d, documentID, "")
		if host.requests != 2 {
			t.Errorf("%s: %d requests", want, host.requests)
		}
	}
}

func TestLastGoodCopyOutlastsAnOutage(t *testing.T) {
	host := &fakeHost{}
	d := newDirectory(host)
	find(t, d, documentID, "")
	find(t, d, documentID, "")
	if host.requests != 1 {
		t.Errorf("%d requests", host.requests)
	}
	host.now, host.body = host.now.Add(freshFor), strings.Replace(goodDocument, "/cb", "/moved", 1)
	find(t, d, documentID, "not one that the client registered")
	host.now, host.body = host.now.Add(freshFor), ""
	find(t, d, documentID, "")
	host.now, host.status = host.now.Add(time.Hour), http.StatusNotFound
	find(t, d, documentID, "")
	host.now = host.now.Add(staleAfter)
	find(t, d, documentID, "status 404")
}

func TestFloodsAreBoundedAndKeepNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDirectory(&fakeHost{})
		var slow sync.WaitGroup
		for i := range 3 * maxFetches {
			slow.Go(func() { find(t, d, fmt.Sprint("https://slow.example/", i), "did not answer") })
		}
		synctest.Wait()
		if n := len(d.documents.fetches); n != maxFetches {
			t.Errorf("%d fetches are under way", n)
		}
		for i := range 2 * maxDocuments {
			find(t, d, fmt.Sprint(documentID, i), "")
		}
		slow.Wait()
		if copies, fetches := len(d.documents.copies), len(d.documents.fetches); copies != maxDocuments || fetches != 0 {
			t.Errorf("%d copies and %d fetches are left", copies, fetches)
		}
	})
}

// dialled fetches a document whose host has these addresses, and returns what
// would have been dialled. Nothing is resolved, and nothing is dialled.
func dialled(t *testing.T, addresses ...string) (attempts []string) {
	t.Helper()
	g := publicnet.Dialer{
		Lookup: func(context.Context, string, string) (addrs []netip.Addr, _ error) {
			for _, a := range addresses {
				addrs = append(addrs, netip.MustParseAddr(a))
			}
			return addrs, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			attempts = append(attempts, address)
			return nil, errors.New("not dialled")
		},
	}
	find(t, New(Config{Transport: g, Now: time.Now}), documentID, "did not answer on a public address")
	return attempts
}

func TestOnlyPublicAddressesAreDialled(t *testing.T) {
	const public4, public6 = "93.184.215.14", "2606:2800:21f::1"
	for _, private := range []string{
		"127.0.0.1", "0.0.0.0", "0.1.2.3", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.169.254", "100.100.100.200",
		"168.63.129.16", "192.0.0.192", "198.18.0.1", "203.0.113.1", "224.0.0.1", "255.255.255.255",
		"::", "::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "2001::1", "2001:db8::1",
		"fdaa::3", "fe80::1%eth0", "fec0::1", "ff02::1",
	} {
		if got := slices.Concat(dialled(t, private), dialled(t, public4, private)); len(got) > 0 {
			t.Errorf("%s: dialled %v", private, got)
		}
	}
	if got := dialled(t, public6, "::ffff:"+public4); !slices.Equal(got, []string{"[" + public6 + "]:443", public4 + ":443"}) {
		t.Errorf("dialled %v", got)
	}
	if _, guarded := New(Config{}).documents.http.Transport.(publicnet.Dialer); !guarded {
		t.Error("the default transport is not the guard")
	}
}
