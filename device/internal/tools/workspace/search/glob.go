package search

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/walk"
)

// glob chooses the files to search. An empty one takes them all.
type glob struct {
	pattern string
	// An anchored pattern matches the path from base, and any other a name.
	base                       string
	anchored, negated, dirOnly bool
}

// newGlob reads a caller's glob for a search of the folder start.
func newGlob(text string, start roots.Name) glob {
	g := glob{base: start.Rel + "/"}
	text, g.negated = strings.CutPrefix(text, "!")
	text, g.dirOnly = strings.CutSuffix(text, "/")
	g.anchored = strings.Contains(text, "/")
	text = strings.TrimPrefix(text, start.String()+"/") // models write whole paths here too
	g.pattern = strings.TrimPrefix(strings.TrimPrefix(text, "./"), "/")
	return g
}

func (g glob) matches(entry walk.Entry) bool {
	subject := path.Base(entry.Rel)
	if g.anchored {
		subject = strings.TrimPrefix(entry.Rel, g.base)
	}
	return (entry.IsDir() || !g.dirOnly) && doublestar.MatchUnvalidated(g.pattern, subject)
}

func (g glob) takes(file walk.Entry) bool { return g.pattern == "" || g.matches(file) != g.negated }

// prunes makes !vendor leave out all that such a folder holds, as in ripgrep.
func (g glob) prunes(folder walk.Entry) bool { return g.negated && g.matches(folder) }
