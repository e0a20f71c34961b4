package filetext

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

const (
	// maxMatches bounds the memory and time of one Replace.
	maxMatches = 1_000_000
	// searchesBeforeIndex is how many plain searches cost about as much as an index.
	searchesBeforeIndex = 4
)

// Replace changes the one place where old occurs in the current text, or with
// all, every place. old is not empty.
func (e *Editor) Replace(old, replacement string, all bool) error {
	if old != replacement && Normalize(old) == Normalize(replacement) {
		return errors.New("old and new differ only in their line ends, which replace keeps as they are. Use a git diff, or a terminal")
	}
	old, replacement = Normalize(old), Normalize(replacement)
	if err := e.flushIfCrowded(); err != nil {
		return err
	}
	enough := 2
	if all {
		enough = maxIndexed
	}
	found := e.find(old, enough)
	switch {
	case len(found) == 0:
		return e.Change(false, func(text string) ([]Splice, error) { return replaceLookAlike(text, old, replacement, all) })
	case len(found) >= enough && all:
		return e.Change(false, func(text string) ([]Splice, error) { return e.replaceMany(text, old, replacement) })
	case len(found) >= enough:
		return ambiguous(e.text(0, found[1]), found[0], found[1])
	}
	next, moved := 0, 0
	for _, at := range found {
		if at >= next { // matches can overlap
			e.put(at+moved, at+moved+len(old), replacement)
			next, moved = at+len(old), moved+len(replacement)-len(old)
		}
	}
	return e.checkSize(e.length())
}

func ambiguous(text string, first, second int) error {
	return fmt.Errorf("old matches more than once, first at lines %d and %d. Add the text around it, or set all", lineAt(text, first), lineAt(text, second))
}

func (e *Editor) checkSize(size int) error {
	if size > e.MaxBytes && size > len(e.file.View) {
		return fmt.Errorf("it would grow past %d MiB", e.MaxBytes>>20)
	}
	return nil
}

// find returns where old starts in the current text, in order. It may stop once
// it has enough places.
func (e *Editor) find(old string, enough int) (found []int) {
	if e.searches++; e.searches == searchesBeforeIndex && len(e.Expected) > 2*searchesBeforeIndex {
		e.index = NewIndex(e.file.View, e.Expected)
	}
	// A match lies in a stretch that no splice has changed, or else touches a splice.
	candidates, indexed := e.index.Candidates(old)
	start := 0
	for i := 0; i <= len(e.pending) && len(found) < enough; i++ {
		end := len(e.file.View)
		if i < len(e.pending) {
			end = e.pending[i].Start
		}
		if !indexed {
			found = appendMatches(found, e.file.View[start:end], old, start+e.growth(i), enough)
		}
		for ; len(candidates) > 0 && candidates[0] < end; candidates = candidates[1:] {
			if at := candidates[0]; at >= start && strings.HasPrefix(e.file.View[at:end], old) {
				found = append(found, at+e.growth(i))
			}
		}
		if i < len(e.pending) {
			pending := e.pending[i]
			from, to := max(pending.at-len(old)+1, 0), min(pending.end()+len(old)-1, e.length())
			if len(found) > 0 {
				from = max(from, found[len(found)-1]+1) // a match can touch several splices
			}
			found = appendMatches(found, e.text(from, max(from, to)), old, from, enough)
			start = pending.End
		}
	}
	return found
}

// appendMatches appends offset plus each place where old starts in text, until
// there are enough.
func appendMatches(found []int, text, old string, offset, enough int) []int {
	for from := 0; len(found) < enough; from++ {
		at := strings.Index(text[from:], old)
		if at < 0 {
			break
		}
		from += at
		found = append(found, offset+from)
	}
	return found
}

func (e *Editor) replaceMany(text, old, replacement string) ([]Splice, error) {
	count := strings.Count(text, old)
	if count > maxMatches {
		return nil, fmt.Errorf("old matches %d times, over the limit of %d. Use a terminal", count, maxMatches)
	}
	if err := e.checkSize(len(text) + count*(len(replacement)-len(old))); err != nil {
		return nil, err
	}
	splices, end := make([]Splice, count), 0
	for i := range splices {
		end += strings.Index(text[end:], old) + len(old)
		splices[i] = Splice{Start: end - len(old), End: end, New: replacement}
	}
	return splices, nil
}

// replaceLookAlike serves an old that is not in the text. If one place differs
// from it only in typographic dashes, quotes and spaces, that place is changed,
// and keeps its own characters wherever old and replacement agree.
func replaceLookAlike(text, old, replacement string, all bool) ([]Splice, error) {
	plain := strings.Map(plainPunctuation, text) // which keeps the number of characters
	found := appendMatches(nil, plain, strings.Map(plainPunctuation, old), 0, 2)
	switch {
	case len(found) == 0:
		return nil, notFound(text, old)
	case len(found) > 1 || all:
		return nil, fmt.Errorf("old differs from line %d in its dashes, quotes or kinds of space. Copy it exactly", lineAt(plain, found[0]))
	}
	at, inOld := 0, 0
	skip := func(characters string) int {
		for range characters {
			_, size := utf8.DecodeRuneInString(text[at:])
			at += size
		}
		return at
	}
	skip(plain[:found[0]])
	var splices []Splice
	for _, edit := range udiff.Strings(old, replacement) {
		start := skip(old[inOld:edit.Start])
		splices = append(splices, Splice{Start: start, End: skip(old[edit.Start:edit.End]), New: edit.New})
		inOld = edit.End
	}
	return splices, nil
}

// notFound says how old differs from the text, where that can be told.
func notFound(text, old string) error {
	if squeezed := squeezeSpaces(old); squeezed != "" && strings.Contains(squeezeSpaces(text), squeezed) {
		return errors.New("old differs from the file in spaces, tabs or line breaks. Copy it exactly")
	}
	if line, _, more := strings.Cut(strings.TrimSpace(old), "\n"); more {
		if at := strings.Index(text, line); at >= 0 {
			return fmt.Errorf("only the start of old matches, at line %d. Read the file again", lineAt(text, at))
		}
	}
	return fmt.Errorf("old (%.80q) is not in it. Read the file again", old)
}

func squeezeSpaces(text string) string {
	var out strings.Builder
	out.Grow(len(text) + 1)
	for word := range strings.FieldsSeq(text) {
		out.WriteString(word)
		out.WriteByte(' ')
	}
	return strings.TrimSuffix(out.String(), " ")
}
