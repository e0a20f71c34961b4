package hook

import (
	"strings"
	"testing"
)

func FuzzJoinLinesOnlyAddsBraces(f *testing.F) {
	for _, seed := range []string{"set -u\n: $A\necho", "alias a='b'\n: ${A:?}\n", "cat <<-'A' <<B\n${C?}\nA\n${D?}\nB\n", "#\nset -u; shopt -s extglob\n@(a)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		joined := JoinLines(command)
		head := preamble().FindString(command)
		if joined != command && joined != head+"{ "+command[len(head):]+"\n\n}" || head != "" && !strings.HasSuffix(head, "\n") {
			t.Errorf("%q became %q", command, joined)
		}
	})
}
