// Package roots maps the paths that callers name, /ROOT/..., onto the folders
// that the operator approved, and keeps every access inside them.
//
// Containment comes from [os.Root]. On top of it, Holdfast's own state is
// recognised by file identity, so no link, letter case or short name reaches it.
package roots

import (
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

// maxPathBytes is more than any file system takes.
const maxPathBytes = 4096

// Root is a folder that the operator approved.
type Root struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Write bool   `json:"write"`
}

// Name is a well-formed path in a root. It may not exist.
type Name struct {
	Root Root
	// Rel is slash-separated, and "." for the root itself.
	Rel string
}

// String gives the name as callers write it.
func (n Name) String() string { return path.Join("/", n.Root.Name, n.Rel) }

// Join names something in this folder.
func (n Name) Join(rel string) Name { return Name{n.Root, path.Join(n.Rel, rel)} }

// Writable says why the name may not be changed, if so.
func (n Name) Writable() error {
	if !n.Root.Write {
		return protocol.Errorf(protocol.Forbidden, "/%s is read-only. The user can allow changes by setting \"write\": true on that root in Holdfast's config.json.", n.Root.Name)
	}
	if n.Rel == "." {
		return protocol.Errorf(protocol.Forbidden, "%s is a root. Name something inside it.", n)
	}
	for part := range strings.SplitSeq(n.Rel, "/") {
		if strings.EqualFold(part, ".git") {
			return protocol.Errorf(protocol.Forbidden, "%s is part of .git, whose files name programs to run. Use git in a terminal.", n)
		}
	}
	return nil
}

// Parse reads a caller's path: /ROOT/..., the machine's own spelling of a path
// in a root (~/... too), or a path relative to dir, which defaults to the only root.
func Parse(roots []Root, dir, name string) (Name, error) {
	if len(roots) == 0 {
		return Name{}, protocol.Errorf(protocol.Forbidden, "no folder is approved. The user can run: holdfast config add-root NAME PATH")
	}
	if len(name) > maxPathBytes {
		return Name{}, protocol.Errorf(protocol.InvalidArgument, "a path is over %d bytes.", maxPathBytes)
	}
	base, rest, err := split(roots, dir, filepath.ToSlash(name))
	if err != nil {
		return Name{}, err
	}
	for part := range strings.SplitSeq(rest, "/") {
		if fault := checkPart(part); fault != "" {
			return Name{}, protocol.Errorf(protocol.InvalidArgument, "the path %q %s. Write it as /ROOT/folder/file.", name, fault)
		}
	}
	return base.Join(rest), nil
}

func split(roots []Root, dir, name string) (base Name, rest string, err error) {
	switch {
	case path.IsAbs(name) || filepath.IsAbs(name):
		first, rest, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
		host, onHost := byHostPath(roots, name)
		for _, root := range roots {
			if root.Name != first {
				continue
			}
			if onHost && shadows(root, host.Root, name) {
				return Name{}, "", protocol.Errorf(protocol.InvalidArgument, "the path %q can be read in two ways. "+
					"For that path on the machine, write %s. For a new folder in /%s, write /%[3]s/./%s.", name, host, first, rest)
			}
			return Name{root, "."}, rest, nil
		}
		if !onHost {
			host, onHost = byIdentity(roots, name)
		}
		if onHost {
			return Name{host.Root, "."}, host.Rel, nil
		}
	case name == "~" || strings.HasPrefix(name, "~/"):
		host, onHost := byHostPath(roots, sessions.ExpandHome(name))
		if !onHost {
			host, onHost = byIdentity(roots, sessions.ExpandHome(name))
		}
		if onHost {
			return Name{host.Root, "."}, host.Rel, nil
		}
	case hasDrive(name):
	case strings.Contains(name, `\`): // which is a slash by now on Windows
		return Name{}, "", protocol.Errorf(protocol.InvalidArgument, "the path %q has a backslash, which does not separate folders on this machine. "+
			"Use /; or, if it is part of a name, write the whole path as /ROOT/folder/file.", name)
	case dir != "":
		base, err = Parse(roots, "", dir)
		return base, name, err
	case len(roots) == 1:
		return Name{roots[0], "."}, name, nil
	}
	if name == "/" && len(roots) == 1 {
		return Name{roots[0], "."}, "", nil
	}
	names := make([]string, len(roots))
	for i, root := range roots {
		names[i] = "/" + root.Name
	}
	if name == "" {
		return Name{}, "", protocol.Errorf(protocol.InvalidArgument, "there are several roots, so give a path in one of: %s.", strings.Join(names, ", "))
	}
	return Name{}, "", protocol.Errorf(protocol.NotFound, "the path %q is in no root. Start it with one of: %s.", name, strings.Join(names, ", "))
}

// hasDrive spots a path that was meant for a Windows machine. Elsewhere it would
// pass for a relative one, and make a folder called C: in the root.
func hasDrive(name string) bool {
	return len(name) > 2 && (name[1:3] == ":/" || name[1:3] == `:\`)
}

// NamesFolder reports whether a caller's path ends in a separator.
func NamesFolder(name string) bool { return name != "" && os.IsPathSeparator(name[len(name)-1]) }

func checkPart(part string) (fault string) {
	switch {
	case part == "" || part == ".":
		return ""
	case part == "..":
		return `contains ".."`
	case strings.ContainsFunc(part, func(r rune) bool { return r < ' ' }):
		return "contains a control character"
	case runtime.GOOS != "windows":
		return ""
	case strings.ContainsAny(part, `:<>"|?*`):
		return `contains one of : < > " | ? *`
	case strings.HasSuffix(part, ".") || strings.HasSuffix(part, " "):
		return "has a part that ends in a dot or space"
	case !filepath.IsLocal(part):
		return "names a Windows device"
	}
	return ""
}

// Within returns the slash-separated path of name in dir, going by spelling alone.
func Within(dir, name string) (rel string, ok bool) {
	rel, err := filepath.Rel(dir, name)
	if err != nil || rel == ".." || strings.HasPrefix(rel, ".."+string(os.PathSeparator)) {
		return "", false
	}
	return filepath.ToSlash(rel), true
}
