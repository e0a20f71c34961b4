package protocol

import "encoding/json"

// The capabilities of the workspace. A device announces each only when its
// tools can be used.
const (
	Files         Capability = "files"
	FileEdits     Capability = "file-edits"
	FileTransfers Capability = "file-transfers"
	System        Capability = "system"
)

// The workspace actions.
const (
	FileRead      = "file_read"
	FileSearch    = "file_search"
	FileEdit      = "file_edit"
	FileTransfer  = "file_transfer"
	ProjectStatus = "project_status"
	SystemStatus  = "system_status"
)

// The workspace's own error codes.
const (
	NotFound Code = "NOT_FOUND"
	// FileConflict means that a file is not as the call expects.
	FileConflict   Code = "FILE_CONFLICT"
	TransferFailed Code = "TRANSFER_FAILED"
)

const (
	// FileLinkPath is the relay's route for links, followed by DEVICE/TOKEN.
	FileLinkPath = "/files/"
	// FileStream names the stream behind a link. Its request is a FileRequest.
	// It carries a FileHeader as one line of JSON, and then Size bytes.
	FileStream = "file"
)

// FileRequest asks a device for the file behind a link.
type FileRequest struct {
	Token string `json:"token"`
}

// FileHeader describes the bytes that follow it.
type FileHeader struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

func workspaceEntries() []Entry {
	reads := Annotations{ReadOnly: true}
	budget := Field{Name: "maxBytes", Type: Integer, Wait: true, Description: "Default 24576, at most 262144."}
	return []Entry{{
		Name: FileRead, Title: "Read files", Capability: Files, Annotations: reads,
		Description: "Reads text files (each with a hash), images and folder listings in the folders that the user approved. " +
			"Paths are /ROOT/...; the path / lists the roots. Ask for many at once.",
		Fields: []Field{{
			Name: "files", Type: Array, Required: true,
			Schema: json.RawMessage(`{"items":{"type":"object","properties":{"path":{"type":"string"},` +
				`"startLine":{"type":"integer"},"endLine":{"type":"integer"},"skipBytes":{"type":"integer"}},"required":["path"]}}`),
		}, budget},
	}, {
		Name: FileSearch, Title: "Search files", Capability: Files, Annotations: reads,
		Description: "Finds lines by pattern, or without one, file names by glob. Skips binary files and what git ignores.",
		Fields: []Field{
			{Name: "path", Type: String, Description: "/ROOT/... Needed if there are several roots."},
			{Name: "pattern", Type: String, Description: "RE2, within one line. (?i) ignores case; \\Q starts literal text."},
			{Name: "glob", Type: String, Description: "Such as *.go or src/**/*.{ts,tsx}."},
			{Name: "context", Type: Integer, Description: "Lines around each match."},
			{Name: "ignored", Type: Boolean, Description: "Search ignored files too."},
			{Name: "cursor", Type: String, Description: "From the previous page."},
			budget,
		},
	}, {
		Name: ProjectStatus, Title: "Show a project", Capability: Files, Annotations: reads,
		Description: "Start here for coding: a folder's outline, git branch and changes, build and test commands, and agent instruction files.",
		Fields:      []Field{{Name: "path", Type: String, Description: "/ROOT/... Needed if there are several roots."}},
	}, {
		Name: FileEdit, Title: "Edit files", Kind: Effect, Capability: FileEdits, Annotations: Annotations{Destructive: true},
		Description: "Applies edits or a patch, all or nothing, and returns a diff. Keeps each file's encoding and line ends. " +
			"Deleted files go to a trash folder.",
		Fields: []Field{{
			Name: "edits", Type: Array,
			Description: "In order. replace: old must match exactly once, unless all. create: content; overwrites only with hash. " +
				"move: to. A hash from file_read refuses a file that has changed since.",
			Schema: json.RawMessage(`{"items":{"type":"object","properties":{"op":{"type":"string","enum":["replace","create","move","delete"]},` +
				`"path":{"type":"string"},"old":{"type":"string"},"new":{"type":"string"},"all":{"type":"boolean"},` +
				`"content":{"type":"string"},"to":{"type":"string"},"hash":{"type":"string"}},"required":["op","path"]}}`),
		},
			{Name: "patch", Type: String, Description: "A unified diff, or *** Begin Patch text."},
			{Name: "dir", Type: String, Description: "/ROOT/... for relative paths. Default: the only root."},
			{Name: "dryRun", Type: Boolean},
		},
	}, {
		Name: FileTransfer, Title: "Transfer a file", Kind: Effect, Capability: FileTransfers, Annotations: Annotations{OpenWorld: true},
		Description: "With file, saves that file from the chat at path, never overwriting. Without, returns a 10-minute download link for path.",
		Meta:        Meta{"openai/fileParams": json.RawMessage(`["file"]`)},
		Fields: []Field{
			{Name: "path", Type: String, Required: true, Description: "/ROOT/..., with the file's name."},
			{
				Name: "file", Type: Object,
				Schema: json.RawMessage(`{"properties":{"download_url":{"type":"string"},"file_id":{"type":"string"},` +
					`"mime_type":{"type":"string"},"file_name":{"type":"string"}},"required":["download_url","file_id"]}`),
			},
		},
	}, {
		Name: SystemStatus, Title: "Show the system", Capability: System, Annotations: reads,
		Description: "Reports the machine's load and what runs on it.",
		Fields: []Field{{
			Name: "sections", Type: Array, Description: "Default: all.",
			Schema: json.RawMessage(`{"items":{"type":"string","enum":["cpu","memory","disks","gpus","processes","ports","services"]}}`),
		}},
	}}
}
