// Package edit changes files in batches that happen whole or not at all.
//
// [Compile] checks a request without opening a file. [Batch.Stage] works out
// every file's new contents in memory, and [Staged.Commit] writes them, undoing
// its own steps if one fails.
package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/patch"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
)

// maxEdits bounds a batch.
const maxEdits = 500

// Op is a kind of edit.
type Op string

// The kinds of edit.
const (
	Replace Op = "replace"
	Create  Op = "create"
	Move    Op = "move"
	Delete  Op = "delete"
)

// Request holds file_edit's arguments.
type Request struct {
	Edits  []Edit `json:"edits"`
	Patch  string `json:"patch"`
	Dir    string `json:"dir"`
	DryRun bool   `json:"dryRun"`
}

// Edit is one change as the caller wrote it.
type Edit struct {
	Op   Op     `json:"op"`
	Path string `json:"path"`
	Old  string `json:"old"`
	// New and Content are pointers because leaving one out must not erase text.
	New     *string `json:"new"`
	All     bool    `json:"all"`
	Content *string `json:"content"`
	To      string  `json:"to"`
	Hash    string  `json:"hash"`
}

// item is a checked edit. A replace or delete from a patch has hunks.
type item struct {
	Edit
	name, to   roots.Name
	hunks      []patch.Hunk
	executable bool
	// rewrites is set for a patch's new file. Deleting and adding is how a patch
	// rewrites a file, which then keeps its encoding, line ends and mode.
	rewrites bool
}

// Batch is a well-formed request whose paths are in writable roots.
type Batch struct {
	items []item
	patch string
}

// Compile checks a request against the roots.
func Compile(approved []roots.Root, request Request) (*Batch, error) {
	if (len(request.Edits) == 0) == (request.Patch == "") {
		return nil, protocol.Errorf(protocol.InvalidArgument, "file_edit takes either edits or patch.")
	}
	batch := &Batch{patch: request.Patch}
	for i, edit := range request.Edits {
		edit.Op = cmp.Or(edit.Op, Replace)
		if fault := edit.fault(); fault != "" {
			return nil, protocol.Errorf(protocol.InvalidArgument, "edit %d: %s.", i+1, fault)
		}
		batch.items = append(batch.items, item{Edit: edit})
	}
	if request.Patch != "" {
		files, err := patch.Parse(request.Patch)
		if err != nil {
			return nil, protocol.Errorf(protocol.InvalidArgument, "the patch cannot be read: %v.", err)
		}
		batch.addPatch(files)
	}
	if len(batch.items) > maxEdits {
		return nil, protocol.Errorf(protocol.Capacity, "a batch has at most %d edits. Split it.", maxEdits)
	}
	for i := range batch.items {
		if err := batch.items[i].parseNames(approved, request.Dir); err != nil {
			return nil, err
		}
	}
	return batch, nil
}

func (e Edit) fault() string {
	filled := func(s *string) bool { return s != nil && *s != "" }
	switch {
	case !slices.Contains([]Op{Replace, Create, Move, Delete}, e.Op):
		return "op must be replace, create, move or delete"
	case e.Path == "":
		return "path is missing"
	case e.Op == Replace && (e.Old == "" || e.New == nil):
		return "replace needs old, which cannot be empty, and new"
	case e.Op == Create && e.Content == nil:
		return "create needs content"
	case e.Op == Move && e.To == "":
		return "move needs to"
	case e.Op != Replace && (e.Old != "" || filled(e.New)), e.Op != Create && filled(e.Content), e.Op != Move && e.To != "":
		return "old and new go with replace only, content with create, and to with move"
	}
	return ""
}

func (b *Batch) addPatch(files []patch.File) {
	for _, file := range files {
		switch {
		case file.Op == patch.Add:
			create := Edit{Op: Create, Path: file.Path, Content: new(file.Content())}
			b.items = append(b.items, item{Edit: create, executable: file.Executable, rewrites: true})
		case file.Op == patch.Delete:
			b.items = append(b.items, item{Edit: Edit{Op: Delete, Path: file.Path}, hunks: file.Hunks})
		case len(file.Hunks) > 0:
			b.items = append(b.items, item{Edit: Edit{Op: Replace, Path: file.Path}, hunks: file.Hunks})
		}
		if file.To != "" && file.To != file.Path {
			b.items = append(b.items, item{Edit: Edit{Op: Move, Path: file.Path, To: file.To}})
		}
	}
}

func (it *item) parseNames(approved []roots.Root, dir string) (err error) {
	if it.name, err = roots.Parse(approved, dir, it.Path); err != nil {
		return err
	}
	if it.Op == Create && roots.NamesFolder(it.Path) {
		return protocol.Errorf(protocol.InvalidArgument, "%s names a folder. Create a file in it, which makes the folder too.", it.name)
	}
	if it.Op == Move {
		if it.to, err = roots.Parse(approved, dir, it.To); err != nil {
			return err
		}
		if it.to.Root != it.name.Root {
			return protocol.Errorf(protocol.InvalidArgument, "%s and %s are in different roots. Move between roots in a terminal.", it.name, it.to)
		}
		if err := it.to.Writable(); err != nil {
			return err
		}
	}
	return it.name.Writable()
}

func (it item) String() string {
	if it.Op == Move {
		return fmt.Sprintf("move %s to %s", it.name, it.to)
	}
	if it.Op == Replace {
		return "edit " + it.name.String()
	}
	return fmt.Sprintf("%s %s", it.Op, it.name)
}

// Paths says what happens to which paths, and nothing of their contents.
func (b *Batch) Paths() string {
	lines := make([]string, len(b.items))
	for i, it := range b.items {
		lines[i] = it.String()
	}
	return strings.Join(slices.Compact(lines), "; ")
}

// Summary spells out the whole batch. Every line of the caller's text has a
// prefix, so none can pass for a heading.
func (b *Batch) Summary() string {
	var out strings.Builder
	quote := func(prefix, s string) {
		for line := range strings.Lines(s) {
			out.WriteString("\n" + prefix + strings.TrimSuffix(line, "\n"))
		}
	}
	if b.patch != "" {
		out.WriteString("\n" + b.Paths())
		quote("| ", b.patch)
		return out.String()[1:]
	}
	for _, it := range b.items {
		out.WriteString("\n" + it.String())
		switch it.Op {
		case Replace:
			if it.All {
				out.WriteString(" (every match)")
			}
			quote("- ", it.Old)
			quote("+ ", *it.New)
		case Create:
			if it.Hash != "" {
				out.WriteString(" (overwriting it)")
			}
			quote("+ ", *it.Content)
		}
	}
	return out.String()[1:]
}
