// Package jsonc reads JSON files that people edit, comments and trailing
// commas included, and changes one value while keeping every other byte.
package jsonc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// BackslashCure is the advice, in error messages, on writing a Windows path in
// JSON.
const BackslashCure = `write each backslash twice, as in "C:\\work", or use forward slashes, as in "C:/work"`

// A Document is a JSON object and the text that it was written as.
type Document struct {
	text string
	root hujson.Value
}

// Parse reads text. Its errors start with the line, and never quote a value,
// which could be a credential.
func Parse(text string) (*Document, error) {
	// The parser wants a final line comment to end with a newline.
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return nil, explain(text, err)
	}
	d := &Document{text, root}
	if root.Value.Kind() != '{' {
		return nil, fmt.Errorf("line %d: the file must hold one JSON object, in { and }", d.Line(&root))
	}
	return d, nil
}

func explain(text string, err error) error {
	var line, column int
	cause := errors.Unwrap(err)
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column); scanErr != nil || cause == nil {
		return err
	}
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	reason := cause.Error()
	if strings.HasPrefix(reason, "parsing string") {
		line = 1 + strings.Count(text[:strings.LastIndexByte(text, '"')], "\n")
	}
	line = min(line, len(lines))
	switch source := lines[line-1]; {
	case strings.Contains(strings.ReplaceAll(source, `\\`, ""), `\`):
		reason = "a lone backslash starts an escape in JSON; " + BackslashCure
	case strings.ContainsAny(source, "“”"):
		reason = `JSON needs straight quotes ("), not curly ones`
	case strings.ContainsRune(source, '\u00a0'):
		reason = "the line has a no-break space, as text copied from a web page may; type its spaces again"
	case strings.HasPrefix(reason, `invalid literal: "`), strings.HasPrefix(reason, "parsing string"):
		reason = "a string must end with a double quote on the same line, and cannot hold a tab"
	case errors.Is(cause, io.ErrUnexpectedEOF):
		reason = "the file ends too early; look for a missing }, ] or */"
	case strings.HasPrefix(reason, "invalid literal"), strings.HasSuffix(reason, "at start of value"):
		reason = fmt.Sprintf("column %d is not JSON; keys and text need double quotes, true and false are lower case, and comments start with //", column)
	case strings.Contains(reason, "expecting ','"):
		reason += "; a comma may be missing before it"
	}
	return fmt.Errorf("line %d: %s", line, reason)
}

// String returns the document's text.
func (d *Document) String() string { return d.text }

// Root returns the top-level object.
func (d *Document) Root() *hujson.Value { return &d.root }

// Line returns the line on which v starts, counting from 1.
func (d *Document) Line(v *hujson.Value) int {
	return 1 + strings.Count(d.text[:v.StartOffset], "\n")
}

// Get returns the value under a path of keys as standard JSON, or nil if
// there is none. A key that occurs twice on the way is an error.
func (d *Document) Get(path ...string) (json.RawMessage, error) {
	v, rest, err := d.find(path)
	if err != nil || len(rest) > 0 {
		return nil, err
	}
	standard := v.Clone()
	standard.Minimize()
	return standard.Pack(), nil
}

// find follows path as far as it exists, and returns the keys that are left.
func (d *Document) find(path []string) (*hujson.Value, []string, error) {
	v := &d.root
	for i, key := range path {
		if v.Value.Kind() == 'n' {
			return v, path[i:], nil
		}
		if element := elementAt(v, key); element != nil {
			v = element
			continue
		}
		object, ok := v.Value.(*hujson.Object)
		if !ok {
			return nil, nil, fmt.Errorf("line %d: %q must be an object", d.Line(v), path[i-1])
		}
		var next *hujson.Value
		for j := range object.Members {
			if m := &object.Members[j]; Text(&m.Name) == key {
				if next != nil {
					return nil, nil, fmt.Errorf("line %d: %q is already set on line %d; keep one of them", d.Line(&m.Name), key, d.Line(next))
				}
				next = &m.Value
			}
		}
		if next == nil {
			return v, path[i:], nil
		}
		v = next
	}
	return v, nil, nil
}

// elementAt returns the element of an array whose index is key, or nil.
func elementAt(v *hujson.Value, key string) *hujson.Value {
	array, ok := v.Value.(*hujson.Array)
	i, err := strconv.Atoi(key)
	if !ok || err != nil || i < 0 || i >= len(array.Elements) {
		return nil
	}
	return &array.Elements[i]
}

// Text returns the content of a string, or another literal as it is written.
func Text(v *hujson.Value) string {
	literal, _ := v.Value.(hujson.Literal)
	return literal.String()
}
