// Package edit changes files in batches that happen whole or not at all.
//
// [Compile] checks a request without opening a file. [Batch.Stage] works out
// every file's new contents in memory, and [Staged.Commit] writes them, undoing
// its own steps if one fails. It keeps a journal, from which [Store.Recover]
// undoes or finishes a batch whose process was killed.
package edit

import (
	"cmp"
	"slices"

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

// item is a checked edit.
type item struct {
	Edit
	name, to roots.Name
	// source is the part of a patch that the edit comes from, or nil.
	source *patch.File
}

func (it item) hasHunks() bool { return it.source != nil && len(it.source.Hunks) > 0 }

// Batch is a well-formed request whose paths are in writable roots.
type Batch struct {
	items []item
	patch string
}

// Compile checks a request against the roots. With an error it returns a batch
// too, which is good only for [Batch.Paths].
func Compile(approved []roots.Root, request Request) (*Batch, error) {
	batch := &Batch{patch: request.Patch}
	var first error
	if (len(request.Edits) == 0) == (request.Patch == "") {
		first = protocol.Errorf(protocol.InvalidArgument, "file_edit takes either edits or patch.")
	}
	for i, edit := range request.Edits {
		edit.Op = cmp.Or(edit.Op, Replace)
		if fault := edit.fault(); fault != "" && first == nil {
			first = protocol.Errorf(protocol.InvalidArgument, "edit %d: %s.", i+1, fault)
		}
		batch.items = append(batch.items, item{Edit: edit})
	}
	if request.Patch != "" {
		files, err := patch.Parse(request.Patch)
		if err != nil && first == nil {
			first = protocol.Errorf(protocol.InvalidArgument, "the patch cannot be read: %v.", err)
		}
		batch.addPatch(patch.VacateFirst(files[:min(len(files), maxEdits+1)]))
	}
	if len(batch.items) > maxEdits {
		batch.items = batch.items[:maxEdits]
		first = cmp.Or[error](first, protocol.Errorf(protocol.Capacity, "a batch has at most %d edits. Split it.", maxEdits))
	}
	for i := range batch.items {
		first = cmp.Or(first, batch.items[i].parseNames(approved, request.Dir))
	}
	return batch, first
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
		add := func(edit Edit) { b.items = append(b.items, item{Edit: edit, source: &file}) }
		switch {
		case file.Op == patch.Add:
			add(Edit{Op: Create, Path: file.Path, Content: new(file.Content())})
		case file.Op == patch.Delete:
			add(Edit{Op: Delete, Path: file.Path})
		case len(file.Hunks) > 0 || file.To == "":
			add(Edit{Op: Replace, Path: file.Path})
		}
		if file.To != "" && file.To != file.Path {
			add(Edit{Op: Move, Path: file.Path, To: file.To})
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
