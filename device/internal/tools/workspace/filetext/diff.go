package filetext

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/holdfast/holdfast/protocol/clip"
)

const (
	// MaxDiffBytes is how much of a diff is worth showing.
	MaxDiffBytes = 4 << 10

	diffContext = 2
	// diffReach is how much of a long line is shown on either side of a change.
	diffReach = 400
)

// writeDiff adds hunks for splices of the view until out is past MaxDiffBytes. It
// compares only the lines around the splices, so the file's size does not matter.
func (f *File) writeDiff(out *strings.Builder, splices []Splice) {
	line, counted, addedLines := 0, 0, 0
	for len(splices) > 0 && out.Len() <= MaxDiffBytes {
		from := max(contextStart(f.View, splices[0].Start), counted)
		var changed strings.Builder
		copied, to := from, from
		for len(splices) > 0 && contextStart(f.View, splices[0].Start) <= to && changed.Len()+copied-from < 8*MaxDiffBytes {
			changed.WriteString(f.View[copied:splices[0].Start] + splices[0].New)
			copied, splices = splices[0].End, splices[1:]
			to = contextEnd(f.View, copied)
		}
		if len(splices) > 0 {
			to = min(to, splices[0].Start)
		}
		before, after := f.View[from:to], changed.String()+f.View[copied:to]
		if from > 0 && f.View[from-1] != '\n' {
			before, after = "…"+before, "…"+after
		}
		if to < len(f.View) && !strings.HasSuffix(before, "\n") {
			before, after = before+"…\n", after+"…\n"
		}
		line += strings.Count(f.View[counted:from], "\n")
		// A diff that removes more than this is too long to show anyway.
		out.WriteString(hunks(clip.Head(before, len(after)+8*MaxDiffBytes), after, line, line+addedLines))
		addedLines += strings.Count(after, "\n") - strings.Count(before, "\n")
		line, counted = line+strings.Count(f.View[from:to], "\n"), to
	}
}

// hunks compares two texts that follow the given numbers of lines.
func hunks(before, after string, linesBefore, linesAfter int) string {
	// The edits are the library's own, so they are consistent.
	diff, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), diffContext)
	for _, hunk := range diff.Hunks {
		hunk.FromLine += linesBefore
		hunk.ToLine += linesAfter
	}
	return strings.TrimPrefix(diff.String(), "--- \n+++ \n")
}

// contextStart returns where the lines shown before an offset start.
func contextStart(text string, at int) int {
	for lines, end := 0, at; lines <= diffContext && end >= 0; lines++ {
		from := max(end-diffReach, 0)
		start := from + strings.LastIndexByte(text[from:end], '\n') + 1
		if start == from && from > 0 {
			if lines == 0 {
				return len(clip.Head(text, from))
			}
			break
		}
		at, end = start, start-1
	}
	return at
}

// contextEnd returns where the lines shown after an offset end.
func contextEnd(text string, at int) int {
	for lines := 0; lines <= diffContext; lines++ {
		near := clip.Head(text[at:], diffReach)
		length := strings.IndexByte(near, '\n') + 1
		if length == 0 {
			if lines == 0 || at+len(near) == len(text) {
				at += len(near)
			}
			break
		}
		at += length
	}
	return at
}
