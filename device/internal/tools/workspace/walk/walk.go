// Package walk lists a tree as git sees it: in order of name, without .git,
// Holdfast's own state or ignored files that git does not track, and following no link.
package walk

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

// Entry is something that a walk found.
type Entry struct {
	fs.FileInfo
	// Rel is its path from the root.
	Rel string
}

// Walker walks trees.
type Walker struct {
	// Ignored includes what .gitignore lists.
	Ignored bool
	// Depth limits the levels visited; zero means all. Visit may lower it.
	Depth int
	// From is the path, from the root, before which everything is skipped.
	From string
	// Prune, if set, picks folders to leave out with all that is in them.
	Prune func(folder Entry) bool
	// Visit is called for each entry, and returns false to end the walk.
	Visit func(Entry) bool
	// Unreadable counts the folders that could not be listed.
	Unreadable int
	// Ignoring reports whether .gitignore has left anything out.
	Ignoring bool

	start roots.Path
}

// Walk visits what lies in the folder start.
func (w *Walker) Walk(start roots.Path) error {
	w.start = start
	var inherited scope
	if !w.Ignored {
		inherited = scopeAt(start)
	}
	dir, entries, err := list(start.Dir, start.Rel)
	if err != nil {
		return roots.Explain(start.Name, err)
	}
	defer dir.Close()
	w.folder(dir, entries, start.Rel, inherited, 1)
	return nil
}

func (w *Walker) folder(dir *os.Root, entries []fs.FileInfo, rel string, ignore scope, depth int) bool {
	has := func(name string) bool {
		return !w.Ignored && slices.ContainsFunc(entries, func(info fs.FileInfo) bool { return info.Name() == name })
	}
	if has(".git") {
		ignore = ignore.inRepository(w.start.At(rel).Host())
	}
	if has(".gitignore") {
		file, err := dir.OpenFile(".gitignore", roots.ReadFlags, 0)
		ignore = ignore.with(readOpened(file, err, maxIgnoreBytes))
	}
	prefix := strings.TrimPrefix(rel+"/", "./")
	for _, info := range entries {
		entry := Entry{info, prefix + info.Name()}
		if info.Name() == ".git" || w.passed(entry.Rel) {
			continue
		}
		excluded := ignore.excludes(info.Name(), info.IsDir())
		if excluded && !ignore.tracks(info.Name()) {
			w.Ignoring = true
			continue
		}
		if w.private(dir, info) || info.IsDir() && w.Prune != nil && w.Prune(entry) {
			continue
		}
		if !w.Visit(entry) {
			return false
		}
		if !info.IsDir() || w.Depth > 0 && depth >= w.Depth {
			continue
		}
		sub, children, err := list(dir, info.Name())
		if err != nil {
			w.Unreadable++
			continue
		}
		more := w.folder(sub, children, entry.Rel, ignore.enter(info.Name(), excluded), depth+1)
		sub.Close()
		if !more {
			return false
		}
	}
	return true
}

// private reports whether an entry is Holdfast's own state. On Windows a listing
// may lack identities, so a folder is asked for its own, as a file is when opened.
func (w *Walker) private(dir *os.Root, info fs.FileInfo) bool {
	if runtime.GOOS == "windows" && info.IsDir() {
		if own, err := dir.Lstat(info.Name()); err == nil {
			info = own
		}
	}
	return w.start.Private(info)
}

// passed reports whether rel, and all that is in it, comes before From.
func (w *Walker) passed(rel string) bool {
	if w.From == "" || strings.HasPrefix(w.From, rel+"/") {
		return false
	}
	return slices.Compare(strings.Split(rel, "/"), strings.Split(w.From, "/")) < 0
}

func list(parent *os.Root, name string) (*os.Root, []fs.FileInfo, error) {
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return nil, nil, err
	}
	var entries []fs.FileInfo
	file, err := dir.OpenFile(".", roots.ReadFlags, 0)
	if err == nil {
		entries, err = file.Readdir(-1)
		file.Close()
	}
	if err != nil {
		dir.Close()
		return nil, nil, err
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return dir, entries, nil
}
