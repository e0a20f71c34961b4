package roots

import (
	"path"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/protocol"
)

const findByName = "file_search with a glob finds files by name."

// NotFound returns the error for a path that does not exist. It gives the real
// name if there is one that looks the same, and otherwise the advice.
func (p Path) NotFound(advice string) error {
	if alike, ok := p.lookAlike(); ok {
		return protocol.Errorf(protocol.NotFound, "%s does not exist, but %s does. With its special characters escaped, that is %+[2]q.", p, alike.String())
	}
	return protocol.Errorf(protocol.NotFound, "%s does not exist. %s", p, advice)
}

// lookAlike finds a path that differs from p only in letter case, spaces at the
// ends of names, and what [filetext.Fold] overlooks.
func (p Path) lookAlike() (Name, bool) {
	fold := func(name string) string { return strings.ToLower(strings.TrimSpace(filetext.Fold(name))) }
	found := "."
	for part := range strings.SplitSeq(p.Rel, "/") {
		if _, err := p.Dir.Lstat(path.Join(found, part)); err != nil {
			wanted := fold(part)
			if alike := slices.DeleteFunc(p.At(found).names(), func(name string) bool { return fold(name) != wanted }); len(alike) > 0 {
				part = slices.Min(alike)
			}
		}
		found = path.Join(found, part)
	}
	at, err := p.set.Resolve(Name{p.Root, found}) // which refuses Holdfast's own state
	return Name{p.Root, found}, err == nil && at.Info != nil && found != p.Rel
}

// names returns what names it can in the folder p, in no order.
func (p Path) names() []string {
	folder, err := p.Dir.OpenFile(p.Rel, ReadFlags, 0)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	return names
}
