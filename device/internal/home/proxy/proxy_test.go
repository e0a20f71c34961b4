package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestWindowsProxyLists(t *testing.T) {
	for _, c := range []struct{ list, exceptions, target, want string }{
		{"proxy:8080", "", "https://relay.example", "http://proxy:8080"},
		{"a:1;b:2", "<local>;*.corp.example", "https://relay.example", "http://a:1"},
		{"ftp=f:1;http=h:2;HTTPS=S:3", "", "https://relay.example", "http://s:3"},
		{"all:1 https=http://s:3", "", "https://relay.example", "http://s:3"},
		{"http=h:2;socks=s:1080", "", "https://relay.example", "<nil>"},
		{"", "", "https://relay.example", "<nil>"},
		{"p:1", "<local>", "https://relay", "<nil>"},
		{"p:1", "x; *.Corp.example", "https://a.b.corp.example:8443", "<nil>"},
		{"p:1", "10.*", "https://10.1.2.3", "<nil>"},
		{"p:1", "https://relay.example:8443", "https://relay.example:8443", "<nil>"},
		{"p:1", "[;relay.example:8443;http://relay.example", "https://relay.example", "http://p:1"},
	} {
		target, _ := url.Parse(c.target)
		if got := fmt.Sprint(choose(c.list, c.exceptions, target)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func withoutVariables(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "")
	t.Setenv("https_proxy", "")
}

func get(t *testing.T, kept, target string) (route Route, err error) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, target, http.NoBody)
	response, err := Client(kept, func(used Route) { route = used }).Do(request)
	if err == nil {
		err = response.Body.Close()
	}
	return route, err
}

func TestAProxysRefusalIsNamed(t *testing.T) {
	withoutVariables(t)
	for _, c := range []struct {
		status            int
		schemes           []string
		credentials, want string
	}{
		{http.StatusProxyAuthRequired, []string{"Negotiate", "NTLM"}, "", "Windows sign-in"},
		{http.StatusProxyAuthRequired, []string{"NTLM", `Basic realm="x"`}, "", "wants a user and password"},
		{http.StatusProxyAuthRequired, []string{`Basic realm="x"`}, "me:hunter2@", "refuses the user and password"},
		{http.StatusForbidden, nil, "me:hunter2@", "403 Forbidden"},
	} {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Proxy-Authenticate"] = c.schemes
			w.WriteHeader(c.status)
		}))
		t.Cleanup(proxy.Close)
		_, err := get(t, "http://"+c.credentials+proxy.Listener.Addr().String(), "https://relay.invalid")
		if failure, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error()+failure.Remedy, "hunter2") {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

func TestAKeptProxyThatIsGoneIsPassedOver(t *testing.T) {
	withoutVariables(t)
	gone, relay := httptest.NewServer(nil), httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	if route, err := get(t, gone.URL, relay.URL); err != nil || route.Proxy != nil {
		t.Errorf("got %v, %v", route, err)
	}
	relay.Close()
	if _, err := get(t, gone.URL, relay.URL); err == nil || !strings.Contains(err.Error(), "(from the pairing) cannot be reached") {
		t.Errorf("with both gone: %v", err)
	}
}
