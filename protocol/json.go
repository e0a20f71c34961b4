package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	fastjson "github.com/segmentio/encoding/json"
)

// maxNesting is the limit of encoding/json, which has checked whatever is sent.
const maxNesting = 10_000

// Marshal encodes JSON without escaping <, > and &, which shell text is full of.
func Marshal[T any](value T) (json.RawMessage, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("encode %T: %w", value, err)
	}
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), nil
}

// Unmarshal decodes the messages that every call passes through, with the MCP
// SDK's parser. It takes about half the time of encoding/json, and names must
// match in case.
func Unmarshal[T any](data []byte, value *T) error { return parse(data, value, 0) }

// UnmarshalStrictly is Unmarshal that refuses a field which T does not have.
func UnmarshalStrictly[T any](data []byte, value *T) error {
	return parse(data, value, fastjson.DisallowUnknownFields)
}

func parse[T any](data []byte, value *T, flags fastjson.ParseFlags) error {
	if NestsBeyond(data, maxNesting) { // the parser has no limit, and would overflow the stack
		return fmt.Errorf("json: nested more than %d deep", maxNesting)
	}
	rest, err := fastjson.Parse(data, value, flags|fastjson.DontMatchCaseInsensitiveStructFields)
	if err == nil && len(rest) > 0 {
		return errors.New("json: more follows the value")
	}
	return err
}

// NestsBeyond reports whether JSON has more than limit levels of arrays and objects.
func NestsBeyond(data []byte, limit int) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= limit {
		return false
	}
	for depth, quoted, i := 0, false, 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			if depth++; depth > limit {
				return true
			}
		}
	}
	return false
}
