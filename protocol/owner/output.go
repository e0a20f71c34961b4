package owner

// How the owner reads all the text that is kept of a session or a job.
//
// It is addressed in blocks. Block n holds the lines from about cursor
// n×BlockSize on, so a page can fetch any part without what comes before it.
const (
	// StreamOutput takes a SessionTarget and writes OutputUpdates, one JSON object
	// a line, until the session or job has ended.
	StreamOutput = "output"
	// ControlOutputBlocks takes a BlockQuery and answers with a list of Blocks.
	ControlOutputBlocks = "output.blocks"
	// ControlOutputFind takes a FindQuery and answers with a list of Founds.
	ControlOutputFind = "output.find"

	BlockSize = 16 << 10
)

// OutputStatus is how a session's or a job's output stands.
type OutputStatus struct {
	SessionID string `json:"sessionId"`
	State     string `json:"state"`
	// First and Last are the blocks that are kept. Dropped says that there was more before.
	First   int64 `json:"first"`
	Last    int64 `json:"last"`
	Dropped bool  `json:"dropped,omitempty"`
	// Latest is the cursor of the latest command.
	Latest     int64 `json:"latest,omitempty"`
	FullScreen bool  `json:"fullScreen,omitempty"`
}

// OutputUpdate has the last two blocks at first, and then what changes at the end.
// In a flood it leaves blocks out.
type OutputUpdate struct {
	OutputStatus
	Blocks []Block `json:"blocks,omitempty"`
}

// Block is a piece of text. It may be empty, as while vim ran.
type Block struct {
	Index int64 `json:"index"`
	// Final says that it will not change.
	Final bool   `json:"final,omitempty"`
	Parts []Part `json:"parts"`
	// In an update, Parts follow the first KeepParts parts of the block as last sent,
	// and the text of Parts[0] follows the first KeepLines lines of the part that it replaces.
	KeepParts int `json:"keepParts,omitempty"`
	KeepLines int `json:"keepLines,omitempty"`
}

// PartKind says what a Part is.
type PartKind string

// The kinds of part. Plain output has none.
const (
	PartCommand PartKind = "command" // a command that began, masked
	PartEnd     PartKind = "end"     // how it ended, such as "exit 0 after 2s"
	PartFailure PartKind = "failure" // the same, for any other end
)

// Part is output, or a line about a command. No output can pass for the latter.
type Part struct {
	Kind   PartKind `json:"kind,omitempty"`
	Cursor int64    `json:"cursor"`
	Text   string   `json:"text"`
}

// BlockQuery asks for blocks from Index on, until they hold about Bytes of text.
type BlockQuery struct {
	SessionTarget
	Index    int64 `json:"index"`
	Backward bool  `json:"backward,omitempty"`
	Bytes    int   `json:"bytes"`
}

// FindQuery looks for text, in any case.
type FindQuery struct {
	SessionTarget
	Text string `json:"text"`
}

// Found counts the matches in one block.
type Found struct {
	Index int64 `json:"index"`
	Count int   `json:"count"`
}
