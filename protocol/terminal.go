package protocol

import (
	"encoding/json"
	"slices"
)

// Terminals is the capability of the terminal actions.
const Terminals Capability = "terminals"

// The terminal actions.
const (
	TerminalOpen   = "terminal_open"
	TerminalRun    = "terminal_run"
	TerminalInput  = "terminal_input"
	TerminalRead   = "terminal_read"
	TerminalList   = "terminal_list"
	TerminalResize = "terminal_resize"
	TerminalClose  = "terminal_close"
	TerminalForget = "terminal_forget"
)

const viewSchema = `{"type":"object","properties":{"sessionId":{"type":"string"},` +
	`"state":{"type":"string","enum":["idle","running","input","secret","exited"]},` +
	`"output":{"type":"string"},"cursor":{"type":"integer"},"exitCode":{"type":"integer"},"hint":{"type":"string"}}}`

func terminalEntries() []Entry {
	session := Field{Name: "sessionId", Type: String, Required: true, Description: "A session's id or name."}
	cols := Field{Name: "cols", Type: Integer, Description: "Width; a new session has 160."}
	rows := Field{Name: "rows", Type: Integer, Description: "Height; a new session has 40."}
	opening := []Field{
		{Name: "profile", Type: String, Description: "Which shell, from the listed profiles. Default: the machine's usual one."},
		{Name: "cwd", Type: String, Description: "Folder to enter first."},
		{Name: "name", Type: String, Description: "Session name; each is a separate shell, which any conversation can resume."},
		cols, rows,
	}
	waiting := []Field{
		{Name: "waitMs", Type: Integer, Wait: true, Description: "Longest wait: default 20000 (0 for read), at most about 42000. A command that outlasts it keeps running."},
		{Name: "waitFor", Type: String, Wait: true, Description: "RE2 pattern that ends the wait when output matches, such as a server's ready line."},
		{Name: "maxBytes", Type: Integer, Wait: true, Description: "Output budget: default 12288, at most 262144. Longer output gives its head and tail."},
	}
	acts := Annotations{Destructive: true, OpenWorld: true}
	view := json.RawMessage(viewSchema)

	entries := []Entry{{
		Name: TerminalRun, Action: "run", Title: "Run a command", Kind: Effect, Annotations: acts, Output: view,
		Description: "Runs a command in a persistent shell on the user's machine and returns its output and exitCode. Variables and folder carry over, also inside ssh, sudo -i or docker exec. " +
			"Give each task its own name: without name or sessionId it uses this client's or conversation's one shell. State idle means finished; running, not yet; " +
			"input, a program waits for typing; secret, it waits for a password, which the user types on the machine as the hint says.",
		Fields: slices.Concat([]Field{
			{Name: "command", Type: String, Required: true, Description: "Shell text, delivered exactly. May span lines."},
			optional(session),
		}, opening, []Field{
			{Name: "job", Type: String, Description: "Also keeps the output and exit code on disk, across restarts, readable as sessionId job:NAME."},
		}, waiting),
	}, {
		Name: TerminalInput, Action: "input", Title: "Type into a terminal", Kind: Effect, Annotations: acts, Output: view,
		Description: "Types data, then keys, into a session (a prompt, REPL or full-screen program) and returns what followed, " +
			"with screen while a full-screen program is up. With waitMs it waits for the next prompt. The key ctrl-c stops a command.",
		Fields: slices.Concat([]Field{
			session,
			{Name: "data", Type: String, Description: "Text to type. A newline is Enter."},
			{
				Name: "keys", Type: Array, Schema: json.RawMessage(`{"items":{"type":"string"}}`),
				Description: "Named keys: enter, tab, escape, up, down, f5, ctrl-c, alt-x and so on.",
			},
		}, waiting),
	}, {
		Name: TerminalRead, Action: "read", OwnTool: true, Title: "Read a terminal", Annotations: Annotations{ReadOnly: true}, Output: view,
		Description: "Returns a session's output and state without typing. With waitMs it waits for the command to end. " +
			"A cursor and no wait pages forward, also through an omitted range.",
		Fields: slices.Concat([]Field{
			optional(session),
			{Name: "cursor", Type: Integer, Description: "Where to start, from an earlier reply. Default: the latest command."},
			{Name: "format", Type: String, Enum: []string{"text", "screen", "raw"}},
			{
				Name: "sessionIds", Type: Array, Schema: json.RawMessage(`{"items":{"type":"string"}}`),
				Description: "In place of sessionId: waits for the first of these to end or ask.",
			},
			{Name: "grep", Type: String, Description: "RE2 pattern. Returns only matching lines, as cursor:line, from all of a long output."},
			{Name: "context", Type: Integer, Description: "Lines around each grep match."},
		}, waiting),
	}, {
		Name: TerminalOpen, Action: "open", Title: "Open a terminal", Kind: Effect, Output: view,
		Description: "Opens a new shell session. Running a command opens one too.",
		Fields:      opening,
	}, {
		Name: TerminalList, Action: "list", Title: "List terminals", Annotations: Annotations{ReadOnly: true},
		Description: "Lists profiles and sessions, including those of earlier conversations.",
	}, {
		Name: TerminalResize, Action: "resize", Title: "Resize a terminal", Kind: Effect, Output: view,
		Description: "Sets a session's cols and rows.",
		Fields:      []Field{session, required(cols), required(rows)},
	}, {
		Name: TerminalClose, Action: "close", Title: "Close a terminal", Kind: Effect, Output: view,
		Annotations: Annotations{Destructive: true, Idempotent: true},
		Description: "Ends a session and every process in it. Its output stays readable.",
		Fields:      []Field{session},
	}, {
		Name: TerminalForget, Action: "forget", Title: "Forget a terminal", Kind: Effect, Annotations: Annotations{Destructive: true},
		Description: "Drops a closed session and its output.",
		Fields:      []Field{session},
	}}
	for i := range entries {
		entries[i].Capability = Terminals
	}
	return entries
}

func optional(field Field) Field {
	field.Required = false
	return field
}

func required(field Field) Field {
	field.Required = true
	return field
}
