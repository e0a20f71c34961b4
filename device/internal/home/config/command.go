package config

import (
	_ "embed" // for the starter file
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/holdfast/holdfast/device/internal/home/config/textfile"
	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// Command is "holdfast config". It needs a [Reloader] bound.
type Command struct {
	Init      InitCommand      `cmd:"" help:"Write a starter config.json, unless there is one."`
	Check     CheckCommand     `cmd:"" help:"Check config.json, or another file, and change nothing."`
	Apply     ApplyCommand     `cmd:"" help:"Check a file and make it this machine's configuration."`
	AddRoot   AddRootCommand   `cmd:"" help:"Let the file tools use a folder."`
	SetSecret SetSecretCommand `cmd:"" help:"Store a credential for an integration, typed or from stdin."`
}

// Help gives the example that ends the command's help.
func (Command) Help() string { return "Example: holdfast config add-root code ~/code --write" }

// A Reloader tells the running processes of a home to read their configuration
// again, and returns how many did. Having none to tell is no error.
type Reloader func(home string) (reloaded int, err error)

func (reload Reloader) report(home string) error {
	n, err := reload(home)
	switch {
	case err != nil:
		return fmt.Errorf("the change is saved, but a running process did not take it: %w; type reload in its console, or restart it", err)
	case n == 0:
		fmt.Println("Holdfast is not running; the change applies when it starts.")
	case n == 1:
		fmt.Println("Reloaded 1 running process.")
	default:
		fmt.Printf("Reloaded %d running processes.\n", n)
	}
	return nil
}

//go:embed starter.jsonc
var starter []byte

// InitCommand is "holdfast config init".
type InitCommand struct{}

// Run writes the starter file, which means the same as no file.
func (InitCommand) Run(reload Reloader) error {
	home, err := Home()
	if err != nil {
		return err
	}
	path := Path(home)
	if _, err := os.Lstat(path); err == nil {
		fmt.Printf("%s already exists, and is unchanged.\n", path)
		return nil
	}
	if err := atomicfile.Write(path, starter, 0o600); err != nil {
		return err
	}
	fmt.Printf("Wrote %s\n", path)
	return reload.report(home)
}

// CheckCommand is "holdfast config check".
type CheckCommand struct {
	File string `arg:"" optional:"" type:"path" help:"The file to check, if not this machine's config.json."`
}

// Run checks the file and prints what it would set up.
func (cmd CheckCommand) Run() error {
	home, err := HomePath()
	if err != nil {
		return err
	}
	path := cmd.File
	if path == "" {
		path = Path(home)
	}
	f, err := readFile(path)
	verdict := "is valid."
	if cmd.File == "" && errors.Is(err, fs.ErrNotExist) {
		f.config, verdict, err = Default(), "does not exist, so the defaults apply.", nil
	}
	if err != nil {
		return err
	}
	summary, err := f.config.summary(home)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	fmt.Printf("%s %s\n%s", path, verdict, summary)
	return nil
}

// ApplyCommand is "holdfast config apply".
type ApplyCommand struct {
	File string `arg:"" type:"path" help:"The new configuration."`
}

// Run replaces config.json, and keeps the old one as config.json.bak.
func (cmd ApplyCommand) Run(reload Reloader) error {
	home, err := Home()
	if err != nil {
		return err
	}
	f, err := readFile(cmd.File)
	if err != nil {
		return err
	}
	summary, err := f.config.summary(home)
	if err != nil {
		return fmt.Errorf("%s: %w", cmd.File, err)
	}
	if err := install(Path(home), f.raw); err != nil {
		return err
	}
	fmt.Print(summary)
	return reload.report(home)
}

func install(path string, raw []byte) error {
	old, err := textfile.Read(path, maxFileSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case string(old) == string(raw):
		fmt.Printf("%s is up to date.\n", path)
		return nil
	default:
		if err := atomicfile.Write(path+".bak", old, 0o600); err != nil {
			return err
		}
		fmt.Printf("Kept the old file as %s.bak\n", path)
	}
	if err := atomicfile.Write(path, raw, 0o600); err != nil {
		return err
	}
	fmt.Printf("Wrote %s\n", path)
	return nil
}
