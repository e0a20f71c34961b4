//go:build linux

package qualify

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// startCompanyProxy wants a password, and takes every CONNECT to one address.
func startCompanyProxy(t *testing.T, address string, password *atomic.Value) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		wanted, _ := password.Load().(string)
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+wanted)) {
			w.Header().Set("Proxy-Authenticate", `Basic realm="company"`)
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := net.Dial("tcp", address)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	t.Cleanup(proxy.Close)
	return proxy.Listener.Addr().String()
}

// selfSigned returns a certificate for a name, and a file that makes it trusted.
func selfSigned(t *testing.T, name string) (tls.Certificate, string) {
	public, private, err := ed25519.GenerateKey(nil)
	rig.Must(t, err)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	rig.Must(t, err)
	roots := filepath.Join(t.TempDir(), "roots.pem")
	rig.Must(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, roots
}

// The relay's name does not resolve, so only the proxy can reach it.
func TestADeviceKeepsTheProxyThatItWasPairedThrough(t *testing.T) {
	t.Parallel()
	relay, machine := rig.NewRelay(t), rig.NewMachine(t)
	relay.URL = "https://relay.invalid"
	relay.Start()
	front := httptest.NewUnstartedServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", relay.Listen
	}})
	certificate, roots := selfSigned(t, "relay.invalid")
	front.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	front.StartTLS()
	t.Cleanup(front.Close)
	var password atomic.Value
	password.Store(plantedSecret)
	proxy := startCompanyProxy(t, front.Listener.Addr().String(), &password)
	machine.Configure(rig.Args{"terminals": false})
	plain := slices.Concat(machine.Env, []string{"SSL_CERT_FILE=" + roots, "HTTPS_PROXY=", "https_proxy=", "NO_PROXY=", "no_proxy="})
	through := func(password string) []string {
		return slices.Concat(plain, []string{"HTTPS_PROXY=http://me:" + password + "@" + proxy})
	}

	machine.Env = through(plantedSecret)
	machine.Pair(relay, "laptop")
	machine.Env = plain // as autostart runs it
	device := machine.StartDevice()
	wantChecks(t, machine.Command("doctor"), "relay=ok through the proxy "+proxy+" (from the pairing)")
	device.Stop()

	password.Store("changed")
	wantChecks(t, machine.Command("doctor"), "relay=fail refuses the user and password")
	device = rig.Start(t, machine.Command("device"))
	device.Expect("not connected.*the proxy " + proxy + ".*refuses the user and password")
	if device.Stop(); strings.Contains(device.Output(), plantedSecret) {
		t.Errorf("the log has the password:\n%s", device.Output())
	}
	machine.Env = through("100%")
	wantChecks(t, machine.Command("doctor"), "relay=fail is not a URL")
	machine.Env = through("changed")
	wantChecks(t, machine.Command("doctor"), "relay=ok from HTTPS_PROXY", "proxy=note autostart")
	rig.Succeed(t, machine.Command("pair", relay.URL))
	machine.Env = plain
	machine.StartDevice()
}
