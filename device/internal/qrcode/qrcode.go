// Package qrcode draws a QR code in a terminal, for a phone to scan.
package qrcode

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
	"rsc.io/qr"
)

// quietZone is the light border that scanners need, in modules.
const quietZone = 4

// Print draws text's code on out. It draws nothing unless out is a terminal
// that is wide enough, so the caller shows the text too.
func Print(out *os.File, text string) error {
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return fmt.Errorf("make a QR code: %w", err)
	}
	if cols, _, err := term.GetSize(int(out.Fd())); err != nil || 0 < cols && cols < code.Size+2*quietZone {
		return nil //nolint:nilerr // not a terminal
	}
	restore, coloured := allowColour(out)
	if !coloured {
		return nil
	}
	defer restore()
	_, err = io.WriteString(out, draw(code))
	return err
}

// draw puts two modules in each cell, black on white whatever the theme.
func draw(code *qr.Code) string {
	var out strings.Builder
	for y := -quietZone; y < code.Size+quietZone; y += 2 {
		out.WriteString("\x1b[38;5;16;48;5;231m")
		for x := -quietZone; x < code.Size+quietZone; x++ {
			switch upper, lower := code.Black(x, y), code.Black(x, y+1); {
			case upper && lower:
				out.WriteRune('█')
			case upper:
				out.WriteRune('▀')
			case lower:
				out.WriteRune('▄')
			default:
				out.WriteRune(' ')
			}
		}
		out.WriteString("\x1b[m\n")
	}
	return out.String()
}
