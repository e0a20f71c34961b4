package qrcode

import (
	"os"

	"golang.org/x/sys/windows"
)

// allowColour switches on escape sequences, which the classic console has off.
func allowColour(out *os.File) (restore func(), allowed bool) {
	console := windows.Handle(out.Fd())
	var mode uint32
	allowed = windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
	return func() { _ = windows.SetConsoleMode(console, mode) }, allowed
}
