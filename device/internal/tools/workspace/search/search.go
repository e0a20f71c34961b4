// Package search finds files by name and lines by pattern, a page at a time.
//
// One goroutine walks the tree and cuts it into batches, workers scan the
// batches, and the caller collects them in the order of the walk, so that a
// page is the same however the work was shared.
package search

import (
	"context"
	"fmt"
	"net/url"
	"regexp/syntax"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/walk"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/sessions/match"
)

const (
	maxWorkers      = 8
	batchFiles      = 32
	batchesAhead    = 128
	maxContext      = 20
	maxPatternBytes = 4096
)

// Request holds file_search's arguments.
type Request struct {
	Path     string `json:"path"`
	Pattern  string `json:"pattern"`
	Glob     string `json:"glob"`
	Context  int    `json:"context"`
	Ignored  bool   `json:"ignored"`
	Cursor   string `json:"cursor"`
	MaxBytes int    `json:"maxBytes"`
}

// Query is a checked request.
type Query struct {
	Request
	pattern *match.Pattern // nil in a search by name
	from    position
}

// position is where a page starts.
type position struct {
	rel  string
	line int
}

// Compile checks a request, whose MaxBytes is set.
func Compile(request Request) (q *Query, err error) {
	q = &Query{Request: request}
	q.Context = min(max(q.Context, 0), maxContext)
	if len(q.Pattern) > maxPatternBytes || len(q.Glob) > maxPatternBytes {
		return nil, protocol.Errorf(protocol.InvalidArgument, "pattern and glob have at most %d bytes each.", maxPatternBytes)
	}
	if !doublestar.ValidatePattern(q.Glob) {
		return nil, protocol.Errorf(protocol.InvalidArgument, "the glob %q has an unclosed [ or {.", q.Glob)
	}
	if q.Pattern != "" {
		if tree, err := syntax.Parse(q.Pattern, syntax.Perl); err == nil && hasNewline(tree) {
			return nil, protocol.Errorf(protocol.InvalidArgument, "a pattern matches within one line. Search for one of the lines, with context.")
		}
		if q.pattern, err = match.Compile(q.Pattern); err != nil {
			return nil, protocol.Errorf(protocol.InvalidArgument, `%v. For literal text, start the pattern with \Q.`, err)
		}
	}
	if q.Cursor != "" {
		line, rel, _ := strings.Cut(q.Cursor, ":")
		rel, _ = url.PathUnescape(rel)
		if q.from.line, err = strconv.Atoi(line); err != nil || rel == "" {
			return nil, protocol.Errorf(protocol.InvalidArgument, "cursor must be the one from the previous page.")
		}
		q.from.rel = rel
	}
	return q, nil
}

func hasNewline(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpLiteral && slices.Contains(tree.Rune, '\n') || slices.ContainsFunc(tree.Sub, hasNewline)
}

// batch is a run of files in one folder.
type batch struct {
	files   []walk.Entry
	hits    []hit
	skipped []string
	// resume is set if the scan stopped early, because time ran out or the hits
	// fill a page.
	resume position
	done   chan struct{} // closed by the worker
}

// Run searches a folder or one file. When ctx ends, the page ends early.
func (q *Query) Run(ctx context.Context, start roots.Path) (*Page, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	work, ordered := make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
	var group sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		group.Go(func() {
			worker := newScanner(ctx, q, start)
			for b := range work {
				worker.scan(ctx, b)
				close(b.done)
			}
		})
	}
	producer := producer{Query: q, start: start, glob: newGlob(q.Glob, start.Name), send: func(b *batch) { ordered <- b; work <- b }}
	group.Go(func() {
		defer close(work)
		defer close(ordered)
		producer.run(ctx)
	})
	page := newPage(q, start.Root)
	for b := range ordered {
		if <-b.done; page.Cursor == "" && !page.add(b) {
			stop()
		}
	}
	group.Wait()
	if page.Cursor == "" && producer.unfinished != "" {
		page.endAt(position{rel: producer.unfinished})
	}
	if producer.unreadable > 0 {
		page.skip(fmt.Sprintf("%d folders that cannot be listed", producer.unreadable))
	}
	if q.Glob != "" && !producer.found && q.Cursor == "" && page.Cursor == "" {
		page.Hint = "No file fits the glob. It matches a file's name, or with a /, its path from " + start.String() + ": *.{c,h} or src/**."
	}
	if producer.ignoring && page.Count == 0 && q.Cursor == "" && page.Cursor == "" {
		page.Hint = strings.TrimSpace(page.Hint + " Files that git ignores were left out: set ignored to search them too.")
	}
	page.finish()
	return page, producer.err
}

// producer walks the tree. Its results may be read once run has returned.
type producer struct {
	*Query
	start roots.Path
	glob  glob
	send  func(*batch)
	files []walk.Entry

	unfinished string // where the walk was stopped
	found      bool   // a file that is wanted
	ignoring   bool
	unreadable int
	err        error
}

func (p *producer) run(ctx context.Context) {
	defer p.flush()
	if p.start.Info == nil || !p.start.Info.IsDir() {
		file, info, err := p.start.Open()
		if p.err = err; err == nil {
			file.Close()
			p.files = []walk.Entry{{FileInfo: info, Rel: p.start.Rel}}
		}
		return
	}
	walker := walk.Walker{Ignored: p.Ignored, From: p.from.rel, Prune: p.glob.prunes, Visit: func(entry walk.Entry) bool {
		if ctx.Err() != nil && !strings.HasPrefix(p.from.rel+"/", entry.Rel+"/") {
			p.unfinished = entry.Rel
			return false
		}
		if entry.IsDir() || len(p.files) == batchFiles || len(p.files) > 0 && folderOf(p.files[0]) != folderOf(entry) {
			p.flush()
		}
		if p.wants(entry) {
			p.files = append(p.files, entry)
		}
		return true
	}}
	p.err = walker.Walk(p.start)
	p.unreadable, p.ignoring = walker.Unreadable, walker.Ignoring
}

func folderOf(entry walk.Entry) string { return entry.Rel[:strings.LastIndexByte(entry.Rel, '/')+1] }

func (p *producer) flush() {
	if len(p.files) > 0 {
		p.send(&batch{files: p.files, done: make(chan struct{})})
		p.files, p.found = nil, true
	}
}

func (p *producer) wants(entry walk.Entry) bool {
	return !entry.IsDir() && (p.pattern == nil || entry.Mode()&irregular == 0) && p.glob.takes(entry)
}
