package roots

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/protocol"
)

// byHostPath finds the innermost root that holds a path as the machine spells
// it. On Windows it also takes WSL's spelling, /mnt/c/folder.
func byHostPath(roots []Root, name string) (found Name, ok bool) {
	if drive, onDrive := strings.CutPrefix(name+"/", "/mnt/"); runtime.GOOS == "windows" && onDrive && strings.IndexByte(drive, '/') == 1 {
		name = drive[:1] + ":" + drive[1:]
	}
	for _, root := range roots {
		rel, inside := Within(root.Path, filepath.FromSlash(name))
		if inside && (!ok || len(root.Path) > len(found.Root.Path)) {
			found, ok = Name{root, rel}, true
		}
	}
	return found, ok
}

// byIdentity is like byHostPath, but compares the folders themselves, so that
// links on the way to a root make no difference. It looks only on the roots' own
// volumes, because on Windows even looking at a share sends the user's
// credentials to its host.
func byIdentity(roots []Root, name string) (found Name, ok bool) {
	name = filepath.Clean(name)
	depth := 0 // the length of the path that leads to found's root
	for _, root := range roots {
		top, err := realPath(root.Path)
		if err != nil || !strings.EqualFold(filepath.VolumeName(top), filepath.VolumeName(name)) {
			continue
		}
		topInfo, err := os.Stat(top)
		for above := name; err == nil && filepath.Dir(above) != above; above = filepath.Dir(above) {
			if info, err := os.Stat(above); err == nil && os.SameFile(info, topInfo) && len(above) > depth {
				found.Root, depth = root, len(above)
				found.Rel, ok = Within(above, name)
			}
		}
	}
	return found, ok
}

// shadows reports whether name, which starts with the root called named, more
// likely spells out other's path: /home/ann/x, where /home is /home/ann.
func shadows(named, other Root, name string) bool {
	top := filepath.ToSlash(filepath.Clean(other.Path))
	below, ok := strings.CutPrefix(top, "/"+named.Name+"/")
	if !ok || !strings.HasPrefix(name+"/", top+"/") {
		return false
	}
	_, err := os.Lstat(filepath.Join(named.Path, below))
	return err != nil
}

// HostFolder turns a folder written as /ROOT/... into the machine's path, for a
// shell. Any other spelling is returned as it is, and so is one that exists only
// as a path on the machine. It fails if the two readings name different folders.
func HostFolder(roots []Root, folder string) (string, error) {
	slashed, absolute := strings.CutPrefix(filepath.ToSlash(folder), "/")
	first, rest, _ := strings.Cut(slashed, "/")
	i := slices.IndexFunc(roots, func(root Root) bool { return root.Name == first })
	if !absolute || i < 0 {
		return folder, nil
	}
	host := filepath.Join(roots[i].Path, rest)
	literal, err := os.Stat(folder)
	if err != nil || !literal.IsDir() {
		return host, nil
	}
	if inRoot, err := os.Stat(host); err != nil || !inRoot.IsDir() || os.SameFile(literal, inRoot) {
		return folder, nil
	}
	return "", protocol.Errorf(protocol.InvalidArgument, "the folder %q can be read in two ways. For the one in the root /%s, write %s. For the machine's own, write /./%s.",
		folder, first, host, slashed)
}
