package roots

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// Set holds the roots open for one call. Several goroutines may use it at
// once only within roots that it has already opened.
type Set struct {
	private *private
	open    map[string]openRoot
}

type openRoot struct {
	dir  *os.Root
	host string
}

// NewSet hides the state folders. trash is the one folder among them whose
// files are the user's.
func NewSet(state []string, trash string) (*Set, error) {
	p, err := survey(state, trash)
	if err != nil {
		return nil, fmt.Errorf("locate Holdfast's own state: %w", err)
	}
	return &Set{private: p, open: map[string]openRoot{}}, nil
}

// NewBareSet returns a Set that hides nothing. It is for looking at paths on the
// owner's behalf, and never for serving a caller.
func NewBareSet() *Set { return &Set{private: new(private), open: map[string]openRoot{}} }

// Close releases the roots, and with them every Path.
func (s *Set) Close() {
	for _, root := range s.open {
		root.dir.Close()
	}
}

// Private reports whether a file or folder is part of Holdfast's own state.
func (s *Set) Private(info fs.FileInfo) bool { return s.private.has(info, nil) }

// Resolve follows the links in a name. What it names need not exist.
func (s *Set) Resolve(name Name) (Path, error) {
	root, err := s.root(name.Root)
	if err != nil {
		return Path{}, err
	}
	existing, missing := name.Rel, ""
	var info fs.FileInfo
	for existing != "." {
		if info, err = root.dir.Lstat(existing); err == nil {
			break
		} else if !errors.Is(err, fs.ErrNotExist) {
			return Path{}, Explain(name, err)
		}
		existing, missing = path.Dir(existing), path.Join(path.Base(existing), missing)
	}
	// os.Root goes first, so that a link out of the root is never followed.
	if info == nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
		if info, err = root.dir.Stat(existing); err != nil {
			return Path{}, Explain(name, err)
		}
	}
	host, err := realPath(filepath.Join(root.host, existing))
	if err != nil {
		return Path{}, Explain(name, err)
	}
	rel, inside := Within(root.host, host)
	switch {
	case !inside:
		return Path{}, escapes(name)
	case slices.ContainsFunc(ancestors(host), s.Private):
		return Path{}, isPrivate(name)
	case missing != "" && !info.IsDir():
		return Path{}, protocol.Errorf(protocol.NotFound, "%s cannot exist, because %s is a file.", name, Name{name.Root, existing})
	case missing != "":
		info = nil
	}
	return Path{Name: Name{name.Root, path.Join(rel, missing)}, Info: info, Dir: root.dir, top: root.host, set: s}, nil
}

// ResolveEntry is Resolve for something to be moved or deleted: a link stands
// for itself, and a folder that holds Holdfast's state is refused.
func (s *Set) ResolveEntry(name Name) (Path, error) {
	root, err := s.root(name.Root)
	if err != nil {
		return Path{}, err
	}
	var entry Path
	if info, statErr := root.dir.Lstat(name.Rel); statErr == nil && IsLink(info.Mode()) {
		entry, err = s.Resolve(Name{name.Root, path.Dir(name.Rel)})
		entry.Name, entry.Info = entry.Join(path.Base(name.Rel)), info
	} else {
		entry, err = s.Resolve(name)
	}
	if err != nil {
		return Path{}, err
	}
	if entry.Info != nil && s.private.holders.has(entry.Info) {
		return Path{}, protocol.Errorf(protocol.Forbidden, "%s holds Holdfast's own state, so it stays where it is.", name)
	}
	return entry, nil
}

func (s *Set) root(root Root) (openRoot, error) {
	if opened, ok := s.open[root.Name]; ok {
		return opened, nil
	}
	var opened openRoot
	var err error
	if opened.host, err = realPath(root.Path); err == nil {
		opened.dir, err = os.OpenRoot(opened.host)
	}
	if err != nil {
		return opened, protocol.Errorf(protocol.NotFound, "the root /%s cannot be opened: %v. The user should check its path in Holdfast's config.json.", root.Name, err)
	}
	s.open[root.Name] = opened
	return opened, nil
}

// Explain turns a file system's error about name into one for the caller.
func Explain(name Name, err error) error {
	if _, coded := errors.AsType[*protocol.Error](err); coded || err == nil {
		return err
	}
	cause := err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return protocol.Errorf(protocol.NotFound, "%s does not exist. %s", name, findByName)
	case errors.Is(err, fs.ErrExist):
		return protocol.Errorf(protocol.FileConflict, "%s already exists. Choose another name.", name)
	case errors.Is(err, fs.ErrPermission):
		return protocol.Errorf(protocol.Forbidden, "the system denies access to %s. Check its permissions, and whether a program holds it open.", name)
	case atomicfile.DiskFull(err):
		return protocol.Errorf(protocol.Capacity, "the disk has no room for %s. Free some space, and try again.", name)
	case errors.Is(err, syscall.EROFS):
		return protocol.Errorf(protocol.Forbidden, "%s is on a read-only file system.", name)
	case strings.Contains(cause.Error(), "path escapes"): // os does not export this error
		return escapes(name)
	}
	return protocol.Errorf(protocol.FileConflict, "%s cannot be used: %s.", name, strings.TrimSuffix(cause.Error(), "."))
}

func escapes(name Name) error {
	return protocol.Errorf(protocol.Forbidden, "%s goes through a link that is absolute or leaves its root. Name the target by its own path in a root.", name)
}

// ErrPrivate is in the chain of the error for Holdfast's own state.
var ErrPrivate = errors.New("private")

func isPrivate(name Name) error {
	return errors.Join(protocol.Errorf(protocol.Forbidden, "%s is part of Holdfast's own state, which no file tool reaches.", name), ErrPrivate)
}
