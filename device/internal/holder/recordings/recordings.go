// Package recordings records sessions as asciicast v2 files. It follows the output
// that a session has already redacted, and never sees what is typed.
package recordings

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions"
)

const (
	suffix = ".cast"
	// A recording goes on in a new file at fileBytes, and the oldest files go
	// once the folder holds folderBytes.
	fileBytes   = 16 << 20
	folderBytes = 256 << 20
	// lastOutputTimeout is how long Close waits for sessions to be read to their end.
	lastOutputTimeout = 2 * time.Second
)

// Config is what a Recorder needs.
type Config struct {
	Home string
	// Wanted is asked, as a session opens, whether its profile is recorded.
	Wanted func(profile string) bool
	// Warn is told when a recording fails. The session goes on.
	Warn func(format string, args ...any)
}

// Recorder records the sessions of one manager.
type Recorder struct {
	manager                *sessions.Manager
	config                 Config
	fileLimit, folderLimit int64
	life                   context.Context
	end                    context.CancelFunc

	mu         sync.Mutex // orders new recordings before Close
	closed     bool
	recordings sync.WaitGroup
}

// New returns a Recorder, which must be given the manager's events.
func New(manager *sessions.Manager, config Config) *Recorder {
	r := &Recorder{manager: manager, config: config, fileLimit: fileBytes, folderLimit: folderBytes}
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

// Observe starts to record a session that has opened.
func (r *Recorder) Observe(event sessions.Event) {
	if event.Kind != sessions.EventOpened || !r.config.Wanted(event.Session.Profile) {
		return
	}
	info := event.Session
	r.mu.Lock()
	defer r.mu.Unlock()
	if session, err := r.manager.Get(info.ID); err == nil && !r.closed {
		r.recordings.Go(func() {
			if err := r.record(session, info); err != nil {
				r.config.Warn("Session %s is no longer being recorded: %v", session.ID(), err)
			}
		})
	}
}

// Close finishes the recordings. Call it after the manager's Shutdown.
func (r *Recorder) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	defer r.end()
	defer time.AfterFunc(lastOutputTimeout, r.end).Stop()
	r.recordings.Wait()
}

func (r *Recorder) record(session *sessions.Session, info sessions.Info) error {
	follower := session.Follow(0)
	for number := 1; ; number++ {
		file, err := r.create(info, number)
		if err != nil {
			return err
		}
		p := &part{file: file, began: time.Now(), cols: info.Cols, rows: info.Rows}
		err = p.write(header{Version: 2, Width: p.cols, Height: p.rows, Timestamp: p.began.Unix(), Title: info.Profile + " " + info.ID})
		for err == nil && p.size < r.fileLimit {
			var frame sessions.Frame
			if frame, err = follower.Next(r.life); err == nil {
				err = p.add(frame)
			}
		}
		closeErr := file.Close()
		if errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
			return closeErr
		}
		if err := errors.Join(err, closeErr); err != nil {
			return err
		}
		info.Cols, info.Rows = p.cols, p.rows
	}
}

func (r *Recorder) create(info sessions.Info, number int) (*os.File, error) {
	folder := filepath.Join(r.config.Home, "recordings")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	if err := prune(folder, r.folderLimit-r.fileLimit); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s-%s-%03d%s", info.OpenedAt.UTC().Format("20060102T150405Z"), info.ID, number, suffix)
	return os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// prune deletes the recordings that were written longest ago until the rest fit.
func prune(folder string, limit int64) error {
	entries, err := os.ReadDir(folder)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(info.Name(), suffix) {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range slices.Backward(files) {
		if limit -= file.Size(); limit < 0 {
			os.Remove(filepath.Join(folder, file.Name()))
		}
	}
	return err
}

type header struct {
	Version   int    `json:"version"`
	Width     int    `json:"width"`
	Height    int    `json:"height"`
	Timestamp int64  `json:"timestamp"`
	Title     string `json:"title"`
}

// part is one file of a recording.
type part struct {
	file       *os.File
	began      time.Time
	size       int64
	cols, rows int
}

func (p *part) add(frame sessions.Frame) error {
	var failures []error
	event := func(code, data string) {
		failures = append(failures, p.write([]any{time.Since(p.began).Round(time.Millisecond).Seconds(), code, data}))
	}
	if frame.Missed > 0 {
		event("m", fmt.Sprintf("%d bytes came too fast to record", frame.Missed))
	}
	if frame.Cols != p.cols || frame.Rows != p.rows {
		p.cols, p.rows = frame.Cols, frame.Rows
		event("r", fmt.Sprintf("%dx%d", p.cols, p.rows))
	}
	if len(frame.Data) > 0 {
		event("o", string(frame.Data))
	}
	return errors.Join(failures...)
}

// write adds a line: the header, or an event, which is an array of mixed types.
func (p *part) write(value any) error {
	line, err := protocol.Marshal(value)
	if err != nil {
		return err
	}
	written, err := p.file.Write(append(line, '\n'))
	p.size += int64(written)
	return err
}
