package search

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

const maxSkippedNames = 10

// Page is file_search's result.
type Page struct {
	// Matches has each file's path on a line, followed by its lines as
	// "12:matching" and "13-context".
	Matches string `json:"matches"`
	// Count is the number of matching lines, or in a search by name, files.
	Count int `json:"count"`
	// Cursor is set if the search has not reached its end.
	Cursor  string   `json:"cursor,omitempty"`
	Skipped []string `json:"skipped,omitempty"`
	Hint    string   `json:"hint,omitempty"`

	root    roots.Root
	budget  int
	text    strings.Builder
	lastRel string
	unnamed int // skipped beyond maxSkippedNames
}

func newPage(q *Query, root roots.Root) *Page { return &Page{root: root, budget: q.MaxBytes} }

// add takes what fits of a batch, and reports whether the page can go on.
func (p *Page) add(b *batch) bool {
	for _, name := range b.skipped {
		p.skip(name)
	}
	for _, h := range b.hits {
		var piece strings.Builder
		if h.rel != p.lastRel {
			piece.WriteString(filetext.Name(roots.Name{Root: p.root, Rel: h.rel}.String()) + "\n")
		}
		for _, line := range h.lines {
			piece.WriteString(line.text + "\n")
		}
		if p.Count > 0 && p.text.Len()+piece.Len() > p.budget {
			p.endAt(h.position)
			return false
		}
		p.text.WriteString(piece.String())
		p.Count, p.lastRel = p.Count+1, h.rel
	}
	if b.resume.rel != "" {
		p.endAt(b.resume)
	}
	return p.Cursor == ""
}

// endAt escapes the path, whose bytes need not be UTF-8.
func (p *Page) endAt(next position) {
	p.Cursor = fmt.Sprintf("%d:%s", next.line, (&url.URL{Path: next.rel}).EscapedPath())
}

func (p *Page) skip(what string) {
	if len(p.Skipped) < maxSkippedNames {
		p.Skipped = append(p.Skipped, what)
	} else {
		p.unnamed++
	}
}

func (p *Page) finish() {
	p.Matches = p.text.String()
	if p.unnamed > 0 {
		p.Skipped = append(p.Skipped, fmt.Sprintf("and %d more", p.unnamed))
	}
}

func (p *Page) String() string {
	out := cmp.Or(p.Matches, "No matches.\n")
	if len(p.Skipped) > 0 {
		out += "Not searched: " + strings.Join(p.Skipped, ", ") + "\n"
	}
	if p.Hint != "" {
		out += p.Hint + "\n"
	}
	if p.Cursor != "" {
		out += fmt.Sprintf("The search is not finished. Repeat it with cursor %q.\n", p.Cursor)
	}
	return out
}
