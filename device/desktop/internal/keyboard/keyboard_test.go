package keyboard

import (
	"slices"
	"testing"

	"github.com/holdfast/holdfast/protocol"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Chord{
		"a": {'A'}, "f": {'F'}, "F12": {0x7B}, "Ctrl+S": {Ctrl, 'S'}, "ctrl + shift + 1": {Ctrl, Shift, '1'},
		"alt": {Alt}, "alt-f4": {Alt, 0x73}, "ctrl-tab": {Ctrl, Tab},
	} {
		if got, err := Parse(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for code, texts := range map[protocol.Code][]string{
		protocol.Forbidden: {
			"win", "Win+R", "shift-meta-s", "alt-tab", "shift-alt-tab", "alt-esc", "alt-space", "ctrl-escape",
			"ctrl-shift-esc", "ctrl-alt-delete", "alt-ctrl-backspace", "printscreen",
		},
		protocol.InvalidArgument: {"", "ctrl-", "shift", "alt-shift", "a-b", "ctrl-ctrl-a", "f25", "é", "a-ctrl"},
	} {
		for _, text := range texts {
			if _, err := Parse(text); err == nil || protocol.AsError(err).Code != code {
				t.Errorf("%q gave %v, want %s", text, err, code)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("ctrl-shift-s")
	f.Add("Alt+Tab")
	f.Fuzz(func(t *testing.T, text string) {
		chord, err := Parse(text)
		both := func(a, b Key) bool { return slices.Contains(chord, a) && slices.Contains(chord, b) }
		const leftWin, rightWin = 0x5B, 0x5C
		if err == nil && (len(chord) == 0 || both(Alt, Tab) || both(Ctrl, Escape) || both(Ctrl, Alt) ||
			slices.ContainsFunc(chord, func(k Key) bool { return k <= MiddleButton || k == leftWin || k == rightWin })) {
			t.Errorf("%q gave %v", text, chord)
		}
	})
}
