// Package connect provides "holdfast connect", which adds the stdio server to
// the settings of an MCP client on this machine.
//
// It changes only Holdfast's own entry. Every other byte of the file stays, and
// where the right file or entry is not certain it changes nothing.
package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/home/config/textfile"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/device/internal/setup/installed"
	"github.com/holdfast/holdfast/protocol/atomicfile"
)

// maxFileSize allows for Claude Code, which keeps its history in the same file.
const maxFileSize = 64 << 20

// Command is "holdfast connect".
type Command struct {
	Client string `arg:"" optional:"" help:"One of claude, claude-code, cline, codex, cursor, gemini, opencode, vscode, windsurf and zed, or all for each that is found. Without it, those found are listed."`
	DryRun bool   `help:"Show the file and the entry, and write nothing."`
	File   string `type:"path" placeholder:"FILE" help:"The client's settings file, if not its usual one."`
	Name   string `default:"holdfast" help:"The entry's name."`
}

// Help gives the example that ends the command's help.
func (Command) Help() string { return "Example: holdfast connect claude --dry-run" }

// Run adds the entry or brings it up to date, or else lists the clients.
func (cmd Command) Run() error {
	if vault.CheckName(cmd.Name) != nil {
		return errors.New("--name must be 1 to 64 letters, digits, '-' or '_'")
	}
	client, known := clients()[cmd.Client]
	switch {
	case !known && cmd.Client != "" && cmd.Client != "all":
		return fmt.Errorf("there is no client %q; use all, or one of: %s", cmd.Client, strings.Join(clientNames(), ", "))
	case !known && cmd.File != "":
		return errors.New("--file needs the name of the one client whose file it is")
	case cmd.Client == "":
		return cmd.list()
	}
	s, err := thisServer(cmd.Name)
	if err != nil {
		return err
	}
	if !known {
		return cmd.connectAll(s)
	}
	return cmd.connect(client, s)
}

func (cmd Command) connect(client client, s server) (err error) {
	// If a packaged Windows app's server made the home, it would be in that
	// app's private copy of AppData, where no other command sees it.
	if !cmd.DryRun {
		if _, err := config.Home(); err != nil {
			return err
		}
	}
	path := cmd.File
	if path == "" {
		if path, err = client.locate(); err != nil {
			return err
		}
		if f, _ := userFolders(); !client.hasRun(f) {
			fmt.Fprintf(os.Stderr, "%s has not run as this user yet. If it keeps its settings elsewhere, name that file with --file.\n", client.title)
		}
	}
	old, edited, err := client.editFile(path, s)
	switch {
	case err != nil:
		return err
	case string(edited) == string(old):
		fmt.Printf("%s is already connected, in %s\n", client.title, path)
		return nil
	case cmd.DryRun:
		// The entry alone: the rest of the file may hold other servers' credentials.
		entry, err := client.edit(nil, s)
		fmt.Printf("Would set this in %s, and keep the rest:\n%s", path, entry)
		return err
	}
	if err := save(path, old, edited); err != nil {
		return err
	}
	fmt.Printf("Wrote %q to %s\nQuit %s fully and start it again to use Holdfast.\n", s.name, path, client.title)
	return nil
}

// editFile returns a settings file as it is, and as it would be with the server in it.
func (c client) editFile(path string, s server) (old, edited []byte, err error) {
	if old, err = textfile.Read(path, maxFileSize); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if edited, err = c.edit(old, s); err != nil {
		return nil, nil, fmt.Errorf("%s was left unchanged: %w", path, err)
	}
	return old, edited, nil
}

// A server is what a client must know to start "holdfast mcp".
type server struct {
	name, program string
	home          string // empty if the process will find it alone
}

func thisServer(name string) (s server, err error) {
	s.name = name
	if s.program, err = installed.Executable(); err != nil {
		return s, err
	}
	// Clients filter their servers' environment, and XDG_CONFIG_HOME moves the home too.
	if os.Getenv(config.HomeVariable) != "" || runtime.GOOS == "linux" && os.Getenv("XDG_CONFIG_HOME") != "" {
		s.home, err = config.HomePath()
	}
	return s, err
}

// checkOwns refuses an existing entry that does not start "holdfast mcp", such as
// one for a relay's URL, or a wrapper script that adds the argument itself.
func (s server) checkOwns(program, firstArgument string) error {
	base := strings.ToLower(program[strings.LastIndexAny(program, `/\`)+1:])
	fault := "is for something else"
	if program == s.program || strings.HasPrefix(base, "holdfast") && !strings.HasPrefix(base, "holdfast-desktop") {
		if firstArgument == "mcp" {
			return nil
		}
		fault = `lacks the argument "mcp"`
	}
	return fmt.Errorf("its entry %q %s; remove that entry, or add this one beside it with --name %s-local", s.name, fault, s.name)
}

// turnedOff refuses an entry that its client would not start. The user may want it so.
func (s server) turnedOff(key, value string) error {
	return fmt.Errorf("its entry %q is turned off, since %q is %s; turn it on in the client or in the file, and run this again", s.name, key, value)
}

func save(path string, old, edited []byte) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		if mode = info.Mode().Perm(); mode&0o200 == 0 {
			return fmt.Errorf("%s is read-only; make it writable, or copy in the entry that --dry-run shows", path)
		}
		backup := path + ".holdfast-backup"
		if err := atomicfile.Write(backup, old, 0o600); err != nil {
			return err
		}
		fmt.Printf("Kept the old file as %s\n", backup)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, edited, mode)
}
