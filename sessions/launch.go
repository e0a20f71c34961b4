package sessions

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/holdfast/holdfast/sessions/internal/hook"
	"github.com/holdfast/holdfast/sessions/internal/nested"
	"github.com/holdfast/holdfast/sessions/internal/pty"
)

var (
	// ErrNoFolder means that a shell was to start in a folder that it cannot enter.
	ErrNoFolder = errors.New("no such folder")
	// ErrElevated means that a WSL shell would have run as root, which was not allowed.
	ErrElevated = errors.New("running as root is not allowed")
)

// shellKind says which integration a shell takes.
type shellKind int

const (
	shellOther shellKind = iota
	shellBash
	shellZsh
	shellFish
	shellPwsh              // PowerShell 7
	shellWindowsPowerShell // 5.1
)

func kindOf(command string) shellKind {
	// Versioned names such as zsh-5.9 and pwsh-preview are the same shells.
	name, _, _ := strings.Cut(programName(command), "-")
	switch strings.TrimRight(name, "0123456789.") {
	case "bash":
		return shellBash
	case "zsh":
		return shellZsh
	case "fish":
		return shellFish
	case "pwsh":
		return shellPwsh
	case "powershell":
		if runtime.GOOS != "windows" {
			return shellPwsh // as its snap calls it
		}
		return shellWindowsPowerShell
	}
	return shellOther
}

// programName is a command without its folder, case and .exe.
func programName(command string) string {
	return strings.TrimSuffix(strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:]), ".exe")
}

// launchRequest asks for one shell.
type launchRequest struct {
	profile       Profile
	cwd           string // overrides the profile's, and starts there if relative
	session       string // its id
	cols, rows    int
	dir           string // the session's own folder, for files that the shell must read
	allowElevated bool   // lets a WSL shell run as root
}

// shellInfo describes a shell that is about to start.
type shellInfo struct {
	kind   shellKind
	args   []string // the profile's
	dir    string   // the request's, as the shell sees it
	folder string   // the one that it starts in
	wsl    bool
	env    []string // with WSL, only what is added to the distribution's own
}

func (s shellInfo) getenv(name string) string { return lookupVariable(s.env, name) }

// chosenFolder returns the folder that the shell starts in if the caller or the
// profile named it, and otherwise "". The cwd of a profile such as ssh is where
// that program starts, and says nothing of the shell that it leads to.
func (r launchRequest) chosenFolder(info shellInfo) string {
	isShell := info.kind != shellOther || nested.IsShell(append([]string{r.profile.Command}, r.profile.Args...))
	if r.cwd != "" || r.profile.Cwd != "" && isShell {
		return info.folder
	}
	return ""
}

// installHook writes the shell's hook, and returns nil if it takes none.
func (s *Session) installHook(info shellInfo, restore []string) (*hook.Shell, error) {
	l := hook.Launch{
		Dir: info.dir, Args: info.args, Folder: s.chosenFolder, Restore: restore,
		Exports: overrides(info.wsl || runtime.GOOS != "windows", info.env), Zdotdir: info.getenv("ZDOTDIR"),
	}
	switch info.kind {
	case shellBash:
		return s.channel.Bash(l)
	case shellZsh:
		return s.channel.Zsh(l)
	case shellPwsh, shellWindowsPowerShell:
		return s.channel.PowerShell(l)
	case shellFish:
		return s.installFish(l)
	case shellOther:
	}
	return nil, nil
}

// launchHook prepares a shell's integration. It returns all of the shell's
// arguments, and the variables to add.
type launchHook func(shellInfo) (args, env []string, err error)

// launch starts a profile's shell. The context bounds only the start.
func launch(ctx context.Context, req launchRequest, prepare launchHook) (pty.Terminal, error) {
	p := req.profile
	if err := p.Validate(); err != nil {
		return nil, fmt.Errorf("the profile is not valid: %w", err)
	}
	if p.WSL != nil {
		return launchWSL(ctx, req, prepare)
	}
	program, err := findProgram(p.Command)
	if err != nil {
		return nil, fmt.Errorf(`%w; install it, or correct the profile's "command"`, err)
	}
	folder, err := startFolder(p.Cwd, req.cwd)
	if err != nil {
		return nil, err
	}
	env := slices.Concat(withUTF8(ctx, Environ()), terminalVariables(runtime.GOOS != "windows"), p.variables())
	env = append(env, sessionVariable+"="+req.session)
	if runtime.GOOS != "windows" {
		env = append(env, "PWD="+folder) // keeps the name of a folder reached by a link
	}
	args, extra, err := prepare(shellInfo{kind: kindOf(program), args: p.Args, dir: req.dir, folder: folder, env: env})
	if err != nil {
		return nil, err
	}
	term, err := pty.Start(pty.Spec{
		Path: program, Args: args, Dir: folder, Env: slices.Concat(env, extra), Cols: req.cols, Rows: req.rows, Scratch: req.dir,
	})
	return term, explainBlockedStart(runtime.GOOS, err)
}

// explainBlockedStart adds where to look when Windows refuses to start a program
// that exists, which is how its antivirus stops one.
func explainBlockedStart(system string, err error) error {
	const accessDenied, virusInfected, virusDeleted, blockedByPolicy = 5, 225, 226, 1260
	code, _ := errors.AsType[syscall.Errno](err)
	if system == "windows" && slices.Contains([]syscall.Errno{accessDenied, virusInfected, virusDeleted, blockedByPolicy}, code) {
		return fmt.Errorf("%w; if an antivirus blocked it, Windows Security lists that under Virus & threat protection > Protection history", err)
	}
	return err
}

// findProgram returns a command's absolute path. A bare name is never taken
// from the current folder.
func findProgram(command string) (string, error) {
	places := []string{ExpandHome(command)}
	if filepath.Base(command) == command {
		places = usualPlaces(command)
	}
	for _, place := range places {
		if found, err := exec.LookPath(place); err == nil {
			return filepath.Abs(found)
		}
	}
	return "", fmt.Errorf("%q was not found, or is not a program", command)
}

func isProgram(file string) bool {
	_, err := exec.LookPath(file)
	return err == nil
}

// startFolder goes from the home folder through each step in turn, as cd would.
func startFolder(steps ...string) (string, error) {
	folder, err := os.UserHomeDir()
	if err != nil || !isFolder(folder) {
		folder, _ = os.Getwd() // Service accounts have no home.
	}
	for _, step := range steps {
		switch step = ExpandHome(step); {
		case filepath.IsAbs(step):
			folder = filepath.Clean(step)
		case step != "" && os.IsPathSeparator(step[0]):
			folder = filepath.Join(filepath.VolumeName(folder), step)
		default:
			folder = filepath.Join(folder, step)
		}
	}
	if !isFolder(folder) {
		return "", noFolder(folder)
	}
	return folder, nil
}

func noFolder(folder string) error {
	return fmt.Errorf("%w: %q does not exist or cannot be entered; give another cwd", ErrNoFolder, folder)
}

// isFolder looks inside the folder, which takes the right to enter it.
func isFolder(folder string) bool {
	info, err := os.Stat(folder + string(filepath.Separator) + ".")
	return folder != "" && err == nil && info.IsDir()
}

// ExpandHome replaces a leading ~ with the user's home folder, as is done for a
// profile's Command and Cwd. Any other path is returned as it is.
func ExpandHome(file string) string {
	rest, ok := strings.CutPrefix(file, "~")
	if !ok || rest != "" && !os.IsPathSeparator(rest[0]) {
		return file
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return file
	}
	return filepath.Join(home, rest)
}
