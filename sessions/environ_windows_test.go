package sessions

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows/registry"
)

// An installer writes the user's variables to the registry, where no running
// process sees them.
func TestAShellGetsVariablesThatWereSetSinceTheProcessStarted(t *testing.T) {
	name, folder := "TEST_"+rand.Text()+"_HOME", t.TempDir()
	Environ()
	key, _, err := registry.CreateKey(registry.CURRENT_USER, "Environment", registry.SET_VALUE)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(key.DeleteValue(name), key.Close())) })
	must(t, key.SetStringValue(name, folder))
	for _, lacking := range []string{"PATHEXT", "ProgramData", "ComSpec"} {
		t.Setenv(lacking, "")
		must(t, os.Unsetenv(lacking))
	}
	t.Setenv("PATH", folder)

	env := Environ()
	system := filepath.Join(os.Getenv("SystemRoot"), "system32")
	for name, want := range map[string]string{name: folder, "PATHEXT": ".EXE", "ProgramData": `:\`, "ComSpec": "cmd.exe", "PATH": system} {
		if got := lookupVariable(env, name); !strings.Contains(strings.ToLower(got), strings.ToLower(want)) {
			t.Errorf("%s is %q, want %q in it", name, got, want)
		}
	}
}
