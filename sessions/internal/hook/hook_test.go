package hook

import (
	"slices"
	"strings"
	"testing"
)

func TestParseMark(t *testing.T) {
	want := Mark{Kind: Done, Serial: 7, Status: -3, ID: 2, Folder: "/a;b\n%0A"}
	if got, ok := ParseMark("D;7;-3;2;/a;b%0A%250A"); !ok || got != want {
		t.Errorf("got %+v", got)
	}
	for _, body := range []string{"", "D", "D;1;;2;", "R;1", "Z;1", "BB;1"} {
		if _, ok := ParseMark(body); ok {
			t.Errorf("%q was accepted", body)
		}
	}
}

func FuzzParseMark(f *testing.F) {
	f.Add("D;7;0;2;/tmp")
	f.Fuzz(func(t *testing.T, body string) {
		if m, ok := ParseMark(body); ok && !strings.HasPrefix(body, string(m.Kind)+";") {
			t.Fatalf("%q gave %+v", body, m)
		}
	})
}

func TestAProfilesArguments(t *testing.T) {
	l, err := NewChannel(false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	for _, c := range []struct {
		install     func(Launch) (*Shell, error)
		given, want string // want is empty for no integration
	}{
		{l.Bash, "--noprofile --norc -il -o vi", "--rcfile d/hook.bash -i -o vi -i"},
		{l.Bash, "--rcfile mine", "--rcfile d/hook.bash -i"},
		{l.Bash, "-lc tmux", ""},
		{l.Bash, "script.sh", ""},
		{l.Zsh, "-lf", "-l -d -i"},
		{l.Zsh, "-c tmux", ""},
		{l.PowerShell, "-NoProfile -ExecutionPolicy Bypass", "-NoProfile -ExecutionPolicy Bypass -NoLogo -NoExit -Command"},
		{l.PowerShell, "-c python", ""},
		{l.PowerShell, "-File x", ""},
	} {
		shell, err := c.install(Launch{Dir: "d", Args: strings.Fields(c.given)})
		want := strings.Fields(c.want)
		if err != nil || (shell == nil) != (c.want == "") || shell != nil && !slices.Equal(shell.Args[:len(want)], want) {
			t.Errorf("%s gave %+v, %v", c.given, shell, err)
		}
	}
}
