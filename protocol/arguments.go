package protocol

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Arguments are a tool call's top-level fields.
type Arguments map[string]json.RawMessage

// ParseArguments splits a call's arguments into fields.
func ParseArguments(raw json.RawMessage) (Arguments, error) {
	var args Arguments
	if len(raw) > 0 && Unmarshal(raw, &args) != nil {
		return nil, Errorf(InvalidArgument, "the arguments must be a JSON object.")
	}
	return args, nil
}

// Check returns the arguments in canonical form, or says what is wrong with them.
//
// Models fill unused fields with null, "" or 0, and send wait fields to actions
// that do not wait. Those count as absent. Any other unknown field is an error.
// A value in a near form of its type, such as "5000", is read as that type.
func (a Arguments) Check(tool string, fields []Field) (Arguments, error) {
	a = a.gatherItem(fields)
	checked := make(Arguments, len(a))
	for _, field := range fields {
		raw := unquote(field.Type, a[field.Name])
		// A required string or list may be empty.
		if raw == nil || string(raw) == "null" || !field.Required && isAbsent(raw) {
			if field.Required {
				return nil, Errorf(InvalidArgument, "%s needs %s.", tool, field.Name)
			}
			continue
		}
		value, err := field.canonical(raw)
		if err != nil {
			return nil, err
		}
		checked[field.Name] = value
	}
	for name, raw := range a {
		if findField(fields, name) == nil && !isFiller(name, raw) {
			return nil, Errorf(InvalidArgument, "%s has no field %.60q. It takes: %s.", tool, name, fieldNames(fields))
		}
	}
	return checked, nil
}

// Take removes a string field and returns it; an absent one gives "".
func (a Arguments) Take(name string) (string, error) {
	var value string
	if raw, ok := a[name]; ok && Unmarshal(raw, &value) != nil {
		return "", Errorf(InvalidArgument, "%s must be a string.", name)
	}
	delete(a, name)
	return value, nil
}

// Text returns a field's value if it is a string, and otherwise "".
func (a Arguments) Text(name string) string {
	var value string
	if Unmarshal(a[name], &value) != nil {
		return ""
	}
	return value
}

// JSON encodes checked arguments with their fields in order.
func (a Arguments) JSON() json.RawMessage {
	out := []byte{'{'}
	for i, name := range slices.Sorted(maps.Keys(a)) {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(strconv.AppendQuote(out, name), ':')
		out = append(out, a[name]...)
	}
	return append(out, '}')
}

// Payload is what makes two calls the same operation: the action and its
// checked arguments, less the wait fields.
func (e *Entry) Payload(checked Arguments) []byte {
	effect := maps.Clone(checked)
	for _, field := range e.Fields {
		if field.Wait {
			delete(effect, field.Name)
		}
	}
	return append([]byte(e.Name), effect.JSON()...)
}

// canonical gives one spelling to each value, whatever its escapes and key order.
func (f Field) canonical(raw json.RawMessage) (json.RawMessage, error) {
	switch first := raw[0]; {
	case f.Type == String && first == '"':
		var text string
		if err := Unmarshal(raw, &text); err != nil {
			return nil, err
		}
		if len(f.Enum) > 0 && !slices.Contains(f.Enum, text) {
			return nil, Errorf(InvalidArgument, "%s must be one of: %s.", f.Name, strings.Join(f.Enum, ", "))
		}
		return Marshal(text)
	case f.Type == Integer:
		const largestExact = 1 << 53
		number, err := strconv.ParseFloat(string(raw), 64)
		if err == nil && number == math.Trunc(number) && math.Abs(number) <= largestExact {
			return strconv.AppendInt(nil, int64(number), 10), nil
		}
	case f.Type == Boolean && (first == 't' || first == 'f'):
		return raw, nil
	case f.Type == Array, f.Type == Object:
		tree, err := decodeTree(raw)
		if err != nil {
			return nil, err
		}
		if tree = f.shape().fit(tree); typeOf(tree) == f.Type {
			return Marshal(tree)
		}
	}
	return nil, Errorf(InvalidArgument, "%s must be a JSON %s.", f.Name, f.Type)
}

func isAbsent(raw json.RawMessage) bool {
	if len(raw) > 1 && raw[0] == '[' {
		return len(bytes.TrimSpace(raw[1:len(raw)-1])) == 0
	}
	return len(raw) == 0 || string(raw) == "null" || string(raw) == `""`
}

// isFiller reports whether a field that an action lacks asks for nothing that
// the action would not do anyway.
func isFiller(name string, raw json.RawMessage) bool {
	return isAbsent(raw) || slices.Contains([]string{"0", "false", `"0"`, `"false"`, `"null"`, `"[]"`}, string(raw)) ||
		name == "waitMs" || name == "maxBytes" || name == "format" && string(raw) == `"text"`
}

func findField(fields []Field, name string) *Field {
	if at := slices.IndexFunc(fields, func(field Field) bool { return field.Name == name }); at >= 0 {
		return &fields[at]
	}
	return nil
}

func fieldNames(fields []Field) string {
	if len(fields) == 0 {
		return "no fields"
	}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return strings.Join(names, ", ")
}
