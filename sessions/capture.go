package sessions

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/holdfast/holdfast/sessions/internal/pty"
)

// maxCapture bounds what one session captures. Later output is left out.
const maxCapture = 4 << 20

// Capture makes the manager's sessions keep their terminal's bytes exactly as
// they were read, for [Session.WriteCapture]. Call it before any session is
// opened. It is for diagnosis: nothing in a capture is redacted.
func (m *Manager) Capture() {
	inner := m.wrap
	m.wrap = func(term pty.Terminal, cols, rows int) pty.Terminal {
		return &capturingTerminal{Terminal: inner(term, cols, rows), cols: cols, rows: rows, began: time.Now()}
	}
}

// WriteCapture writes what a session has captured as an asciicast v2 recording,
// with one event for each read and none for resizing. The header notes the output
// and exit code that the last command should have given, and what a replay needs
// to find the shell's marks.
func (s *Session) WriteCapture(w io.Writer, title, want string, exitCode int) error {
	term, captured := s.terminal().(*capturingTerminal)
	if !captured {
		return errors.New("the session's manager does not capture")
	}
	type replay struct {
		Want     string `json:"want"`
		ExitCode int    `json:"exitCode"`
		Nonce    string `json:"nonce"`
		Painted  bool   `json:"painted"`
	}
	header := struct {
		Version  int    `json:"version"`
		Width    int    `json:"width"`
		Height   int    `json:"height"`
		Title    string `json:"title"`
		Holdfast replay `json:"holdfast"`
	}{Version: 2, Width: term.cols, Height: term.rows, Title: title}
	s.mu.Lock()
	header.Holdfast = replay{want, exitCode, s.channel.Nonce, s.channel.Painted}
	s.mu.Unlock()

	term.mu.Lock()
	defer term.mu.Unlock()
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(header)
	for _, read := range term.reads {
		// An event is an array of mixed types.
		err = errors.Join(err, encoder.Encode([]any{read.after.Seconds(), "o", read.text}))
	}
	if err != nil {
		return fmt.Errorf("write the capture: %w", err)
	}
	return nil
}

type capturingTerminal struct {
	pty.Terminal
	cols, rows int // at the start
	began      time.Time

	mu      sync.Mutex
	reads   []capturedRead
	size    int
	partial []byte // the start of a character, which JSON cannot hold without its end
}

type capturedRead struct {
	after time.Duration
	text  string
}

func (t *capturingTerminal) Read(p []byte) (int, error) {
	n, err := t.Terminal.Read(p)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.size += n; n == 0 || t.size > maxCapture {
		return n, err
	}
	data := slices.Concat(t.partial, p[:n])
	end := len(data)
	for at := max(0, end-utf8.UTFMax+1); at < end; at++ {
		if !utf8.FullRune(data[at:]) {
			end = at
		}
	}
	t.partial = data[end:]
	t.reads = append(t.reads, capturedRead{time.Since(t.began).Round(time.Microsecond), string(data[:end])})
	return n, err
}
