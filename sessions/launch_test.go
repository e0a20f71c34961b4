package sessions

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/sessions/internal/pty/ptytest"
)

// launchPlain starts a profile's shell with no integration.
func launchPlain(t *testing.T, req launchRequest) (*ptytest.Driver, error) {
	t.Helper()
	req.cols, req.rows, req.dir = 200, 30, t.TempDir()
	terminal, err := launch(t.Context(), req, func(s shellInfo) ([]string, []string, error) {
		file := filepath.Join(s.dir, "hook")
		if s.wsl {
			file = s.dir + "/hook"
		}
		return s.args, []string{"HOOK_FILE=" + file}, nil
	})
	if err != nil {
		return nil, err
	}
	return ptytest.Drive(t, terminal), nil
}

func TestShellKinds(t *testing.T) {
	for command, want := range map[string]shellKind{
		"/bin/bash": shellBash, "bash5": shellBash, "zsh-5.9": shellZsh, "pwsh-preview": shellPwsh,
		`C:\Program Files\PowerShell\7\PWSH.EXE`: shellPwsh, "cmd.exe": shellOther, "/opt/bash/fish": shellFish,
	} {
		if got := kindOf(command); got != want {
			t.Errorf("%s is of kind %d, want %d", command, got, want)
		}
	}
}

func TestStartFolder(t *testing.T) {
	home, elsewhere := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	deep := filepath.Join(home, "a", "~b")
	if err := errors.Join(os.MkdirAll(deep, 0o700), os.WriteFile(filepath.Join(home, "file"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for steps, want := range map[[2]string]string{
		{"", ""}: home, {elsewhere, "~"}: home, {"~/a", "~b"}: deep, {"", "a/~b"}: deep,
		{"missing", elsewhere}: elsewhere, {"", "missing"}: "", {"", "file"}: "", {"", "a\x00"}: "",
	} {
		if got, err := startFolder(steps[:]...); got != want || errors.Is(err, ErrNoFolder) != (want == "") {
			t.Errorf("%q: got %q and %v, want %q", steps, got, err, want)
		}
	}
}

func TestProgramIsNotTakenFromTheCurrentFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", ".")
	if err := os.WriteFile("planted.exe", nil, 0o700); err != nil { //nolint:gosec // It must pass for a program.
		t.Fatal(err)
	}
	_, err := launchPlain(t, launchRequest{profile: Profile{Command: "planted.exe"}})
	if err == nil || !strings.Contains(err.Error(), `"planted.exe" was not found`) {
		t.Errorf("got %v", err)
	}
}
