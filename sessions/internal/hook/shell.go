package hook

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

var (
	//go:embed hook.bash
	bashScript string
	//go:embed hook.zsh
	zshScript string
	//go:embed follow.sh
	followScript string
	//go:embed hook.ps1
	powerShellScript string
)

// Shell says how to start and drive an integrated shell. The methods that
// return one return nil if the profile's arguments name a command or script,
// since the shell will then never prompt.
type Shell struct {
	// Args are all of its arguments, and Env the variables to add.
	Args, Env []string
	// Erase, typed at the prompt, deletes whatever is on the line.
	Erase string
	// Cancel, if set, must be typed at the prompt in place of Ctrl-C.
	Cancel string
	// Pastes says that the prompt takes a bracketed paste, though it may ask
	// for that only after it has been shown.
	Pastes bool
}

// eraseLine is a space, Ctrl-E and Ctrl-U. It works in emacs mode, in vi's
// insert mode and without an editor, and the space keeps the bell quiet.
const eraseLine = " \x05\x15"

// Bash installs the hook for bash, which sees the channel's folder as dir.
func (c *Channel) Bash(dir string, args []string) (*Shell, error) {
	rc, login, profile := "~/.bashrc", false, true
	kept := []string{"--rcfile", path.Join(dir, "hook.bash")}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--norc":
			rc = ""
		case arg == "--noprofile":
			profile = false
		case arg == "--login":
			login = true
		case (arg == "--rcfile" || arg == "--init-file") && i+1 < len(args):
			i++
			rc = args[i]
		case arg == "--posix" || runsCommand(args, i):
			return nil, nil
		case isShort(arg):
			login = login || strings.Contains(arg, "l")
			kept = appendFlags(kept, arg, "l")
		default:
			kept = append(kept, arg)
		}
	}
	if login {
		rc = ""
	}
	return &Shell{Args: append(kept, "-i"), Erase: eraseLine}, c.installUnix(dir, assign("rc", rc)+assign("login", flag(login && profile)))
}

// Zsh installs the hook for zsh, which sees the channel's folder as dir. zdotdir
// is the user's own ZDOTDIR, if any.
func (c *Channel) Zsh(dir string, args []string, zdotdir string) (*Shell, error) {
	var kept []string
	rc := true
	for i, arg := range args {
		switch {
		case arg == "--no-rcs" || arg == "--norcs":
			rc = false
		case runsCommand(args, i):
			return nil, nil
		case isShort(arg):
			rc = rc && !strings.Contains(arg, "f")
			kept = appendFlags(kept, arg, "f")
		default:
			kept = append(kept, arg)
		}
	}
	if !rc {
		kept = append(kept, "-d")
	}
	shell := &Shell{Args: append(kept, "-i"), Env: []string{"ZDOTDIR=" + dir}, Erase: eraseLine, Pastes: true}
	return shell, c.installUnix(dir, assign("rc", flag(rc))+assign("zdotdir", zdotdir))
}

// installUnix writes the hooks of both bash and zsh, since either may exec the
// other. settings are for the first shell; one that follows makes its own.
func (c *Channel) installUnix(dir, settings string) error {
	load := func(file string) string { return "__hf_file=" + file + "\neval \"$__hf_load\"\n" }
	return c.install(map[string]string{
		"hook.bash": c.header(dir, `\[`, `\]`) + settings + unix(bashScript),
		"follow.sh": unix(followScript),
		".zshenv":   c.header(dir, "%{", "%}") + settings + unix(zshScript),
		".zprofile": load(".zprofile") + "ZDOTDIR=$__hf_dir\n",
		".zshrc":    load(".zshrc") + "__hf_start\neval \"$__hf_traps\"\n",
	})
}

// PowerShell installs the hook for PowerShell, which sees the channel's folder as dir.
func (c *Channel) PowerShell(dir string, args []string) (*Shell, error) {
	for _, arg := range args {
		name := strings.ToLower(strings.TrimLeft(arg, "-/"))
		isOption := func(option string) bool {
			return name != "" && name != strings.ToLower(arg) && strings.HasPrefix(option, name)
		}
		if strings.HasSuffix(name, ".ps1") || slices.ContainsFunc([]string{"commandwithargs", "cwa", "file", "encodedcommand", "ec"}, isOption) {
			return nil, nil
		}
	}
	quote := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace
	open, end := escape.Envelope(c.Nonce, c.Painted)
	// The first character is kept apart, so that the script holds no mark.
	header := fmt.Sprintf("$settings = @{ dir = '%s'; painted = $%t; open = [char]%d + '%s'; close = [char]%d }\n",
		quote(dir), c.Painted, []rune(open)[0], string([]rune(open)[1:]), []rune(end)[0])
	// Reading the script as text keeps the execution policy out of it.
	load := fmt.Sprintf("& ([scriptblock]::Create([IO.File]::ReadAllText('%s/hook.ps1')))", quote(dir))
	return &Shell{Args: slices.Concat(args, []string{"-NoLogo", "-NoExit", "-Command", load}), Cancel: " " + Trigger + "_cancel\r"},
		c.install(map[string]string{"hook.ps1": header + powerShellScript})
}

// header sets the variables that the bash and zsh scripts start from. in and
// out enclose what takes no room in a prompt.
func (c *Channel) header(dir, in, out string) string {
	if c.Painted {
		in, out = "", ""
	}
	open, end := escape.Envelope(c.Nonce, c.Painted)
	return assign("dir", dir) + assign("painted", flag(c.Painted)) +
		assign("open", octal(open)) + assign("close", octal(end)) + assign("in", in) + assign("out", out)
}

// octal escapes what is not printable ASCII, as printf and prompts read it. A
// listing of the shell's variables then holds no mark.
func octal(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func assign(name, value string) string {
	return "__hf_" + name + "='" + strings.ReplaceAll(value, "'", `'\''`) + "'\n"
}

func flag(on bool) string {
	if on {
		return "1"
	}
	return ""
}

// unix undoes the line ends of a checkout on Windows, which WSL's shells reject.
func unix(script string) string { return strings.ReplaceAll(script, "\r\n", "\n") }

func isShort(arg string) bool { return len(arg) > 1 && arg[0] == '-' && arg[1] != '-' }

// runsCommand reports whether args[i] is -c or a script.
func runsCommand(args []string, i int) bool {
	if strings.HasPrefix(args[i], "-") || strings.HasPrefix(args[i], "+") {
		return isShort(args[i]) && strings.Contains(args[i], "c")
	}
	return i == 0 || !slices.Contains([]string{"-o", "+o", "-O", "+O"}, args[i-1])
}

// appendFlags appends a group of short options, without the one given.
func appendFlags(args []string, group, without string) []string {
	if group = strings.ReplaceAll(group, without, ""); group == "-" {
		return args
	}
	return append(args, group)
}
