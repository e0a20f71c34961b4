package screen

import "testing"

func TestAPaintedScreenReadsTheSame(t *testing.T) {
	first, second := New(20, 4), New(20, 4)
	first.Write([]byte("gone\x1b[2J\x1b[2;3H\x1b[1m日本\x1b]0;Ü✜ title\a\x1b[999999999b\x1b[6n\x1b[4;1Hend"))
	second.Write([]byte(first.Paint()))
	if want := "\n  日本\n\nend"; first.Text() != want || second.Text() != want || first.emulator.CursorPosition() != second.emulator.CursorPosition() {
		t.Errorf("got %q and %q", first.Text(), second.Text())
	}
}
