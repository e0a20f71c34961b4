package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast/holdfast/device/internal/home/config/textfile"
	"github.com/holdfast/holdfast/protocol/atomicfile"
	"github.com/holdfast/holdfast/sessions"
)

// AddRootCommand is "holdfast config add-root".
type AddRootCommand struct {
	Name  string `arg:"" help:"Clients see the folder as /NAME."`
	Path  string `arg:"" help:"The folder."`
	Write bool   `help:"Allow changes as well as reading."`
}

// Run adds the root to config.json, or changes whether it is writable.
func (cmd AddRootCommand) Run(reload Reloader) error {
	root, err := cmd.root()
	if err != nil {
		return err
	}
	home, err := Home()
	if err != nil {
		return err
	}
	path := Path(home)
	f, err := readFileOrStarter(path)
	if err != nil {
		return err
	}
	if slices.Contains(f.config.Roots, root) {
		fmt.Printf("Already set: %s\n", root.describe())
		return reload.report(home)
	}
	if err := f.putRoot(root); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := f.save(path); err != nil {
		return err
	}
	fmt.Printf("Set %s\n", root.describe())
	return reload.report(home)
}

// readFileOrStarter returns the file to edit, which is the starter if there is none yet.
func readFileOrStarter(path string) (file, error) {
	f, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return parse(path, starter)
	}
	return f, err
}

func (cmd AddRootCommand) root() (Root, error) {
	name := strings.Trim(cmd.Name, "/")
	if !validName(name) {
		return Root{}, fmt.Errorf("%q cannot name a root: %s; the order is add-root NAME PATH", cmd.Name, nameRule)
	}
	path, err := filepath.Abs(sessions.ExpandHome(cmd.Path))
	if err != nil {
		return Root{}, err
	}
	if cmd.Path == "" || !isFolder(path) {
		return Root{}, fmt.Errorf("%q is not a folder; create it first, or correct the path", cmd.Path)
	}
	return Root{name, path, cmd.Write}, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (f file) putRoot(root Root) error {
	for i, old := range f.config.Roots {
		if !strings.EqualFold(old.Name, root.Name) {
			continue
		}
		if rel, _ := filepath.Rel(old.Path, root.Path); rel != "." {
			return fmt.Errorf("/%s is already %s; choose another name, or edit the file", old.Name, old.Path)
		}
		return f.doc.Set(strconv.AppendBool(nil, root.Write), "roots", strconv.Itoa(i), "write")
	}
	value, err := json.Marshal(root)
	if err != nil {
		return err
	}
	return f.doc.Append(value, "roots")
}

// save writes the edited document, if it is still a valid configuration.
func (f file) save(path string) error {
	raw, err := textfile.Encode([]byte(f.doc.String()), f.raw)
	if err != nil {
		return err
	}
	if _, err := parse(path, raw); err != nil {
		return err
	}
	return atomicfile.Write(path, raw, 0o600)
}
