package transcript

import (
	"bytes"
	"slices"
	"sort"

	"github.com/holdfast/holdfast/sessions/internal/escape"
	"github.com/holdfast/holdfast/sessions/internal/text"
)

// Text is rendered only when it is read, so that a flood costs no more than
// storing it. A renderer that starts in the middle of the stream first replays
// the output before that point, hidden, which tells it where the cursor is and
// what the screen holds. What it cannot learn that way is in the log's settings.
const (
	// minReplay and maxReplay bound that output. It has at least two screenfuls of lines.
	minReplay, maxReplay = 8 << 10, 512 << 10
	// maxRelative is the longest range that is checked for needing no replay.
	maxRelative = 4 << 10
)

// setting says how the terminal was set from an offset on.
type setting struct {
	at int64
	text.Options
}

// Current returns how the terminal is set at the end of the stream.
func (l *Log) Current() text.Options { return l.settings[len(l.settings)-1].Options }

// Follow is told of each sequence outside the alternate screen, as it is about to
// be appended. A nil sequence is the one that resets the terminal.
func (l *Log) Follow(c *escape.CSI) {
	opts := l.Current()
	if c == nil {
		opts.Reset()
	} else {
		opts.Apply(c)
	}
	l.set(opts)
}

// Resize notes that what follows is for a screen of another size.
func (l *Log) Resize(cols, rows int) {
	opts := l.Current()
	opts.Resize(cols, rows)
	l.set(opts)
	l.Append(escape.Note{Kind: escape.NoteSize, X: cols, Y: rows}.Append(nil, ""))
}

// SetPainted notes whether what follows is painted by Windows's console.
func (l *Log) SetPainted(painted bool) {
	opts, note := l.Current(), escape.Note{Kind: escape.NotePainted}
	if opts.Painted == painted {
		return
	}
	if opts.Painted = painted; painted {
		note.X = 1
	}
	l.set(opts)
	l.Append(note.Append(nil, ""))
}

func (l *Log) set(opts text.Options) {
	if opts == l.Current() {
		return
	}
	for len(l.settings) >= maxSpans || len(l.settings) > 1 && l.settings[1].at < l.ring.Start() {
		l.settings = l.settings[1:]
	}
	l.settings = append(l.settings, setting{l.End(), opts})
}

func (l *Log) optionsAt(at int64) text.Options {
	i := sort.Search(len(l.settings), func(i int) bool { return l.settings[i].at >= at })
	return l.settings[max(0, i-1)].Options
}

// replay is the output that leads up to an offset.
type replay struct {
	start, end  int64
	first, last text.Options
	stream      []byte // without the insides of alternate screens
}

func (p *replay) renderer(emit func(*text.Line)) *text.Renderer {
	r := text.NewRenderer(p.first, p.start, emit)
	r.Hide()
	r.Write(p.start, p.stream)
	r.Configure(p.last)
	r.Show(p.end)
	return r
}

// replayTo returns at least size bytes before the offset end, with at least
// that many line feeds, as far as they are kept. It starts with a line if it can.
func (l *Log) replayTo(end, size int64, lines int) *replay {
	p := &replay{end: end}
	for ; ; size *= 4 {
		p.start, p.stream = l.mainScreenBefore(end, size)
		if p.start <= l.ring.Start() || size >= maxReplay || bytes.Count(p.stream, []byte("\n")) >= lines {
			break
		}
	}
	p.first, p.last = l.optionsAt(p.start), l.optionsAt(end)
	return p
}

func (l *Log) mainScreenBefore(end, size int64) (start int64, stream []byte) {
	var parts []Range
	oldest := min(end, l.ring.Start())
	for i := l.alternate.after(end); ; i-- {
		if i < len(l.alternate) && l.alternate[i].From < end {
			end = max(oldest, l.alternate[i].From)
		}
		floor := oldest
		if i > 0 {
			floor = max(floor, l.alternate[i-1].To)
		}
		start = max(floor, l.Align(max(floor, end-size)))
		parts = append(parts, Range{start, end})
		if size -= end - start; size <= 0 || floor == oldest {
			break
		}
		end = floor
	}
	for _, part := range slices.Backward(parts) {
		stream = l.ring.Copy(stream, part.From, part.To)
	}
	return start, stream
}

// Renderer returns a renderer for the text from a kept offset on.
func (l *Log) Renderer(from int64, emit func(*text.Line)) *text.Renderer {
	return l.replayTo(from, minReplay, 2*l.optionsAt(from).Rows).renderer(emit)
}

// rendererFor is Renderer for a range whose end is known. The short output of
// most commands needs only the line that it starts on.
func (l *Log) rendererFor(from, to int64, emit func(*text.Line)) *text.Renderer {
	if to-from > maxRelative || l.alternate.holds(from) || !text.Relative(l.Bytes(from, to)) {
		return l.Renderer(from, emit)
	}
	p := l.replayTo(from, 256, 1)
	if i := bytes.LastIndexByte(p.stream, '\n'); i >= 0 {
		p.start, p.stream = p.start+int64(i)+1, p.stream[i+1:]
		p.first = p.last
	}
	return p.renderer(emit)
}

// Render feeds a kept range to r, until done says so.
func (l *Log) Render(r *text.Renderer, from, to int64, done func() bool) {
	size := int64(longChunk)
	if done != nil {
		size = chunk
	}
	for from < to {
		hidden, end := l.hidden.at(from, to)
		switch {
		case hidden && !r.Hidden():
			r.Hide()
		case !hidden && r.Hidden():
			r.Show(from)
		}
		alternate, end := l.alternate.at(from, end)
		if alternate {
			r.Write(end, nil)
			r.Configure(l.optionsAt(end))
			from = end
			continue
		}
		for at, p := range l.chunksOf(size, from, end) {
			if r.Write(at, p); done != nil && done() {
				return
			}
		}
		from = end
	}
}

// Tail returns the text of the last bytes before the end, from the offset from
// at the earliest.
func (l *Log) Tail(from int64, size int) string {
	start := l.Clamp(from)
	if recent := l.End() - int64(size); recent > start {
		start = l.Align(recent)
	}
	var out []byte
	r := l.rendererFor(start, l.End(), func(line *text.Line) { out = line.Append(out) })
	l.Render(r, start, l.End(), nil)
	for _, line := range r.Pending() {
		out = line.Append(out)
	}
	return string(out)
}
