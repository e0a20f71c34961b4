package clip

import (
	"strings"
	"testing"
)

func TestHeadKeepsEveryWholeCharacterThatFits(t *testing.T) {
	const text = "aé表😀z"
	for limit := -1; limit <= len(text)+1; limit++ {
		want := ""
		for _, character := range strings.Split(text, "") {
			if len(want+character) > limit {
				break
			}
			want += character
		}
		if got := Head(text, limit); got != want {
			t.Errorf("Head(%d) = %q, want %q", limit, got, want)
		}
	}
	if got := Head([]byte("\x80\x80\x80\x80\x80\x80"), 5); len(got) != 5 {
		t.Errorf("bytes that are not UTF-8 were cut to %d", len(got))
	}
	if cut, whole := Ellipsis(text, 4), Ellipsis(text, len(text)); cut != "aé…" || whole != text {
		t.Errorf("Ellipsis gave %q and %q", cut, whole)
	}
}
