// Package patch reads unified diffs and the "*** Begin Patch" form, and finds
// where their hunks belong in a text.
//
// Models miscount lines, so a hunk is placed by its content. Where that leaves
// a choice, the patch is refused.
package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const byteOrderMark = "\uFEFF"

// Op is what happens to a file.
type Op int

// The operations.
const (
	Update Op = iota
	Add
	Delete
)

// File is the part of a patch that concerns one file.
type File struct {
	Op   Op
	Path string
	// To is the new path of a file that moves.
	To string
	// Executable is set for a new file with git's mode 100755.
	Executable bool
	// FromGit is set for a file with git's own header, whose hunks give its exact bytes.
	FromGit bool
	Hunks   []Hunk

	// indentedHeading is the line after the hunks, if it was read as a heading
	// although it is indented like context.
	indentedHeading string
	commit          int // its place in a series of patches
}

// Hunk is a run of context, removed and added lines.
type Hunk struct {
	// Anchors are lines that come before the hunk, outermost first.
	Anchors []string
	// Start is the number of lines before the hunk, or -1 if the patch has none.
	Start int
	Lines []Line
	// AtEnd says that the hunk reaches the end of the file.
	AtEnd bool
	// OldBare and NewBare say that the file's last line has no line end, before
	// and after.
	OldBare, NewBare bool

	// open is set for the last hunk of a unified diff that nothing closes.
	open *openEnd
}

// Line is one line of a hunk. Its Kind is ' ', '-' or '+'.
type Line struct {
	Kind byte
	Text string
	// CR says that the line ends in \r\n though the patch's own lines do not, as
	// in git's diff of a Windows file.
	CR bool
}

// Content returns the text of an added file.
func (f File) Content() string {
	var content strings.Builder
	bare := false
	for _, hunk := range f.Hunks {
		for _, line := range hunk.Lines {
			content.WriteString(line.Text)
			if line.CR {
				content.WriteByte('\r')
			}
			content.WriteByte('\n')
		}
		bare = hunk.NewBare
	}
	if bare {
		return strings.TrimSuffix(content.String(), "\n")
	}
	return content.String()
}

// Parse reads a patch in either form. With an error, it returns the files that it
// had read so far, which are good only for their paths.
func Parse(patch string) ([]File, error) {
	s := newScanner(patch)
	parse := parseUnified
	if first := slices.IndexFunc(s.lines, func(line string) bool {
		return opensEnvelope(strings.TrimSpace(line)) || hasPrefix(line, "@@", "+++ ", "diff --git ")
	}); first >= 0 && opensEnvelope(strings.TrimSpace(s.lines[first])) {
		s.at, parse = first, parseEnvelope
		s.dedent()
	}
	files, err := parse(s)
	if err != nil {
		return files, err
	}
	if len(files) == 0 {
		return nil, errors.New("it names no file: expected --- and +++ lines, or *** Begin Patch")
	}
	for _, file := range files {
		if err := file.check(); err != nil {
			return files, err
		}
	}
	return files, nil
}

func (f File) check() error {
	if f.Path == "" {
		return errors.New("a file's header has no path")
	}
	if f.Op == Update && f.To == "" && len(f.Hunks) == 0 {
		return fmt.Errorf("it has no hunk for %s", f.Path)
	}
	for _, hunk := range f.Hunks {
		if f.Op == Add && slices.ContainsFunc(hunk.old(), func(line string) bool { return line != "" }) {
			return fmt.Errorf("every line of the new file %s must start with +", f.Path)
		}
	}
	return nil
}

type scanner struct {
	lines []string
	cr    []bool // for Line.CR
	at    int
	// unended is set if the last line has no line end.
	unended bool
}

func newScanner(patch string) *scanner {
	s := &scanner{unended: !strings.HasSuffix(patch, "\n")}
	// If a header ends in \r\n, the patch itself was saved that way.
	savedAsCRLF := false
	for line := range strings.Lines(patch) {
		if hasPrefix(strings.TrimLeft(line, " \t\uFEFF"), "+++ ", "*** ", "diff --git ") {
			savedAsCRLF = strings.HasSuffix(line, "\r\n")
			break
		}
	}
	for line := range strings.Lines(strings.TrimPrefix(patch, byteOrderMark)) {
		if line = strings.TrimSuffix(line, "\n"); savedAsCRLF {
			line = strings.TrimSuffix(line, "\r")
		}
		line, cr := strings.CutSuffix(line, "\r")
		s.lines, s.cr = append(s.lines, line), append(s.cr, cr)
	}
	return s
}

func (s *scanner) done() bool { return s.at >= len(s.lines) }

// peek returns the line that is ahead lines further on, or "" past the end.
func (s *scanner) peek(ahead int) string {
	if s.at+ahead >= len(s.lines) {
		return ""
	}
	return s.lines[s.at+ahead]
}

// take consumes the current line if it has the prefix, and returns the rest.
func (s *scanner) take(prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(s.peek(0), prefix)
	if ok {
		s.at++
	}
	return strings.TrimSpace(rest), ok
}

func (s *scanner) fail(problem string) error {
	return fmt.Errorf("line %d (%.80q) %s", s.at+1, s.peek(0), problem)
}

// heading reads the @@ lines that open a hunk. The counts are -1 where they
// give none.
func (s *scanner) heading() (hunk Hunk, oldCount, newCount int) {
	hunk.Start, oldCount, newCount = -1, -1, -1
	for ; hasPrefix(s.peek(0), "@@"); s.at++ {
		if start, before, after, numbered := parseRange(s.peek(0)); numbered {
			hunk.Start, oldCount, newCount = start, before, after
			continue
		}
		anchor, _, closed := strings.Cut(s.peek(0)[2:], "@@")
		anchor = strings.TrimSpace(anchor)
		// Models put "..." or "-x,y +x,y" for numbers that they do not know.
		if placeholder := strings.Trim(anchor, ".…") == "" || closed && anchor[0] == '-'; !placeholder {
			hunk.Anchors = append(hunk.Anchors, anchor)
		}
	}
	return hunk, oldCount, newCount
}

// body reads a hunk's lines until it meets another kind of line, or ends returns
// true. An empty line is context that has lost its space, unless it is at the
// hunk's end. Those are left out, and counted in blanks.
func (s *scanner) body(hunk *Hunk, ends func() bool) (blanks int) {
	for ; !s.done() && !ends(); s.at++ {
		line := s.peek(0)
		switch {
		case line == "":
			hunk.Lines = append(hunk.Lines, Line{Kind: ' '})
			blanks++
			continue
		case hasPrefix(line, " ", "-", "+"):
			hunk.Lines = append(hunk.Lines, Line{line[0], line[1:], s.cr[s.at]})
		case (hasPrefix(line, `\ `) || line == `\`) && len(hunk.Lines) > 0:
			kind := hunk.Lines[len(hunk.Lines)-1].Kind
			hunk.OldBare, hunk.NewBare, hunk.AtEnd = hunk.OldBare || kind != '+', hunk.NewBare || kind != '-', true
		default:
			hunk.Lines = hunk.Lines[:len(hunk.Lines)-blanks]
			return blanks
		}
		blanks = 0
	}
	hunk.Lines = hunk.Lines[:len(hunk.Lines)-blanks]
	return blanks
}

func hasPrefix(line string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}
