package wsl

import (
	"slices"
	"strings"
	"testing"
)

func TestDecodeReadsBothEncodings(t *testing.T) {
	for _, message := range []string{"U\x00b\x00\r\x00\n\x00\xe5\x65\n\x00", "\xff\xfeU\x00b\x00\r\x00\n\x00\xe5\x65\n\x00", "Ub\r\n日\n"} {
		if got := decode([]byte(message)); got != "Ub\r\n日\n" {
			t.Errorf("decode(%q) = %q", message, got)
		}
	}
}

func TestWSLENVIsExtended(t *testing.T) {
	got := withWSLENV([]string{"WSLENV=GOPATH/l:"}, "/u", []string{"A=1", "GOPATH=x", "A=2"})
	want := []string{"WSLENV=GOPATH/l:", "A=1", "GOPATH=x", "A=2", "WSLENV=GOPATH/l:A/u"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// wsl.exe may print notices before the survey, in either encoding.
func FuzzSurveyAfterNotices(f *testing.F) {
	f.Add("")
	f.Add("w\x00s\x00l\x00:\x00\r\x00\n\x00")
	f.Fuzz(func(t *testing.T, notice string) {
		if strings.Contains(notice, "holdfast-survey") || len(notice) > 32<<10 {
			return
		}
		var c Conn
		if messages, ok := c.readSurvey(strings.NewReader(notice)); ok || string(messages) != notice {
			t.Errorf("a notice alone gave %q, %v", messages, ok)
		}
		_, ok := c.readSurvey(strings.NewReader(notice + "\nholdfast-survey\n1000\n/mnt/c/a b\nUTF-8\n/home/dev\n/bin/bash\n/bin/zsh\n"))
		if !ok || c.Root || !c.UTF8 || c.Shared != "/mnt/c/a b" || c.Folder != "/home/dev" || c.Shell != "/bin/bash" || c.UserShell != "/bin/zsh" {
			t.Errorf("got %+v", c)
		}
	})
}
