package autostart

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// Every process of this test binary uses a registry key and an event of its own.
func init() {
	id := cmp.Or(os.Getenv("AUTOSTART_TEST_ID"), rand.Text())
	stopEvent += id
	stopGrace = time.Second // under Wine, Ctrl-Break does not reach the device
	thisService = func() (service, error) { return runEntry{testKey(id), os.Getenv("ELEVATED") != ""}, nil }
}

func testKey(id string) string { return `Software\HoldfastTest` + id }

func isolate(t *testing.T, env *testscript.Env) {
	t.Helper()
	id := rand.Text()
	env.Setenv("AUTOSTART_TEST_ID", id)
	t.Cleanup(func() { deleteKeys(testKey(id)) })
}

func deleteKeys(base string) {
	for _, key := range []string{`\Run`, `\Explorer\StartupApproved\Run`, `\Explorer\StartupApproved`, `\Explorer`, ""} {
		_ = registry.DeleteKey(registry.CURRENT_USER, base+key)
	}
}

func TestRunEntry(t *testing.T) {
	r := runEntry{base: testKey(rand.Text())}
	t.Cleanup(func() { deleteKeys(r.base) })
	e := entry{program: `C:\Zoë & Co\holdfast.exe`, home: `D:\my home\`}
	var command string
	err := errors.Join(r.register(e), withKey(r.runKey(), registry.QUERY_VALUE, func(key registry.Key) (err error) {
		command, _, err = key.GetStringValue(valueName)
		return err
	}))
	if args, _ := windows.DecomposeCommandLine(command); !slices.Equal(args, []string{e.program, "autostart", "supervise", "--detach", e.home}) {
		t.Fatalf("the entry runs %q: %v", args, err)
	}

	key, _, err := registry.CreateKey(registry.CURRENT_USER, r.approvedKey(), registry.SET_VALUE)
	if err := errors.Join(err, key.SetBinaryValue(valueName, []byte{3, 0, 0, 0}), key.Close()); err != nil {
		t.Fatal(err)
	}
	if s, err := r.status(); s.on || err != nil {
		t.Errorf("switched off in Task Manager: %v, %v", s, err)
	}
	err = r.register(e)
	if s, _ := r.status(); !s.on || err != nil {
		t.Errorf("switched on again: %v, %v", s, err)
	}

	e.home += strings.Repeat("x", maxRunCommand)
	if err := r.register(e); err == nil {
		t.Error("registered a command that is too long to run")
	}
}
