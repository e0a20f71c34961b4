package hook

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast/holdfast/sessions/internal/escape"
)

// The marks that only a nested hook prints. Their argument is in Mark.Wants.
const (
	Hello    Kind = 'H' // the shell reads the hook; the argument is its syntax
	Feed     Kind = 'G' // the shell reads a long command
	Identity Kind = 'I' // the argument is "u" and the user, "h" and the host, or "t" if typed lines get a mark
	Place    Kind = 'F' // the argument is a part of the next Done mark's folder, in hex
	Waiting  Kind = 'W' // a shell that cannot mark typed lines will find one at its next prompt
)

const (
	// maxTyped is the longest line that is typed. The smallest line editors take 512 bytes.
	maxTyped  = 480
	tokenSize = 8
	maxFolder = 4 << 10
)

// Nested is the hook of a shell that shares no folder with this process, so that
// the hook and each command must travel through the terminal.
//
// Greeting is typed at the shell's own prompt. The shell answers with Hello and
// reads Script. From then on, Trigger is typed for each command; if that is too
// long for a line, the shell answers with Feed and reads the rest.
//
// Its marks carry a token of its own, so the shell cannot speak for one around it.
// Nothing that is typed has any effect in another shell, where it lands if the
// connection drops.
type Nested struct {
	// Fish says that the shell has fish's syntax.
	Fish bool

	token       string
	open, close string // a mark's envelope, for printf
	painted     bool
	exports     []string
	folder      []byte // from Place marks
}

// NewNested returns a hook whose marks have the nonce. It sets the NAME=value
// entries in exports.
func NewNested(nonce string, painted bool, exports []string) *Nested {
	n := &Nested{token: rand.Text()[:tokenSize], painted: painted, exports: exports}
	open, end := escape.Envelope(nonce, painted)
	n.open, n.close = octal(open)+n.token, octal(end)
	return n
}

// Shell says how to drive the shell.
func (n *Nested) Shell() *Shell { return &Shell{Erase: eraseLine} }

// name is that of the function which takes a command, and of the variable which runs it.
func (n *Nested) name() string { return Trigger + n.token[:4] }

// scriptLines is how many lines Script has in either syntax, since the greeting must say so.
const scriptLines = 48

// Greeting returns a line that both POSIX shells and fish understand. fish
// cannot parse the assignment in the first part, and the others skip the second.
func (n *Nested) Greeting() string {
	hello := func(syntax string) string { return n.open + "H;0;" + syntax + n.close }
	read := fmt.Sprintf(`head -n %d|tr -d ",\n"`, scriptLines)
	unaliased := `\` + strings.Replace(read, "|", `|\`, 1)
	posix := `__hfn_id=0;export HISTFILE=/dev/null;stty -echo;printf "` + hello("sh") + `";eval "$(printf %b "$(` + unaliased + `)")";:`
	fish := `printf %b (sh -c "stty -echo;printf \"` + hello("fish") + `\" >&2;` + strings.ReplaceAll(read, `"`, `\"`) + `")|source`
	// The line can hold only replies to queries. Ctrl-E is left out, as many bind it to an editor.
	return " \x15 eval '" + posix + "'||eval '" + fish + "'\r"
}

// Script returns the hook, to be typed after Hello.
func (n *Nested) Script() string {
	text := encode(n.source(), isInert)
	return wrap(text, (len(text)+scriptLines-1)/scriptLines, scriptLines)
}

func (n *Nested) source() string {
	in, limit, after := "1", "1000", ""
	if n.painted {
		in, limit, after = "", "24", `\n`
	}
	file, set, quoted := "nested.sh", "%s=%s\n", quote
	export := "export " + set
	if n.Fish {
		file, set, export, quoted = "nested.fish", "set -g %s %s\n", "set -gx %s %s\n", fishQuote
	}
	var b strings.Builder
	for _, pair := range [][2]string{{"open", n.open}, {"close", n.close}, {"unseen", in}, {"limit", limit}, {"after", after}} {
		fmt.Fprintf(&b, set, "__hfn_"+pair[0], quoted(pair[1]))
	}
	for line := range strings.Lines(strings.ReplaceAll(script(file), "__hfn_NAME", n.name())) {
		if line = strings.TrimLeft(line, "\t "); line != "\n" && line[0] != '#' {
			b.WriteString(line)
		}
	}
	b.WriteString(unguard(n.Fish))
	for _, entry := range n.exports {
		name, value, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&b, export, name, quoted(value))
	}
	return b.String()
}

func fishQuote(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'"
}

// Trigger returns the line that runs a command after entering a folder, and what
// to type after Feed if the two do not fit on it.
func (n *Nested) Trigger(id int, folder, command string) (line, rest string) {
	form := " %s %d %d '%s'&&:;eval \"$%[1]s\"\r"
	if n.Fish {
		form = " %s %d %d '%s';eval $%[1]s\r"
	} else {
		command = JoinLines(command)
	}
	record := encode(folder, isInert) + ":"
	if len(command) < maxTyped {
		if line = fmt.Sprintf(form, n.name(), id, 0, record+encode(command, isPlain)); len(line) <= maxTyped {
			return line, ""
		}
	}
	record += encode(command, isInert)
	lines := (len(record) + maxTyped - 1) / maxTyped
	return fmt.Sprintf(form, n.name(), id, lines, strconv.Itoa(len(record))), wrap(record, maxTyped, lines)
}

// isPlain reports whether a byte means itself between single quotes, in every shell.
func isPlain(c byte) bool { return c >= ' ' && c <= '~' && c != '\'' && c != '\\' }

// isInert reports whether a byte can only ever be part of a word.
func isInert(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_' || c == '-' || c == '.'
}

// encode escapes the bytes that are not kept, as printf's %b reads them.
func encode(text string, keep func(byte) bool) string {
	out := make([]byte, 0, len(text)+len(text)/2)
	for i := range len(text) {
		switch c := text[i]; {
		case keep(c):
			out = append(out, c)
		case c < 0o100 && (i+1 == len(text) || text[i+1] < '0' || text[i+1] > '7'):
			out = append(out, '\\', '0', '0'+c>>3, '0'+c&7)
		default:
			out = append(out, '\\', '0', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		}
	}
	return string(out)
}

// wrap breaks inert text into lines. Each ends in a comma, so that no part of
// one is the name of a program.
func wrap(text string, width, lines int) string {
	var b strings.Builder
	for range lines {
		n := min(width, len(text))
		b.WriteString(text[:n])
		b.WriteString(",\r")
		text = text[n:]
	}
	return b.String()
}

// Parse reads the body of a mark, and reports whether it is this hook's.
func (n *Nested) Parse(body string) (Mark, bool) {
	body, ok := strings.CutPrefix(body, n.token)
	if !ok || body == "" {
		return Mark{}, false
	}
	if kind := Kind(body[0]); slices.Contains([]Kind{Hello, Feed, Identity, Place, Waiting}, kind) {
		m, ok := ParseMark(string(Asking) + body[1:])
		m.Kind = kind
		return m, ok
	}
	m, ok := ParseMark(body)
	// The others would have this process read or write files, or set its state to any text.
	m.Line = 0
	return m, ok && m.Kind != Restarted && m.Kind != Asking && m.Count >= 0
}

// Locate collects the parts of a folder, and gives a Done mark the whole.
func (n *Nested) Locate(m Mark) Mark {
	switch m.Kind {
	case Place:
		if part, err := hex.DecodeString(strings.ReplaceAll(m.Wants, " ", "")); err == nil && len(n.folder) < maxFolder {
			n.folder = append(n.folder, part...)
		}
	case Done:
		if m.Folder == InFile {
			m.Folder = string(n.folder)
		}
		if n.folder = nil; m.Folder == InFile {
			m.Folder = ""
		}
	}
	return m
}

// Fish installs the nested hook in a fish that this process starts.
func (c *Channel) Fish(l Launch, n *Nested) (*Shell, error) {
	for i, arg := range l.Args {
		if strings.HasPrefix(arg, "--command") || runsCommand(l.Args, i) && (i == 0 || l.Args[i-1] != "-C" && l.Args[i-1] != "--init-command") {
			return nil, nil
		}
	}
	n.Fish = true
	source := n.source() + "set -g __hfn_drain_file " + fishQuote(path.Join(l.Dir, drainFile)) + "\n"
	if l.Folder != "" {
		source += "test \"$PWD\" = " + fishQuote(l.Folder) + "; or cd " + fishQuote(l.Folder) + "\n"
	}
	shell := n.Shell()
	shell.Args = append(slices.Clone(l.Args), "-i", "-C", "source "+fishQuote(path.Join(l.Dir, "hook.fish")))
	return shell, c.install(map[string]string{"hook.fish": source})
}

// StartUpShell returns the command with which bash's start-up files start
// another shell, if marks are painted and there is one.
func (c *Channel) StartUpShell() string {
	command, _ := c.root.ReadFile("starts") // most files have none
	return string(command)
}
