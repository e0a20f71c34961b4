package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A unified diff has no closing line, so one that was cut short can look whole.
// Its counts would tell, but models also get those wrong in patches that are
// whole. So a last hunk is refused if a correct diff, cut at some byte, could
// have given it and lost a change by that.

const cutShort = `has no line break after it, so the patch may have been cut short. If it is whole, send it again with \n at its end`

// counts are the numbers of lines that a hunk has before and after its change.
type counts struct{ before, after int }

// openEnd describes a hunk that may go on beyond the end of the patch.
type openEnd struct {
	declared counts // by its @@ line
	missing  counts // from those
	unended  bool   // its last line has no line end
}

// stopsInHeader reports whether the patch ends with the current line, and that
// line is the start of a header.
func (s *scanner) stopsInHeader() bool {
	line := s.peek(0)
	return s.unended && s.at == len(s.lines)-1 && slices.ContainsFunc([]string{"@@", "diff --git "}, func(header string) bool {
		return strings.HasPrefix(header, line)
	})
}

// closes reports whether a line shows that the hunk before it was written to its end.
func closes(line string) bool {
	return opensNext(line) || isFence(line) || line == "-- " || line == endPatch || line == "EOF"
}

func opensNext(line string) bool { return hasPrefix(line, "@@", "diff ", "--- ") || opensCommit(line) }

func isFence(line string) bool { return hasPrefix(line, "```", "~~~") }

// breaksOff reports whether the current line, at which a hunk has stopped, may be one
// of its own that has lost its first character. The rest of the hunk would then be
// dropped as prose. Only exact counts rule that out.
func (s *scanner) breaksOff(hunk *Hunk, declared counts, blanks int) bool {
	missing := hunk.missing(declared)
	exact := declared.before >= 0 && missing.before == missing.after && missing.after >= 0 && missing.after <= blanks
	line := s.peek(0)
	if exact || s.done() || hunk.NewBare || opensEnvelope(line) || closes(line) && !isFence(line) {
		return false
	}
	rest := s.lines[s.at:]
	if next := slices.IndexFunc(rest, opensNext); next >= 0 {
		rest = rest[:next]
	}
	resumes := slices.ContainsFunc(rest, func(line string) bool { return hasPrefix(line, " ") && strings.TrimSpace(line) != "" })
	short := missing.after > blanks
	if isFence(line) {
		return short && resumes
	}
	return short || resumes || blanks == 0
}

// missing returns how many of its declared lines a hunk lacks.
func (h Hunk) missing(declared counts) counts {
	if declared.before < 0 {
		return counts{}
	}
	return counts{declared.before - len(h.old()), declared.after - h.count('+') - h.count(' ')}
}

// checkEnd looks at a hunk that has just been read, and was followed by so many
// blank lines. What only the file can decide is left for checkWhole.
func (s *scanner) checkEnd(file *File, hunk *Hunk, declared counts, blanks int) error {
	if s.breaksOff(hunk, declared, blanks) {
		return s.fail("does not start with a space, + or -, so the hunk above it may have been cut short there. Add that character, or remove the line")
	}
	if hunk.NewBare || slices.ContainsFunc(s.lines[s.at:], closes) {
		return nil
	}
	end := &openEnd{declared: declared, missing: hunk.missing(declared), unended: s.done() && s.unended && blanks == 0}
	if end.unended && hasPrefix(s.lines[s.at-1], "+", "-") {
		s.at--
		return s.fail(cutShort)
	}
	// A hunk with more lines than it declares is miscounted, so its counts show
	// nothing, unless it stops among the changed lines and lacks new ones.
	missing := end.missing
	miscounted := min(missing.before, missing.after) < 0 && (missing.after <= 0 || hunk.endsInContext())
	if miscounted || missing.before == missing.after && missing.after <= blanks {
		end.missing = counts{}
	}
	if file.Op == Add && end.missing.after > 0 {
		return fmt.Errorf("the hunk of %s %w", file.Path, end.refusal())
	}
	hunk.open = end
	return nil
}

func (e *openEnd) refusal() error {
	return fmt.Errorf("has %d old and %d new lines where its @@ line says %d and %d, so the patch may have been cut short. Send it whole, or correct the counts",
		e.declared.before-e.missing.before, e.declared.after-e.missing.after, e.declared.before, e.declared.after)
}

func (h Hunk) endsInContext() bool { return h.Lines[len(h.Lines)-1].Kind == ' ' }

func (h Hunk) count(kind byte) (n int) {
	for _, line := range h.Lines {
		if line.Kind == kind {
			n++
		}
	}
	return n
}

// checkWhole refuses a hunk, placed at a line, that may have lost part of itself.
func (d *document) checkWhole(hunk Hunk, at int) error {
	end, old := hunk.open, hunk.old()
	if end == nil {
		return nil
	}
	if last := hunk.Start + len(old) - 1; end.unended && at != hunk.Start && len(old) > 0 && last < d.length() &&
		d.fits(Hunk{}, old[:len(old)-1], hunk.Start, sameTrimmed) && strings.HasPrefix(d.line(last), old[len(old)-1]) {
		return errors.New("ends in a line that " + cutShort) // and so fits in the wrong place
	}
	removesLastLine := hunk.Lines[len(hunk.Lines)-1].Kind == '-' && at+len(old) == d.length()
	if removesAll := end.declared.after == 0 && at == 0; removesLastLine && !removesAll && !hunk.OldBare && !strings.HasSuffix(d.text, "\n") {
		return errors.New(`removes a last line that has no line end, so the patch may have been cut short. End it with the line "\ No newline at end of file"`)
	}
	if end.missing == (counts{}) {
		return nil
	}
	leading := slices.IndexFunc(hunk.Lines, func(line Line) bool { return line.Kind != ' ' })
	// The declared lines cannot all be there if they run past the file's end.
	beyondFile := at + end.declared.before - d.length()
	switch {
	case leading < 0:
	case beyondFile > 0 && (hunk.endsInContext() || at+len(old) == d.length() && end.missing.after <= end.missing.before):
		return nil
	case beyondFile < 0 && hunk.endsInContext() && min(end.missing.before, end.missing.after) < leading:
		return nil // a lost change would have had as much context after it as the first has before
	}
	return end.refusal()
}
