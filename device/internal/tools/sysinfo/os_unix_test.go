//go:build !windows

package sysinfo

import (
	"slices"
	"testing"
)

func TestParseServices(t *testing.T) {
	got := slices.Concat(
		parseSystemd("cron.service loaded active running Regular background program\n\n"),
		parseLaunchd("PID\tStatus\tLabel\n-\t0\tstopped\n12\t0\tcom.apple.Finder\n34\t0\thomebrew.mxcl.redis\n"),
	)
	if !slices.Equal(got, []string{"cron", "homebrew.mxcl.redis"}) {
		t.Errorf("%q", got)
	}
}

func TestAProgramThatFailsIsQuoted(t *testing.T) {
	for script, want := range map[string]string{
		"echo not booted >&2; echo more >&2; exit 1": "sh: not booted (exit status 1)",
		"echo no driver; exit 9":                     "sh: no driver (exit status 9)",
		"exit 2":                                     "sh: exit status 2",
	} {
		if _, err := output(t.Context(), "sh", "-c", script); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
