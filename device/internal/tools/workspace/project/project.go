// Package project describes a folder for someone about to work in it. It runs
// no program but git, and git runs none that the repository names.
package project

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/walk"
	"github.com/holdfast/holdfast/protocol"
)

const (
	surveyDepth     = 4
	maxSurveyed     = 50_000
	maxOutlineLines = 60
	maxPerFolder    = 20
	maxInstructions = 40
)

// Status is project_status's result.
type Status struct {
	Path string `json:"path"`
	// Folder is the path for a terminal.
	Folder       string   `json:"folder"`
	Writable     bool     `json:"writable"`
	Outline      []string `json:"outline"`
	Git          *Git     `json:"git,omitempty"`
	Commands     []string `json:"commands,omitempty"`
	Instructions []string `json:"instructions,omitempty"`
}

// Describe looks at a folder.
func Describe(ctx context.Context, dir roots.Path) (*Status, error) {
	if dir.Info == nil {
		return nil, dir.NotFound("file_read lists folders, and / the roots.")
	}
	if !dir.Info.IsDir() {
		return nil, protocol.Errorf(protocol.NotFound, "%s is not a folder. file_read lists folders, and / the roots.", dir)
	}
	status := &Status{Path: dir.String(), Folder: dir.Host(), Writable: dir.Root.Write}
	// These share dir's Set, which they only read, since its root is open already.
	var parts sync.WaitGroup
	defer parts.Wait()
	parts.Go(func() { status.Git = describeGit(ctx, dir) })
	parts.Go(func() { status.Instructions = instructions(ctx, dir) })
	top, children, err := list(dir, maxSurveyed)
	if err != nil {
		return nil, err
	}
	status.Outline = outline(top, children)
	status.Commands = commands(dir, top)
	return status, nil
}

// list returns the names in dir, and by folder those one level down, until it
// has seen limit. Folders end in a slash.
func list(dir roots.Path, limit int) (top []string, children map[string][]string, err error) {
	children = map[string][]string{}
	seen := 0
	walker := walk.Walker{Depth: 2}
	walker.Visit = func(entry walk.Entry) bool {
		name := filetext.Name(entry.Name())
		if entry.IsDir() {
			name += "/"
		}
		if path.Dir(entry.Rel) == dir.Rel {
			top = append(top, name)
		} else {
			children[top[len(top)-1]] = append(children[top[len(top)-1]], name)
		}
		if seen++; seen >= limit {
			walker.Depth = 1 // a huge folder must not hide the names after it
		}
		return true
	}
	err = walker.Walk(dir)
	return top, children, err
}

func outline(top []string, children map[string][]string) []string {
	var folders, files []string
	for _, name := range top {
		if !strings.HasSuffix(name, "/") {
			files = append(files, name)
			continue
		}
		inside := children[name]
		slices.SortStableFunc(inside, func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") })
		folders = append(folders, strings.TrimSuffix(name+": "+strings.Join(first(inside, maxPerFolder), ", "), ": "))
	}
	return append(first(folders, maxOutlineLines), first(files, maxOutlineLines)...)
}

// first shortens a list, and says by how much.
func first(items []string, limit int) []string {
	if len(items) <= limit {
		return append([]string{}, items...)
	}
	return append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
}

// instructions finds the files that tell agents how to work here: in dir and
// the folders above it, where they are often ignored by git, and below it.
func instructions(ctx context.Context, dir roots.Path) []string {
	var found []string
	note := func(rel string) {
		if !isInstruction(rel) {
			return
		}
		if name := (roots.Name{Root: dir.Root, Rel: rel}).String(); !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	for above := dir; ; above.Rel = path.Dir(above.Rel) {
		near := walk.Walker{Depth: 1, Ignored: true, Visit: func(entry walk.Entry) bool { note(entry.Rel); return true }}
		if near.Walk(above) != nil || above.Rel == "." {
			break
		}
	}
	seen := 0
	below := walk.Walker{Depth: surveyDepth, Visit: func(entry walk.Entry) bool {
		note(entry.Rel)
		seen++
		return seen < maxSurveyed && ctx.Err() == nil
	}}
	_ = below.Walk(dir) // the outline has shown that dir can be listed
	return first(found, maxInstructions)
}

func isInstruction(rel string) bool {
	name := strings.ToLower(path.Base(rel))
	return strings.HasSuffix(name, ".instructions.md") || strings.HasSuffix(path.Dir(rel), ".cursor/rules") || slices.Contains([]string{
		"agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md", "skill.md",
		"copilot-instructions.md", ".cursorrules", ".windsurfrules", "contributing.md",
	}, name)
}

func (s *Status) String() string {
	var out strings.Builder
	access := "read-only"
	if s.Writable {
		access = "writable"
	}
	fmt.Fprintf(&out, "%s (%s) is %s on the machine.\n", s.Path, access, s.Folder)
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			out.WriteString(title + ":\n  " + strings.Join(lines, "\n  ") + "\n")
		}
	}
	section("Outline", s.Outline)
	if s.Git != nil {
		section("Git", s.Git.lines())
	}
	section("Commands", s.Commands)
	section("Instructions", s.Instructions)
	return out.String()
}
