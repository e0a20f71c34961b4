package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

// Paths says what happens to which paths, and nothing of their contents.
func (b *Batch) Paths() string {
	// A name that could not be parsed is given as the caller wrote it.
	show := func(name roots.Name, written string) string {
		if name == (roots.Name{}) {
			return fmt.Sprintf("%.256q", written)
		}
		return name.Quoted()
	}
	lines := make([]string, len(b.items))
	for i, it := range b.items {
		if lines[i] = it.verb() + " " + show(it.name, it.Path); it.Op == Move {
			lines[i] += " to " + show(it.to, it.To)
		}
	}
	return strings.Join(slices.Compact(lines), "; ")
}

func (it item) verb() string {
	if it.Op == Create || it.Op == Move || it.Op == Delete {
		return string(it.Op)
	}
	return "edit"
}

// Summary spells out the whole batch for the owner, so that two batches with
// different effects never read alike. Every line of the caller's text has a
// prefix, so none can pass for a heading. It looks at the disk for what a path
// alone does not say: whether it is a folder, or goes through a link.
func (b *Batch) Summary(set *roots.Set) string {
	s := summary{set: set, kinds: map[roots.Name]string{}}
	for _, it := range b.items {
		s.heading(it)
		switch {
		case it.source != nil:
		case it.Op == Replace:
			sayEnd := strings.HasSuffix(it.Old, "\n") || strings.HasSuffix(*it.New, "\n")
			s.text("- ", it.Old, sayEnd)
			s.text("+ ", *it.New, sayEnd)
		case it.Op == Create:
			s.text("+ ", *it.Content, !strings.HasSuffix(*it.Content, "\n"))
		}
	}
	if b.patch != "" {
		s.text("| ", b.patch, false)
	}
	return strings.Join(s.lines, "\n")
}

type summary struct {
	set *roots.Set
	// kinds says what the batch has so far left at a name: folderKind, linkKind or "".
	kinds map[roots.Name]string
	lines []string
}

const (
	folderKind = "the folder "
	linkKind   = "the link "
)

func (s *summary) heading(it item) {
	line := it.verb() + " "
	if it.Op == Move || it.Op == Delete {
		from := s.entry(it.name)
		if line += from.kind + from.described; from.kind == folderKind {
			line += " and all that is in it"
		}
		if s.kinds[from.key] = ""; it.Op == Move {
			to := s.entry(it.to)
			s.kinds[to.key] = from.kind
			line += " to " + to.described
		}
	} else {
		line += roots.Describe(it.name, s.set.Resolve)
	}
	for _, detail := range []struct {
		applies bool
		text    string
	}{
		{it.Op == Replace && it.All, "every match"},
		{it.Op == Create && it.Hash != "", "overwriting it"},
		{it.Op == Create && it.source != nil && it.source.Executable, "executable"},
		{it.Hash != "", fmt.Sprintf("only if its hash is %.40q", it.Hash)},
	} {
		if detail.applies {
			line += " (" + detail.text + ")"
		}
	}
	s.lines = append(s.lines, line)
}

// namedEntry is what the summary knows of a name that is moved, deleted or moved to.
type namedEntry struct {
	key             roots.Name // in summary.kinds
	kind, described string
}

func (s *summary) entry(name roots.Name) namedEntry {
	at, err := s.set.ResolveEntry(name)
	e := namedEntry{key: name, described: roots.Describe(name, func(roots.Name) (roots.Path, error) { return at, err })}
	if err == nil {
		e.key = roots.Name{Rel: at.Host()} // roots can overlap
	}
	switch kind, changed := s.kinds[e.key]; {
	case changed:
		e.kind = kind
	case err != nil || at.Info == nil:
	case at.Info.IsDir():
		e.kind = folderKind
	case roots.IsLink(at.Info.Mode()):
		e.kind = linkKind
	}
	return e
}

// text quotes the caller's text. What cannot be seen at the end of a line is told
// on a line that starts with a backslash, as in a diff.
func (s *summary) text(prefix, text string, sayEnd bool) {
	note := func(format string, args ...any) { s.lines = append(s.lines, `\ `+fmt.Sprintf(format, args...)) }
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		s.lines = append(s.lines, prefix+line)
		const blankContext = "|  " // in a patch, a line of one space is an empty line of the file
		if blank := line[len(strings.TrimRight(line, " \t")):]; blank != "" && prefix+line != blankContext {
			note("the line above ends in %q", blank)
		}
	}
	switch {
	case text == "":
		note("the new text is empty")
	case sayEnd && strings.HasSuffix(text, "\n"):
		note("with a line break at the end")
	case sayEnd:
		note("no line break at the end")
	}
}
