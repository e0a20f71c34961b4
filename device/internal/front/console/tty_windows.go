package console

import (
	"io"
	"os"
	"unicode/utf16"

	"golang.org/x/sys/windows"
	"golang.org/x/term"
)

// takeTerminal makes a console act as a raw Unix terminal does: keys arrive as
// escape sequences, and a line feed only moves down.
func takeTerminal(in, out *os.File) (restore func(), err error) {
	output := windows.Handle(out.Fd())
	var mode uint32
	if err := windows.GetConsoleMode(output, &mode); err != nil {
		return nil, err
	}
	const sequences = windows.ENABLE_PROCESSED_OUTPUT | windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING | windows.DISABLE_NEWLINE_AUTO_RETURN
	if err := windows.SetConsoleMode(output, mode|sequences); err != nil {
		return nil, err
	}
	state, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		_ = windows.SetConsoleMode(output, mode)
		return nil, err
	}
	return func() {
		_ = term.Restore(int(in.Fd()), state)
		_ = windows.SetConsoleMode(output, mode)
	}, nil
}

func inForeground(*os.File) bool { return true }

// keyReader reads the console itself, because os.File takes Ctrl-Z for the end
// of input. The buffer must hold 4 KiB.
func keyReader(in *os.File) io.Reader {
	var units [1024]uint16
	held := 0 // 1 while units begins with the first half of a surrogate pair
	return readerFunc(func(buffer []byte) (int, error) {
		var read uint32
		if err := windows.ReadConsole(windows.Handle(in.Fd()), &units[held], uint32(len(units)-held), &read, nil); err != nil {
			return 0, err
		}
		whole := held + int(read)
		if held = 0; whole > 0 && units[whole-1]&0xfc00 == 0xd800 {
			whole, held = whole-1, 1
		}
		n := copy(buffer, string(utf16.Decode(units[:whole])))
		if held == 1 {
			units[0] = units[whole]
		}
		return n, nil
	})
}

func notifyResize(chan<- os.Signal) (stop func()) { return func() {} }
