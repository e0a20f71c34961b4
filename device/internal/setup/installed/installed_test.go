package installed

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestWhyTemporary(t *testing.T) {
	temp, other := t.TempDir(), filepath.FromSlash("/opt/user")
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	t.Setenv("HOLDFAST_TEMPORARY", "")
	for dir, want := range map[string]string{
		temp + "/unzipped":                                     "it is in " + temp,
		temp + "/go-build123/b001/exe":                         "`go run` built it",
		other + "/.cache/go-build/ab/x":                        "`go run` built it",
		other + "/cache/ab/" + strings.Repeat("ab", 32) + "-d": "`go run` built it",
		temp + "-tools":                                        "",
		other + "/go-builders/bin":                             "",
	} {
		if got := whyTemporary(filepath.Join(dir, "holdfast")); got != want {
			t.Errorf("%s: got %q, want %q", dir, got, want)
		}
	}
	t.Setenv("HOLDFAST_TEMPORARY", "1")
	if _, err := Executable(); err == nil || !strings.Contains(err.Error(), "a launcher started it); install it with install.ps1") {
		t.Errorf("got %v", err)
	}
}
