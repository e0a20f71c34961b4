package jsonc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/holdfast/holdfast/device/internal/home/config/textfile"
)

// Set puts value under a path of keys, and makes the objects that lead to it.
func (d *Document) Set(value json.RawMessage, path ...string) error {
	v, missing, err := d.find(path)
	if err != nil {
		return err
	}
	if len(missing) > 0 && v.Value.Kind() == '{' {
		return d.insert(v, hujson.String(missing[0]), nest(value, missing[1:]))
	}
	text, err := d.format(nest(value, missing), d.indentAt(v.StartOffset))
	if err != nil {
		return err
	}
	return d.reparse(d.text[:v.StartOffset] + text + d.text[v.EndOffset:])
}

// Append adds value to the array under a path of keys, which it makes if needed.
func (d *Document) Append(value json.RawMessage, path ...string) error {
	v, missing, err := d.find(path)
	switch {
	case err != nil:
		return err
	case len(missing) > 0 || v.Value.Kind() == 'n':
		return d.Set(fmt.Appendf(nil, "[%s]", value), path...)
	case v.Value.Kind() != '[':
		return fmt.Errorf("line %d: %q must be a list", d.Line(v), strings.Join(path, "."))
	}
	return d.insert(v, nil, value)
}

func nest(value json.RawMessage, path []string) json.RawMessage {
	for _, key := range slices.Backward(path) {
		value = fmt.Appendf(nil, "{%s:%s}", []byte(hujson.String(key)), value)
	}
	return value
}

// insert adds a last item to an object or, without a key, to an array. It goes
// after the comments there, so that they stay beside what they describe.
func (d *Document) insert(parent *hujson.Value, key []byte, value json.RawMessage) error {
	newline := textfile.Newline(d.text)
	outer := d.indentAt(parent.StartOffset)
	indent := outer + d.indentUnit()
	item, err := d.format(value, indent)
	if err != nil {
		return err
	}
	if key != nil {
		item = string(key) + ": " + item
	}
	end := parent.EndOffset - 1
	head := strings.TrimRight(d.text[:end], " \t\r\n")
	tail := d.text[len(head):]
	if !strings.Contains(d.text[len(head):end], "\n") {
		tail = newline + outer + d.text[end:]
	}
	switch last := lastItem(parent); {
	case last == nil:
	case last.AfterExtra != nil: // the author writes trailing commas
		item += ","
	default:
		head = head[:last.EndOffset] + "," + head[last.EndOffset:]
	}
	return d.reparse(head + newline + indent + item + tail)
}

func lastItem(parent *hujson.Value) *hujson.Value {
	if object, ok := parent.Value.(*hujson.Object); ok && len(object.Members) > 0 {
		return &object.Members[len(object.Members)-1].Value
	}
	if array, ok := parent.Value.(*hujson.Array); ok && len(array.Elements) > 0 {
		return &array.Elements[len(array.Elements)-1]
	}
	return nil
}

func (d *Document) format(value json.RawMessage, indent string) (string, error) {
	var b bytes.Buffer
	err := json.Indent(&b, value, indent, d.indentUnit())
	return strings.ReplaceAll(b.String(), "\n", textfile.Newline(d.text)), err
}

// indentAt returns the indentation of the line that holds offset.
func (d *Document) indentAt(offset int) string {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (d *Document) indentUnit() string {
	if last := lastItem(&d.root); last != nil && d.indentAt(last.StartOffset) != "" {
		return d.indentAt(last.StartOffset)
	}
	return "  "
}

func (d *Document) reparse(text string) error {
	edited, err := Parse(text)
	if err == nil {
		*d = *edited
	}
	return err
}
