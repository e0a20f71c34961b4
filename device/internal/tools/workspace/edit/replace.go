package edit

import (
	"errors"
	"fmt"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/patch"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
)

// maxMatches bounds the memory and time of one replace.
const maxMatches = 1_000_000

// apply returns a file's bytes after the item's change to its text.
func (it item) apply(raw []byte) ([]byte, error) {
	file, err := filetext.Decode(raw)
	if err != nil {
		return nil, err
	}
	var splices []filetext.Splice
	switch {
	case len(it.hunks) > 0:
		splices, err = patch.Splices(file.View, it.hunks)
	case it.Op == Create:
		splices = []filetext.Splice{{End: len(file.View), New: filetext.Normalize(*it.Content)}}
	default:
		splices, err = replacements(file, filetext.Normalize(it.Old), filetext.Normalize(*it.New), it.All)
	}
	if err != nil {
		return nil, err
	}
	return file.Apply(splices)
}

func replacements(file *filetext.File, old, replacement string, all bool) ([]filetext.Splice, error) {
	view := file.View
	first := strings.Index(view, old)
	if first < 0 {
		return nil, notFound(file, old)
	}
	if next := strings.Index(view[first+1:], old); next >= 0 && !all {
		return nil, fmt.Errorf("old matches more than once, first at lines %d and %d. Add the text around it, or set all",
			file.LineAt(first), file.LineAt(first+1+next))
	}
	count := strings.Count(view, old)
	if count > maxMatches {
		return nil, fmt.Errorf("old matches %d times, over the limit of %d. Use a terminal", count, maxMatches)
	}
	if len(view)+count*(len(replacement)-len(old)) > roots.MaxFileBytes {
		return nil, fmt.Errorf("it would grow past %d MiB", roots.MaxFileBytes>>20)
	}
	var splices []filetext.Splice
	for from := 0; ; {
		at := strings.Index(view[from:], old)
		if at < 0 {
			return splices, nil
		}
		from += at + len(old)
		splices = append(splices, filetext.Splice{Start: from - len(old), End: from, New: replacement})
	}
}

// notFound says how old differs from the file, where that can be told.
func notFound(file *filetext.File, old string) error {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	if squeezed := squeeze(old); squeezed != "" && strings.Contains(squeeze(file.View), squeezed) {
		return errors.New("old differs from the file in spaces, tabs or line breaks. Copy it exactly")
	}
	if line, _, more := strings.Cut(strings.TrimSpace(old), "\n"); more {
		if at := strings.Index(file.View, line); at >= 0 {
			return fmt.Errorf("only the start of old matches, at line %d. Read the file again", file.LineAt(at))
		}
	}
	return fmt.Errorf("old (%.80q) is not in it. Read the file again", old)
}
