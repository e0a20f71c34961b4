package pair

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/pairapi"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// offering is a relay that starts a pairing, and refuses everything else.
func offering(version int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == pairapi.StartPath {
			fmt.Fprintf(w, `{"version":%d,"code":"AAAA-AAAA","ticket":"t","seconds":600}`, version)
			return
		}
		http.Error(w, `{"reason":"revoked"}`, http.StatusUnauthorized)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	website := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Hello</h1>") })
	cases := map[string]string{
		untrusted.URL: "TLS certificate",
		website:       "does not answer as a Holdfast relay",
		strings.Replace(website, "http:", "https:", 1): "does not speak TLS",
		serve(t, http.NotFound):                        "404 Not Found",
		serve(t, offering(link.Version+1)):             "Upgrade Holdfast on this machine",
		serve(t, offering(-1)):                         "Upgrade the relay",
		serve(t, offering(link.Version)):               "takes no WebSocket",
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	cases[closed.URL] = "takes no connection"
	for url, want := range cases {
		_, err := byCode(t.Context(), url, "laptop", func(vault.Pairing) error { return errors.New("it stored something") })
		if !is[*Problem](err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	for want, err := range map[string]error{"spelling": &net.DNSError{IsNotFound: true}, "in time": context.DeadlineExceeded} {
		if got := explain("https://relay.example.com", err).Error(); !strings.Contains(got, want) {
			t.Errorf("want %q, got %s", want, got)
		}
	}
}

func TestACredentialReadsTheSameHoweverItIsPiped(t *testing.T) {
	for _, e := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, end := range []string{"", "\n", " \r\n\r\n"} {
			piped, _ := e.NewEncoder().String("hfd_ABC" + end)
			if got, err := firstLine(strings.NewReader(piped)); got != "hfd_ABC" || err != nil {
				t.Errorf("%q is read as %q, %v", piped, got, err)
			}
		}
	}
}

func TestAPairingMadeMeanwhileIsKept(t *testing.T) {
	home := t.TempDir()
	first, second := openSlot(home), openSlot(home)
	kept := vault.Pairing{URL: "https://one.example.com", Token: "one"}
	if err := first.save(kept); err != nil {
		t.Fatal(err)
	}
	err := second.save(vault.Pairing{URL: "https://two.example.com", Token: "two"})
	if now := openSlot(home).held; err == nil || now != kept {
		t.Fatalf("the second save gives %v, and leaves %v", err, now)
	}
}
