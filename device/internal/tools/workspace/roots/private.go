package roots

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// private holds the identities of Holdfast's own state.
type private struct {
	// members are its folders and files, and whatever its symbolic links lead to.
	members identities
	// holders are the folders and links on the way to it. Moving one would carry
	// the state to where it is no longer recognised, and free its place.
	holders identities

	// logFolders are members whose contents are not listed, because they can be
	// thousands of files. Those are recognised by the folder above them, so only a
	// file with several hard links has to be compared with logs.
	logFolders []string
	logs       func() identities
}

// logFolderNames are the folders of a home in which only Holdfast makes files.
var logFolderNames = []string{"jobs", "recordings"}

// identities is a set of files, grouped by [identityKey].
type identities map[uint64][]fs.FileInfo

func (ids identities) add(infos ...fs.FileInfo) {
	for _, info := range infos {
		ids[identityKey(info)] = append(ids[identityKey(info)], info)
	}
}

func (ids identities) has(info fs.FileInfo) bool {
	return slices.ContainsFunc(ids[identityKey(info)], func(id fs.FileInfo) bool { return id.IsDir() == info.IsDir() && os.SameFile(id, info) })
}

// has reports whether something is a member. file is nil unless it is open.
func (p *private) has(info fs.FileInfo, file *os.File) bool {
	return p.members.has(info) || len(p.logFolders) > 0 && !info.IsDir() && hasSeveralNames(info, file) && p.logs().has(info)
}

// survey lists the state in dirs. The trash holds the user's files, whose other
// hard links stay usable, so only the folder itself counts.
func survey(dirs []string, trash string) (*private, error) {
	p := &private{members: identities{}, holders: identities{}}
	p.logs = sync.OnceValue(func() identities {
		logs := identities{}
		for _, folder := range p.logFolders {
			_ = fs.WalkDir(os.DirFS(folder), ".", func(rel string, _ fs.DirEntry, _ error) error {
				// On Windows, a listing may lack the files' identities.
				if info, err := os.Stat(filepath.Join(folder, rel)); err == nil {
					logs.add(info)
				}
				return nil
			})
		}
		return logs
	})
	for _, dir := range dirs {
		dir, err := filepath.Abs(dir)
		if err == nil {
			err = p.add(dir, trash, true)
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *private) add(name, trash string, linked bool) error {
	info, err := os.Stat(name)
	if err != nil {
		if !linked || errors.Is(err, fs.ErrNotExist) {
			return nil // a file that has just gone, or a socket
		}
		return err
	}
	if info.IsDir() && p.members.has(info) {
		return nil
	}
	p.members.add(info)
	if linked {
		p.holders.add(ancestors(name)...)
		if resolved, err := realPath(name); err == nil {
			p.holders.add(ancestors(resolved)...)
		}
	}
	if !info.IsDir() || name == trash {
		return nil
	}
	if filepath.Dir(name) == filepath.Dir(trash) && slices.Contains(logFolderNames, filepath.Base(name)) {
		p.logFolders = append(p.logFolders, name)
		return nil
	}
	// An unreadable folder is still recognised, and so is all that lies under it.
	entries, _ := os.ReadDir(name)
	for _, entry := range entries {
		if err := p.add(filepath.Join(name, entry.Name()), trash, IsLink(entry.Type())); err != nil {
			return err
		}
	}
	return nil
}

// ancestors identifies name and every folder above it.
func ancestors(name string) (ids []fs.FileInfo) {
	for {
		if info, err := os.Lstat(name); err == nil {
			ids = append(ids, info)
		}
		parent := filepath.Dir(name)
		if parent == name {
			return ids
		}
		name = parent
	}
}

// IsLink reports whether mode is that of a symbolic link or a junction.
func IsLink(mode fs.FileMode) bool {
	return mode&fs.ModeSymlink != 0 || mode&fs.ModeIrregular != 0 && !mode.IsDir()
}

// Holds reports whether name is dir or lies in it, however either is spelt.
func Holds(dir, name string) bool {
	info, err := os.Stat(dir)
	if resolved, err := realPath(name); err == nil {
		name = resolved
	}
	return err == nil && slices.ContainsFunc(ancestors(name), func(above fs.FileInfo) bool { return os.SameFile(above, info) })
}
