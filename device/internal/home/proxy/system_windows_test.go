package proxy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"testing"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// setUserProxy writes the value in which Windows's Settings app keeps the proxy.
func setUserProxy(t *testing.T, list, exceptions, script string) {
	const name, manual, scripted = "DefaultConnectionSettings", 2, 4
	flags := uint32(1 | manual)
	if script != "" {
		flags |= scripted
	}
	var value []byte
	for _, number := range []uint32{0x46, 1, flags} { // the format's version, and a count of changes
		value = binary.LittleEndian.AppendUint32(value, number)
	}
	for _, text := range []string{list, exceptions, script} {
		value = append(binary.LittleEndian.AppendUint32(value, uint32(len(text))), text...)
	}
	key, _, err := registry.CreateKey(registry.CURRENT_USER, `Software\Microsoft\Windows\CurrentVersion\Internet Settings\Connections`, registry.ALL_ACCESS)
	if err != nil {
		t.Fatal(err)
	}
	old, _, absent := key.GetBinaryValue(name)
	t.Cleanup(func() {
		err := key.DeleteValue(name)
		if absent == nil {
			err = key.SetBinaryValue(name, old)
		}
		if err := errors.Join(err, key.Close()); err != nil {
			t.Error(err)
		}
	})
	if err := key.SetBinaryValue(name, append(value, make([]byte, 32)...)); err != nil {
		t.Fatal(err)
	}
}

func TestWindowsSettingsAreRead(t *testing.T) {
	if windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() != nil && os.Getenv("GITHUB_ACTIONS") == "" {
		t.Skip("it changes the user's proxy, so it runs only under Wine and on GitHub's throwaway machines")
	}
	script := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-ns-proxy-autoconfig")
		fmt.Fprint(w, `function FindProxyForURL(url, host) { return host == "relay.invalid" ? "PROXY 127.0.0.1:2" : "DIRECT"; }`)
	}))
	defer script.Close()
	for _, c := range []struct{ name, script, want string }{{"manual", "", "http://127.0.0.1:1"}, {"script", script.URL + "/proxy.pac", "http://127.0.0.1:2"}} {
		t.Run(c.name, func(t *testing.T) {
			setUserProxy(t, "https=127.0.0.1:1", "inside.*;<local>", c.script)
			for host, want := range map[string]string{"relay.invalid": c.want, "inside.invalid": "<nil>"} {
				if got := fmt.Sprint(systemProxy(&url.URL{Scheme: "https", Host: host})); got != want {
					t.Errorf("%s goes through %s, want %s", host, got, want)
				}
				latest.host = ""
			}
		})
	}
}
