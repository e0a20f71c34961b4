package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// lastLine ends each stream, and shows that it was read to its end.
const lastLine = "the end"

// streams floods a session with output that is not plain: with colours, and as
// Windows's console paints it, which is how ssh brings it to any system.
func (b *bench) streams() {
	for _, stream := range []struct {
		what string
		line func(n int) string
	}{{"coloured lines", colouredLine}, {"lines as Windows's console paints them", paintedLine}} {
		var data bytes.Buffer
		lines := b.lines / 10
		for n := range lines {
			data.WriteString(stream.line(n))
		}
		file := filepath.Join(b.TempDir(), "stream")
		rig.Must(b, os.WriteFile(file, append(data.Bytes(), lastLine+"\n"...), 0o600))

		command, server := "cat "+file, b.startStdio(nil)
		b.echoHi(server.Client)
		times := b.byTurns(1, b.barePTY(bareBash, command, lastLine), b.run(server.Client, rig.Args{"command": command, "waitMs": 40000}, lastLine))
		floor, ours := times[0].p50(), times[1].p50()
		b.report(row{
			what: fmt.Sprintf("`cat` of %d %s", lines, stream.what), floor: span(floor) + " (draining the PTY)",
			ours: against(ours, floor), target: "1.2×", met: ratio(ours, floor) <= 1.2,
		})
		peak := b.peak(server.pid)
		b.report(row{what: "Peak memory after those", ours: peak.String(), target: "60 MiB", met: peak <= 60})
	}
}

func colouredLine(n int) string {
	return fmt.Sprintf("\x1b[2m12:00:%02d\x1b[0m \x1b[32mINFO\x1b[0m request \x1b[1;36m%d\x1b[0m served in \x1b[33m%d ms\x1b[0m\n", n%60, n, n%97)
}

// paintedLine gives by turns a short line, a padded one, and one that wraps on
// the bottom row of a screen of 160 by 40.
func paintedLine(n int) string {
	row := fmt.Sprintf("%-10d%s", n, strings.Repeat("0123456789", 15))
	switch n % 3 {
	case 0:
		return "\x1b[32m" + row[:40] + "\x1b[m\x1b[K\n"
	case 1:
		return row[:155] + "     \n"
	}
	return row + "\n\x1b[?25l\x1b[39;160H9" + row[:30] + "\x1b[?25h\n"
}
