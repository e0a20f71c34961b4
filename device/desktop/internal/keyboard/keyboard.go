// Package keyboard names keys and mouse buttons, and refuses the combinations that
// Windows handles itself instead of giving them to the focused window.
package keyboard

import (
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast/holdfast/protocol"
)

// Key is a Windows virtual-key code. Mouse buttons have them too.
type Key uint16

// The keys that the program treats specially.
const (
	LeftButton   Key = 0x01
	RightButton  Key = 0x02
	MiddleButton Key = 0x04
	Tab          Key = 0x09
	Enter        Key = 0x0D
	Shift        Key = 0x10
	Ctrl         Key = 0x11
	Alt          Key = 0x12
	Escape       Key = 0x1B
	Space        Key = 0x20
	f1           Key = 0x70
)

// Chord is keys that go down in order and come up in reverse.
type Chord []Key

var named = map[string]Key{
	"shift": Shift, "ctrl": Ctrl, "control": Ctrl, "alt": Alt,
	"backspace": 0x08, "tab": Tab, "enter": Enter, "return": Enter, "escape": Escape, "esc": Escape, "space": Space,
	"pageup": 0x21, "pagedown": 0x22, "end": 0x23, "home": 0x24, "left": 0x25, "up": 0x26, "right": 0x27, "down": 0x28,
	"insert": 0x2D, "delete": 0x2E, "menu": 0x5D, "plus": 0xBB, "comma": 0xBC, "minus": 0xBD, "period": 0xBE,
}

var systemKeys = []string{"win", "windows", "lwin", "rwin", "super", "meta", "cmd", "printscreen"}

// Parse reads a chord such as "ctrl-shift-s" or "Ctrl+S".
func Parse(text string) (Chord, error) {
	var chord Chord
	names := strings.Split(strings.ReplaceAll(strings.ToLower(text), "+", "-"), "-")
	for i, name := range names {
		name = strings.TrimSpace(name)
		if slices.Contains(systemKeys, name) {
			return nil, leaves(text)
		}
		key := lookup(name)
		modifier := key == Shift || key == Ctrl || key == Alt
		last := i == len(names)-1
		// Alt alone opens a menu bar. Other bare modifiers switch layouts or Sticky Keys.
		bareAlt := key == Alt && len(names) == 1
		if key == 0 || slices.Contains(chord, key) || modifier == last && !bareAlt {
			return nil, protocol.Errorf(protocol.InvalidArgument, "%.40q is not a key. Give any of ctrl, shift and alt, then one of "+
				"a-z, 0-9, f1-f24, enter, tab, escape, space, backspace, delete, insert, home, end, pageup, pagedown, "+
				"up, down, left, right, menu, plus, minus, comma, period: for example ctrl-s.", text)
		}
		chord = append(chord, key)
	}
	if chord.leavesWindow() {
		return nil, leaves(text)
	}
	return chord, nil
}

func lookup(name string) Key {
	if len(name) == 1 && (name[0] >= 'a' && name[0] <= 'z' || name[0] >= '0' && name[0] <= '9') {
		return Key(strings.ToUpper(name)[0])
	}
	if digits, ok := strings.CutPrefix(name, "f"); ok {
		if n, err := strconv.Atoi(digits); err == nil && n >= 1 && n <= 24 {
			return f1 + Key(n-1)
		}
	}
	return named[name]
}

// leavesWindow covers task switching, the Start menu, Task Manager, launchers,
// and Ctrl-Alt, which is where shortcuts and the watchdog keep their hotkeys.
func (c Chord) leavesWindow() bool {
	ctrl, alt, key := slices.Contains(c, Ctrl), slices.Contains(c, Alt), c[len(c)-1]
	return ctrl && (alt || key == Escape) || alt && (key == Tab || key == Escape || key == Space)
}

func leaves(text string) error {
	return protocol.Errorf(protocol.Forbidden, "%.40q would act outside the session's window. Use the window's own menus or controls.", text)
}
