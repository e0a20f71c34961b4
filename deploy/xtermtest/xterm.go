// Package xtermtest shows a stream in xterm.js, as the reference for rendered text.
// Only tests import it.
package xtermtest

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/holdfast/holdfast/deploy/need"
)

//go:embed xterm.cjs
var xtermScript string

// Xterm is xterm.js, the terminal that VS Code reads ConPTY with.
type Xterm struct {
	requests *json.Encoder
	replies  *json.Decoder
}

// Shown is what xterm.js shows after a stream.
type Shown struct {
	// Text is the buffer, scrollback included, with continued rows joined. Lines
	// have no trailing spaces, and blank ones at the end are left out.
	Text     string
	Col, Row int
}

// Start runs xterm.js until the test ends.
func Start(t *testing.T) *Xterm {
	t.Helper()
	node := exec.Command(need.UnixProgram(t, "node"), "-e", xtermScript)
	node.Env, node.Stderr = append(os.Environ(), "NODE_PATH="+need.Path(t, "HOLDFAST_TEST_NODE_MODULES")), t.Output()
	in, err := node.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	out, err := node.StdoutPipe()
	if err == nil {
		err = node.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		in.Close()
		if err := node.Wait(); err != nil {
			t.Errorf("xterm.js: %v", err)
		}
	})
	return &Xterm{json.NewEncoder(in), json.NewDecoder(bufio.NewReader(out))}
}

// Show writes a stream to a new terminal.
func (x *Xterm) Show(cols, rows int, stream []byte) (Shown, error) {
	var shown Shown
	err := x.requests.Encode(struct {
		Cols, Rows int
		Stream     []byte
	}{cols, rows, stream})
	if err == nil {
		err = x.replies.Decode(&shown)
	}
	return shown, err
}
