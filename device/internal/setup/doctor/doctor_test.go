package doctor

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/checkup"
	"github.com/holdfast/holdfast/protocol/link"
)

func want(t *testing.T, check checkup.Check, status checkup.Status, text string) {
	t.Helper()
	if check.Status != status || !strings.Contains(check.Detail+check.Remedy, text) {
		t.Errorf("want %s and %q, got %+v", status, text, check)
	}
}

func TestOnlyWindowsRefusesElevation(t *testing.T) {
	want(t, checkRights("windows", false, false), checkup.OK, "ordinary user")
	want(t, checkRights("windows", true, false), checkup.Failed, "allowElevated")
	want(t, checkRights("windows", true, true), checkup.Note, "administrator")
	want(t, checkRights("linux", true, false), checkup.Note, "root")
}

func TestVersions(t *testing.T) {
	for _, c := range []struct {
		build  string
		link   int
		status checkup.Status
		text   string
	}{
		{build.Version(), link.Version, checkup.OK, "both run"},
		{"v99.0.0", link.Version, checkup.Note, "v99.0.0"},
		{"v99.0.0", link.Version + 1, checkup.Failed, "Upgrade Holdfast on this machine"},
	} {
		relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"deviceId":"laptop","build":%q,"version":%d}`, c.build, c.link)
		}))
		t.Cleanup(relay.Close)
		home := t.TempDir()
		if err := vault.Open(home).SavePairing(vault.Pairing{URL: relay.URL, Token: "hfd_x"}); err != nil {
			t.Fatal(err)
		}
		checks := checkRelay(t.Context(), home)
		want(t, checks[len(checks)-1], c.status, c.text)
	}
}

func TestAProcessIsJudgedByItsLatestLinkState(t *testing.T) {
	home, events := t.TempDir(), new(control.Feed)
	server := control.NewServer(control.Config{Role: "device", Events: events})
	defer server.Close()
	if err := server.Listen(home); err != nil {
		t.Fatal(err)
	}
	events.Publish(control.Event{Kind: control.KindLink, Text: "not connected", Problem: true})
	want(t, checkProcesses(t.Context(), home)[0], checkup.Failed, "not connected")
	events.Publish(control.Event{Kind: control.KindLink, Text: "connected"})
	want(t, checkProcesses(t.Context(), home)[0], checkup.OK, "is connected")
}

func TestTheHomeMustBeWritable(t *testing.T) {
	parent := t.TempDir()
	if check := checkHome(filepath.Join(parent, "not", "yet")); check.Status != checkup.OK {
		t.Errorf("a home that can be made: %+v", check)
	}
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("the check left %v", left)
	}
	if runtime.GOOS == "windows" || os.Geteuid() == 0 {
		return // a folder's mode stops neither
	}
	if err := os.Chmod(parent, 0o500); err != nil {
		t.Fatal(err)
	}
	for _, home := range []string{parent, filepath.Join(parent, "not", "yet")} {
		if check := checkHome(home); check.Status != checkup.Failed {
			t.Errorf("in a read-only folder: %+v", check)
		}
	}
}

func TestAnIntegrationNeedsItsProgram(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	checks := checkSettings(t.TempDir(), config.Config{Integrations: map[string]config.Integration{
		"gone": {Command: "no-such-server"}, "here": {Command: self}, "remote": {URL: "https://example.com/mcp"},
	}})
	if len(checks) != 2 || checks[1].Name != "integration gone" {
		t.Fatalf("got %+v", checks)
	}
	want(t, checks[1], checkup.Failed, "program is not found")
}

func TestAPauseIsNoted(t *testing.T) {
	home := t.TempDir()
	if err := errors.Join(approval.SavePause(home, true), os.WriteFile(config.Path(home), []byte(`{"terminals": false}`), 0o600)); err != nil {
		t.Fatal(err)
	}
	want(t, Command{}.examine(t.Context(), home)[1], checkup.Note, "resume")
}
