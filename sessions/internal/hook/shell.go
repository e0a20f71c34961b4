package hook

import (
	"bytes"
	"embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

//go:embed *.bash *.zsh *.ps1 *.sh *.fish
var scripts embed.FS

// script joins parts of a hook. It undoes the line ends of a checkout on
// Windows, which WSL's shells reject.
func script(names ...string) string {
	var b strings.Builder
	for _, name := range names {
		part, err := scripts.ReadFile(name)
		if err != nil {
			panic(err) // it is compiled in
		}
		b.Write(bytes.ReplaceAll(part, []byte("\r\n"), []byte("\n")))
	}
	return b.String()
}

// Launch describes a shell that is about to start. Its paths are as the shell
// sees them.
type Launch struct {
	// Dir is the channel's folder.
	Dir string
	// Args are the profile's arguments.
	Args []string
	// Folder, if set, is entered again after the user's files.
	Folder string
	// Exports are NAME=value entries that are set again after the user's files.
	Exports []string
	// Restore are the user's own values of the variables in NoMultiplexer.
	Restore []string
	// Zdotdir is the user's own ZDOTDIR, if any.
	Zdotdir string
}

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
	// Joins says that its commands need JoinLines.
	Joins bool
}

// eraseLine is a space, Ctrl-E and Ctrl-U. It works in emacs mode, in vi's
// insert mode and without an editor, and the space keeps the bell quiet.
const eraseLine = " \x05\x15"

// Bash installs the hook for bash.
func (c *Channel) Bash(l Launch) (*Shell, error) {
	args, rc, login, profile := l.Args, "~/.bashrc", false, true
	kept := []string{"--rcfile", path.Join(l.Dir, "hook.bash")}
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
	return &Shell{Joins: true, Args: append(kept, "-i"), Erase: eraseLine}, c.installUnix(l, assign("rc", rc)+assign("login", flag(login && profile)))
}

// Zsh installs the hook for zsh.
func (c *Channel) Zsh(l Launch) (*Shell, error) {
	var kept []string
	rc := true
	for i, arg := range l.Args {
		switch {
		case arg == "--no-rcs" || arg == "--norcs":
			rc = false
		case runsCommand(l.Args, i):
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
	shell := &Shell{Args: append(kept, "-i"), Env: []string{"ZDOTDIR=" + l.Dir}, Erase: eraseLine, Pastes: true}
	return shell, c.installUnix(l, assign("rc", flag(rc))+assign("zdotdir", l.Zdotdir))
}

// installUnix writes the hooks of both bash and zsh, since either may exec the
// other. settings are for the first shell; one that follows makes its own.
func (c *Channel) installUnix(l Launch, settings string) error {
	load := func(file string) string { return "__hf_file=" + file + "\neval \"$__hf_load\"\n" }
	const start = "__hf_start; eval \"$__hf_traps\""
	return c.install(map[string]string{
		"hook.bash":      c.header(l, `\[`, `\]`) + settings + script("prompt.bash", "stop.bash", "start.bash"),
		"follow.sh":      script("follow.sh"),
		"multiplexer.sh": script("multiplexer.sh"),
		".zshenv":        c.header(l, "%{", "%}") + settings + script("prompt.zsh", "stop.zsh", "start.zsh"),
		".zprofile":      load(".zprofile") + "ZDOTDIR=$__hf_dir\n",
		".zshrc":         load(".zshrc") + "if [[ -o login ]]; then ZDOTDIR=$__hf_dir; else " + start + "; fi\n",
		".zlogin":        load(".zlogin") + start + "\n",
	})
}

// header sets the variables that the bash and zsh scripts start from. in and
// out enclose what takes no room in a prompt.
func (c *Channel) header(l Launch, in, out string) string {
	if c.Painted {
		in, out = "", ""
	}
	open, end := escape.Envelope(c.Nonce, c.Painted)
	var exports []string
	for _, entry := range l.Exports {
		exports = append(exports, quote(entry))
	}
	return "__hf_settings=(" + strings.Join(exports, " ") + ")\n" +
		assign("dir", l.Dir) + assign("start_in", l.Folder) + assign("painted", flag(c.Painted)) +
		assign("open", octal(open)) + assign("close", octal(end)) + assign("unguard", unguard(false)+exportAll(l.Restore)) + assign("in", in) + assign("out", out)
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

func assign(name, value string) string { return "__hf_" + name + "=" + quote(value) + "\n" }

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func flag(on bool) string {
	if on {
		return "1"
	}
	return ""
}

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
