package protocol

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
)

// Clients and models often send a value in a near form of the declared one: a
// number or a list inside a string, or one item in place of a list. This file
// reads those forms, where they can mean only one thing.

// shape is the part of a JSON schema that says which types a value has.
type shape struct {
	Type       FieldType        `json:"type"`
	Items      *shape           `json:"items"`
	Properties map[string]shape `json:"properties"`
	Required   []string         `json:"required"`
}

func (f Field) shape() shape {
	s := shape{Type: f.Type}
	if len(f.Schema) > 0 {
		_ = json.Unmarshal(f.Schema, &s) // what it cannot describe is left as it was sent
	}
	return s
}

// unquote returns the value inside a string, if that has the declared type or is
// null. A value that is declared as a string is never decoded.
func unquote(declared FieldType, raw json.RawMessage) json.RawMessage {
	var text string
	if declared == String || len(raw) == 0 || raw[0] != '"' || json.Unmarshal(raw, &text) != nil {
		return raw
	}
	if text = strings.TrimSpace(text); declared == Boolean {
		text = strings.ToLower(text) // as Python spells them
	}
	starts := map[FieldType]string{Integer: "n-0123456789", Boolean: "ntf", Array: "n[", Object: "n{"}[declared]
	if text == "" || !strings.Contains(starts, text[:1]) || !json.Valid([]byte(text)) {
		return raw
	}
	return json.RawMessage(text)
}

// fit brings a decoded value, and those inside it, to the declared types where
// it can. It leaves the rest for the action to refuse.
func (s shape) fit(value any) any {
	if text, isText := value.(string); isText && s.Type != String {
		quoted, _ := Marshal(text)
		value, _ = decodeTree(unquote(s.Type, quoted))
	}
	switch v := value.(type) {
	case []any:
		if s.Items != nil {
			for i := range v {
				v[i] = s.Items.fit(v[i])
			}
		}
		return v
	case map[string]any:
		for name, property := range s.Properties {
			if member, found := v[name]; found {
				v[name] = property.fit(member)
			}
		}
	case string:
		if len(s.Required) == 1 && s.Properties[s.Required[0]].Type == String && !looksLikeJSON(v) {
			return map[string]any{s.Required[0]: v} // a path in place of {"path": ...}
		}
	default:
		return value
	}
	if s.Type == Array && s.Items != nil {
		if item := s.Items.fit(value); typeOf(item) == s.Items.Type {
			return []any{item}
		}
	}
	return value
}

// looksLikeJSON spots a list or an object that was cut short or badly quoted.
func looksLikeJSON(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[{") || strings.HasPrefix(text, `["`)
}

func typeOf(value any) FieldType {
	switch value.(type) {
	case string:
		return String
	case []any:
		return Array
	case map[string]any:
		return Object
	}
	return ""
}

// decodeTree decodes any JSON, and keeps numbers as they were written.
func decodeTree(raw json.RawMessage) (tree any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&tree)
	return tree, err
}

// gatherItem moves one item's members into their list, when they were sent
// beside it: file_read's {"path": "a"} becomes {"files": [{"path": "a"}]}.
func (a Arguments) gatherItem(fields []Field) Arguments {
	for _, list := range fields {
		if list.Type != Array || !isAbsent(a[list.Name]) {
			continue
		}
		items := list.shape().Items
		if items == nil || len(items.Required) == 0 {
			continue
		}
		item, rest := Arguments{}, maps.Clone(a)
		for name := range items.Properties {
			if raw, found := a[name]; found && findField(fields, name) == nil {
				item[name] = raw
				delete(rest, name)
			}
		}
		whole := true
		for _, name := range items.Required {
			whole = whole && !isAbsent(item[name])
		}
		if whole {
			rest[list.Name] = item.JSON()
			return rest
		}
	}
	return a
}
