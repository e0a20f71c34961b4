package win32

import (
	"fmt"
	"image"
	"slices"
	"unicode/utf16"
	"unsafe"

	"github.com/holdfast/holdfast/device/desktop/internal/keyboard"
)

var (
	sendInput        = user32.NewProc("SendInput")
	mapVirtualKey    = user32.NewProc("MapVirtualKeyW")
	getAsyncKeyState = user32.NewProc("GetAsyncKeyState")
)

// event is an INPUT, laid out as the largest member of its union.
type event struct {
	kind  uint32
	mouse mouseInput
}

type mouseInput struct {
	x, y, data int32
	flags, _   uint32
	_          uintptr
}

type keyInput struct {
	key, scan uint16
	flags     uint32
}

const keyExtended, keyUp, keyUnicode = 1, 2, 4

func send(events ...event) error {
	if len(events) == 0 {
		return nil
	}
	sent, _, err := sendInput.Call(uintptr(len(events)), uintptr(unsafe.Pointer(&events[0])), unsafe.Sizeof(event{}))
	if int(sent) != len(events) {
		return fmt.Errorf("the system took %d of %d input events: %w", sent, len(events), err)
	}
	return nil
}

func keyEvent(input keyInput) event {
	e := event{kind: 1}
	*(*keyInput)(unsafe.Pointer(&e.mouse)) = input
	return e
}

// transition presses or releases a key or a button.
func transition(key keyboard.Key, up bool) event {
	if key <= keyboard.MiddleButton {
		return button(key, up)
	}
	input := keyInput{key: uint16(key), scan: uint16(call(mapVirtualKey, uintptr(key), 0))}
	// Without this flag, Page Up to Delete would be those of the number pad.
	const pageUp, del, menu = 0x21, 0x2E, 0x5D
	if key >= pageUp && key <= del || key == menu {
		input.flags |= keyExtended
	}
	if up {
		input.flags |= keyUp
	}
	return keyEvent(input)
}

func button(key keyboard.Key, up bool) event {
	const leftDown, rightDown, middleDown, swapped = 0x02, 0x08, 0x20, 23
	flags := uint32(middleDown)
	if key != keyboard.MiddleButton {
		// Events name physical buttons, which a left-handed user has swapped.
		if flags = rightDown; (key == keyboard.LeftButton) == (metric(swapped) == 0) {
			flags = leftDown
		}
	}
	if up {
		flags <<= 1
	}
	return event{mouse: mouseInput{flags: flags}}
}

// movement aims at the middle of a pixel, in 65536ths of the virtual screen.
func movement(p image.Point) event {
	const left, top, width, height = 76, 77, 78, 79
	const moveAbsoluteVirtual = 0x0001 | 0x8000 | 0x4000
	scale := func(offset, extent int) int32 { return int32((offset<<16 + 1<<15) / max(extent, 1)) }
	return event{mouse: mouseInput{x: scale(p.X-metric(left), metric(width)), y: scale(p.Y-metric(top), metric(height)), flags: moveAbsoluteVirtual}}
}

func downs(chord keyboard.Chord) (events []event) {
	for _, key := range chord {
		events = append(events, transition(key, false))
	}
	return events
}

func ups(chord keyboard.Chord) (events []event) {
	for _, key := range slices.Backward(chord) {
		events = append(events, transition(key, true))
	}
	return events
}

func (System) Move(p image.Point) error { return send(movement(p)) }

func (System) Click(at image.Point, key keyboard.Key, count int) error {
	clicks := slices.Repeat([]event{button(key, false), button(key, true)}, count)
	return send(slices.Insert(clicks, 0, movement(at))...)
}

func (System) Scroll(at image.Point, notches int) error {
	const wheel, notch = 0x0800, 120
	return send(movement(at), event{mouse: mouseInput{flags: wheel, data: int32(-notches * notch)}})
}

func (System) Tap(chord keyboard.Chord) error { return send(append(downs(chord), ups(chord)...)...) }

func (System) Press(chord keyboard.Chord) error { return send(downs(chord)...) }

// Release fails only on the secure desktop, and switching to that resets the keys.
func (System) Release(chord keyboard.Chord) { _ = send(ups(chord)...) }

func (System) Type(r rune) error {
	var events []event
	for _, unit := range utf16.AppendRune(nil, r) {
		events = append(events, keyEvent(keyInput{scan: unit, flags: keyUnicode}), keyEvent(keyInput{scan: unit, flags: keyUnicode | keyUp}))
	}
	return send(events...)
}

func (System) UserHolding() bool {
	const leftWin, rightWin, down = 0x5B, 0x5C, 0x8000
	return slices.ContainsFunc([]keyboard.Key{keyboard.Shift, keyboard.Ctrl, keyboard.Alt, leftWin, rightWin, keyboard.LeftButton, keyboard.RightButton, keyboard.MiddleButton},
		func(key keyboard.Key) bool { return call(getAsyncKeyState, uintptr(key))&down != 0 })
}
