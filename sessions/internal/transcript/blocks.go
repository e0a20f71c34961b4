package transcript

import (
	"iter"
	"sort"

	"github.com/holdfast/holdfast/sessions/internal/text"
)

// maxBlock is the size at which a block ends even in the middle of a line.
const maxBlock = 1 << 20

// Block is a run of rendered lines.
type Block struct {
	// Text is whole lines, each with its line end. The exceptions are the last line
	// of the range, and a line of more than a mebibyte, which goes on in the next block.
	Text []byte
	// Missed is what the log dropped before Text while the walk was paused.
	Missed Range
	starts []lineStart
}

type lineStart struct {
	index int
	at    int64
}

// Cursor returns the offset from which the line that holds Text[index] is read.
func (b *Block) Cursor(index int) int64 {
	i := sort.Search(len(b.starts), func(i int) bool { return b.starts[i].index > index })
	return b.starts[i-1].at
}

// Blocks yields the text of a range, as far as it is kept, in blocks of about
// 256 KiB. A block is valid until the next. The log may be appended to in the
// body of the loop, so a caller can drop its lock while it searches a block.
func (l *Log) Blocks(from, to int64) iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		var all Block // its last line may be unfinished
		whole, ended := 0, true
		add := func(line *text.Line) {
			if ended {
				all.starts = append(all.starts, lineStart{len(all.Text), line.Start})
			}
			if all.Text, ended = line.Append(all.Text), line.Ended; ended {
				whole = len(all.Text)
			}
		}
		at := min(l.Clamp(from), to)
		all.Text = make([]byte, 0, min(to-at, longChunk+longChunk/8))
		r := l.rendererFor(at, to, add)
		for last := false; !last; {
			if kept := min(l.Clamp(at), to); kept > at {
				r.Hide()
				all.Missed, at = Range{at, kept}, kept
				r.Configure(l.optionsAt(at))
			}
			end := to
			if at+longChunk < to {
				end = l.Align(at + longChunk)
			}
			l.Render(r, at, end, nil)
			if at, last = end, end == to; last {
				for _, line := range r.Pending() {
					add(line)
				}
			}
			if last || len(all.Text)-whole > maxBlock {
				whole = len(all.Text)
			}
			if whole == 0 {
				continue
			}
			if !yield(&Block{all.Text[:whole], all.Missed, all.starts}) {
				return
			}
			unfinished := lineStart{at: all.starts[len(all.starts)-1].at}
			all, whole = Block{Text: append(all.Text[:0], all.Text[whole:]...), starts: all.starts[:0]}, 0
			if !ended {
				all.starts = append(all.starts, unfinished)
			}
		}
	}
}
