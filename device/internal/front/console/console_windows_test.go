package console

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/sessions"
)

// TestInAWindowsConsole drives the console through a pseudoconsole. It looks for
// single words, since Wine's console shows escape sequences as text.
func TestInAWindowsConsole(t *testing.T) {
	home := t.TempDir()
	manager := must(sessions.NewManager(sessions.Config{Profiles: map[string]sessions.Profile{"window": {
		Command: must(os.Executable()), Env: map[string]string{"CONSOLE_TEST_ROLE": "device", "CONSOLE_TEST_HOME": home, "NO_COLOR": "1"},
	}}}))
	defer func() { _ = manager.Shutdown(context.Background()) }()
	window := must(manager.StartOpen(t.Context(), "window", sessions.OpenOptions{})).Session()
	press := func(keys, expected string) string {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		from := window.Info().Cursor
		if keys == "" {
			from = 0
		}
		if err := window.Type([]byte(keys)); err != nil {
			t.Fatal(err)
		}
		seen := ""
		for follower := window.Follow(from); !regexp.MustCompile(expected).MatchString(seen); {
			frame, err := follower.Next(ctx)
			if err != nil {
				t.Fatalf("no %s in %q: %v", expected, seen, err)
			}
			seen += string(frame.Data)
		}
		return seen
	}

	press("", "holdfast>")
	id := submit(t, home, "open", `{"profile":"asker"}`).SessionID
	press("sessions\r", "PROFILE(.|\n)*"+id)
	if seen := press("secret asker\r", "hidden|anyway"); strings.Contains(seen, "anyway") {
		press("y\r", "hidden")
	}
	if seen := press("swordfish\r", "Sent"); strings.Contains(seen, "swordfish") {
		t.Errorf("the secret was shown: %q", seen)
	}
	if view := submit(t, home, "read", `{"sessionId":"`+id+`","waitFor":"bytes"}`); !strings.Contains(view.Output, "read 9 bytes") {
		t.Errorf("got %+v", view)
	}

	id = submit(t, home, "open", `{"profile":"asker"}`).SessionID
	press("attach "+id+"\r", "Password")
	press("\x1d", "Detached")
	press("quit\r", "")
	if <-window.Done(); *window.Info().ExitCode != 0 {
		t.Errorf("exit code %d", *window.Info().ExitCode)
	}
}
