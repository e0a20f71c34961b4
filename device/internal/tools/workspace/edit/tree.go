package edit

import (
	"io/fs"
	"path"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
)

// tree is the disk as it would be after the edits so far.
type tree struct {
	set   *roots.Set
	files []*file // in the order in which the batch met them
	// occupants maps the machine's path of all that the batch has touched to what is
	// there now; nil means nothing.
	occupants map[string]*file
	// vacated holds the names of what has been moved or deleted. At and below them,
	// the disk no longer says what a name means.
	vacated map[roots.Name]roots.Path
}

func newTree(set *roots.Set) tree {
	return tree{set: set, occupants: map[string]*file{}, vacated: map[roots.Name]roots.Path{}}
}

func (t *tree) newFile(at roots.Path) *file {
	f := &file{origin: at, at: at}
	t.files = append(t.files, f)
	return f
}

func (t *tree) place(f *file, at roots.Path) { f.at, t.occupants[at.Host()] = at, f }

func (t *tree) vacate(name roots.Name, at roots.Path) {
	t.occupants[at.Host()] = nil
	t.vacated[name], t.vacated[at.Name] = at, at
}

// lookup finds what is at a name. With entry set, a link stands for itself.
func (t *tree) lookup(name roots.Name, entry bool) (roots.Path, *file, error) {
	at, err := t.resolve(name, entry)
	if err == nil {
		err = at.Writable() // again, now that links and short names are resolved
	}
	if err != nil {
		return at, nil, err
	}
	host := at.Host()
	f, seen := t.occupants[host]
	if f != nil {
		return at, f, nil
	}
	for other, occupant := range t.occupants {
		if occupant != nil && (nested(other, host) || nested(host, other)) {
			return at, nil, protocol.Errorf(protocol.InvalidArgument, "%s holds, or lies in, another path that this batch changes. Use two calls.", name)
		}
		seen = seen || nested(other, host)
	}
	if !seen && at.Info != nil {
		f = t.newFile(at)
	}
	t.occupants[host] = f
	return at, f, nil
}

func (t *tree) resolve(name roots.Name, entry bool) (roots.Path, error) {
	for above := name; above.Rel != "."; above.Rel = path.Dir(above.Rel) {
		if at, gone := t.vacated[above]; gone {
			return at.At(at.Rel + name.Rel[len(above.Rel):]), nil
		}
	}
	if entry {
		return t.set.ResolveEntry(name)
	}
	return t.set.Resolve(name)
}

func nested(outer, inner string) bool {
	return len(inner) > len(outer) && strings.HasPrefix(inner, outer) && strings.ContainsRune(`/\`, rune(inner[len(outer)]))
}

// deletedFrom returns the user's regular file that the batch has deleted at a path.
func (t *tree) deletedFrom(at roots.Path) *file {
	for _, f := range t.files {
		if f.deleted && f.origin.Info != nil && f.origin.Info.Mode().IsRegular() && f.at.Host() == at.Host() {
			return f
		}
	}
	return nil
}

// removeIfEmptied deletes f, and reports so, if it is a folder from which the batch
// has taken every file. Git does the same where a file takes a folder's place.
func (t *tree) removeIfEmptied(f *file) bool {
	if f == nil || !f.isFolder() || f.at.Rel != f.origin.Rel {
		return false
	}
	taken := 0
	onlyFolders := holdsOnlyFolders(f.origin, func(inside roots.Path) bool {
		occupant, seen := t.occupants[inside.Host()]
		if seen && occupant == nil {
			taken++
		}
		return seen && occupant == nil
	})
	if !onlyFolders || taken == 0 {
		return false
	}
	f.deleted, f.emptied = true, true
	t.vacate(f.at.Name, f.at)
	return true
}

// holdsOnlyFolders reports whether a folder has no files at any depth, apart from
// what skip picks.
func holdsOnlyFolders(folder roots.Path, skip func(roots.Path) bool) bool {
	entries, err := fs.ReadDir(folder.Dir.FS(), folder.Rel)
	for _, entry := range entries {
		inside := folder.At(path.Join(folder.Rel, entry.Name()))
		if !skip(inside) && (!entry.IsDir() || !holdsOnlyFolders(inside, skip)) {
			return false
		}
	}
	return err == nil
}
