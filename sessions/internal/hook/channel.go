// Package hook integrates bash, zsh and PowerShell. A script loaded after the
// user's own files prints marks that tell when a command starts and ends, and
// with what status.
//
// Commands are not typed, since terminals and line editors mangle long text,
// tabs and line ends. Each is written to a file in a private folder, and a short
// trigger is typed that makes the shell run it, once, at its top level.
package hook

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
)

// Trigger is the word that makes the shell take the handed-over command.
const Trigger = "__hf"

const (
	commandFile = "command"
	drainFile   = "drain"
	typingFile  = "typing"
	folderFile  = "cwd"
)

// Channel is the folder that one shell shares with this process. It is not safe
// for concurrent use.
type Channel struct {
	// Dir is the folder.
	Dir string
	// Nonce sets this shell's marks apart from output that looks like them.
	Nonce string
	// Painted says that marks are visible text; see escape.Envelope.
	Painted bool

	root     *os.Root
	scripts  map[string]string
	command  *os.File    // the hand-over's file, while it is kept open
	opened   fs.FileInfo // command's
	written  int         // the size of a hand-over that is still in its file
	draining bool
	typing   bool
}

// NewChannel makes a private folder in the system's temporary one.
func NewChannel(painted bool) (*Channel, error) {
	dir, err := os.MkdirTemp("", "holdfast-")
	if err != nil {
		return nil, fmt.Errorf("make the shell's private folder: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the shell's private folder: %w", err), os.Remove(dir))
	}
	return &Channel{Dir: dir, Nonce: rand.Text()[:8], Painted: painted, root: root}, nil
}

// Close removes the folder.
func (c *Channel) Close() error {
	return errors.Join(c.closeCommand(), c.root.Close(), os.RemoveAll(c.Dir))
}

// Hand leaves a command for the next trigger. A folder is entered first.
func (c *Channel) Hand(id int, folder, command string) error {
	record := strconv.Itoa(id) + "\x00" + folder + "\x00" + command + "\x00"
	if c.command != nil && !c.commandInPlace() {
		_ = c.closeCommand() // the shell would not find it
	}
	// Only for these does a running shell read one of its scripts.
	if strings.Contains(command, "exec ") || strings.Contains(command, "tmux") || strings.Contains(command, "screen") {
		c.Repair()
	}
	if err := c.writeCommand([]byte(record)); err != nil {
		return fmt.Errorf("hand the command to the shell: %w", err)
	}
	c.written = len(record)
	return nil
}

// Withdraw wipes the hand-over, so that it neither runs later nor stays on disk.
func (c *Channel) Withdraw() {
	const small = 4 << 10
	if c.written > small {
		_ = c.closeCommand()
		_ = c.root.Remove(commandFile) // the id guards against a second run anyway
	} else if c.written > 0 {
		_ = c.writeCommand(make([]byte, c.written))
	}
	c.written = 0
}

// Drain makes the shell throw away unread typing before its next prompt. It goes
// on doing so until Typed, so that none can arrive just too late.
func (c *Channel) Drain() error {
	return errors.Join(c.raise(typingFile, &c.typing), c.raise(drainFile, &c.draining))
}

// Typed says that the terminal has been given all the typing that Drain was for.
func (c *Channel) Typed() { c.lower(typingFile, &c.typing) }

// Drained ends what Drain began.
func (c *Channel) Drained() { c.lower(drainFile, &c.draining) }

// raise makes a file whose presence is the message.
func (c *Channel) raise(name string, raised *bool) error {
	if *raised {
		return nil
	}
	f, err := c.open(name)
	if err != nil {
		return err
	}
	*raised = true
	return f.Close()
}

func (c *Channel) lower(name string, raised *bool) {
	if *raised {
		*raised = c.root.Remove(name) != nil && c.exists(name)
	}
}

func (c *Channel) exists(name string) bool {
	_, err := c.root.Stat(name)
	return err == nil
}

// Folder returns the working folder that was too long for a painted mark.
func (c *Channel) Folder() string {
	folder, _ := c.root.ReadFile(folderFile) // unknown is a fair answer
	return string(folder)
}

// TypedLine returns the text of the line that a Typed mark announces, once. It
// is empty if the shell could not save it.
func (c *Channel) TypedLine(m Mark) string {
	if m.Line == 0 {
		return ""
	}
	name := fmt.Sprintf("line.%d.%d", m.Serial, m.Line)
	text, _ := c.root.ReadFile(name)
	_ = c.root.Remove(name) // at worst it goes with the folder
	return string(text)
}

// Repair writes the hook's files again if a clean-up of temporary files has
// removed them.
func (c *Channel) Repair() {
	for name, content := range c.scripts {
		// A failure here leaves the running shell as it is.
		if !c.exists(name) && errors.Is(c.root.WriteFile(name, []byte(content), 0o600), fs.ErrNotExist) {
			_ = c.remake()
		}
	}
}

// writeCommand overwrites the start of the hand-over's file. Truncating first
// would make some file systems flush it to disk.
func (c *Channel) writeCommand(content []byte) (err error) {
	if c.command == nil {
		if c.command, err = c.open(commandFile); err != nil {
			return err
		}
		c.opened, _ = c.command.Stat() // without it, the next hand-over opens the file again
	}
	_, err = c.command.WriteAt(content, 0)
	if runtime.GOOS == "windows" { // PowerShell cannot read a file that is open for writing
		err = errors.Join(err, c.closeCommand())
	}
	return err
}

func (c *Channel) commandInPlace() bool {
	named, err := c.root.Stat(commandFile)
	return err == nil && os.SameFile(named, c.opened)
}

func (c *Channel) closeCommand() (err error) {
	if c.command != nil {
		err = c.command.Close()
	}
	c.command, c.opened = nil, nil
	return err
}

func (c *Channel) open(name string) (*os.File, error) {
	f, err := c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) && c.remake() == nil {
		f, err = c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	}
	return f, err
}

// remake restores a folder that a clean-up of temporary files has removed. It
// never adopts one that someone else made in its place.
func (c *Channel) remake() error {
	if err := os.Mkdir(c.Dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	_ = c.root.Close() // it leads nowhere
	c.root = root
	return c.install(c.scripts)
}

func (c *Channel) install(scripts map[string]string) error {
	c.scripts = scripts
	for name, content := range scripts {
		if err := c.root.WriteFile(name, []byte(content), 0o600); err != nil {
			return fmt.Errorf("write the shell's hook: %w", err)
		}
	}
	return nil
}
