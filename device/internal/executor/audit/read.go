package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
)

// lineStart begins every line. It cannot occur inside one, where quotes are escaped.
var lineStart = []byte(`{"v":`)

// Line is an entry and its text as stored, which may have fields from a later release.
type Line struct {
	Entry
	Raw []byte
}

// Backwards passes a home's lines to visit, newest first, until it returns
// false. It counts the damaged lines that it passed over.
func Backwards(home string, visit func(Line) bool) (damaged int, err error) {
	numbers, err := list(Folder(home))
	if err != nil {
		return 0, err
	}
	for _, number := range slices.Backward(numbers) {
		data, err := os.ReadFile(path(Folder(home), number))
		if errors.Is(err, fs.ErrNotExist) {
			continue // rotated away meanwhile
		} else if err != nil {
			return damaged, err
		}
		for len(bytes.TrimSpace(data)) > 0 {
			// Not by line feeds: a line that a full disk tore has none.
			at := max(0, bytes.LastIndex(data, lineStart))
			line := Line{Raw: bytes.TrimSpace(data[at:])}
			line.Raw, _, _ = bytes.Cut(line.Raw, []byte("\n"))
			if data = data[:at]; json.Unmarshal(line.Raw, &line.Entry) != nil {
				damaged++
			} else if !visit(line) {
				return damaged, nil
			}
		}
	}
	return damaged, nil
}
