package roots

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// private holds the identities of Holdfast's own state.
type private struct {
	// members are its folders and files, and whatever its links lead to.
	members identities
	// holders are the folders and links on the way to it. Moving one would carry
	// the state to where it is no longer recognised, and free its place.
	holders identities
}

type identities []fs.FileInfo

func (ids identities) has(info fs.FileInfo) bool {
	return slices.ContainsFunc(ids, func(id fs.FileInfo) bool { return id.IsDir() == info.IsDir() && os.SameFile(id, info) })
}

// survey lists the state in dirs. The trash holds the user's files, whose other
// hard links stay usable, so only the folder itself counts.
func survey(dirs []string, trash string) (*private, error) {
	p := new(private)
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
	p.members = append(p.members, info)
	if linked {
		p.holders = append(p.holders, ancestors(name)...)
		if resolved, err := realPath(name); err == nil {
			p.holders = append(p.holders, ancestors(resolved)...)
		}
	}
	if !info.IsDir() || name == trash {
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
func ancestors(name string) (ids identities) {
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
	return err == nil && ancestors(name).has(info)
}
