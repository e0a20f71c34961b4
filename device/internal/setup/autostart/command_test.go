package autostart

import (
	"strings"
	"testing"
)

func TestATunnelsAdviceNamesTheVariablesThatAreLeftBehind(t *testing.T) {
	variables := map[string]string{"HOLDFAST_NOTIFY_URL": "https://ntfy.example/private"}
	advice := tunnelAdvice(func(name string) string { return variables[name] })
	if !strings.Contains(advice, "relay claim") || !strings.Contains(advice, ": HOLDFAST_NOTIFY_URL.") || strings.Contains(advice, "private") {
		t.Errorf("the advice is: %s", advice)
	}
}
