package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"iter"
	"strings"

	"github.com/holdfast/holdfast/protocol"
)

// A result says everything twice, as JSON and as text. Packed, the text refers
// to the strings of the JSON in place of repeating them. This is part of the
// relay's file format. A number is a uvarint, and a field is a length and bytes.
//
//	outcome = field(the Outcome as JSON, less its result) [field(Data) content...]
//	content = field(MIMEType) field(Image) {field(text) offset} field(text) 0
//
// An offset is where the contents of a string begin in Data, so it is never 0.

// shortestShared is the length below which a string is not worth a reference.
const shortestShared = 16

func pack(outcome protocol.Outcome) ([]byte, error) {
	result := outcome.Result
	outcome.Result = nil
	head, err := protocol.Marshal(outcome)
	if err != nil {
		return nil, err
	}
	packed := appendField(nil, head)
	if result == nil {
		return packed, nil
	}
	packed = appendField(packed, result.Data)
	for _, content := range result.Content {
		packed = appendField(appendField(packed, content.MIMEType), content.Image)
		packed = appendText(packed, content.Text, result.Data)
	}
	return packed, nil
}

func appendField[T ~string | ~[]byte](packed []byte, field T) []byte {
	return append(binary.AppendUvarint(packed, uint64(len(field))), field...)
}

// appendText looks for data's strings in text, in their order. Each is sought
// only a little way ahead, which keeps the time linear, and keeps a short string
// from being matched beyond a long one.
func appendText(packed []byte, text string, data []byte) []byte {
	for offset, quoted := range jsonStrings(data) {
		if len(text) < shortestShared {
			break
		}
		var shared string
		if len(quoted) < shortestShared || json.Unmarshal(quoted, &shared) != nil {
			continue
		}
		if at := strings.Index(text[:min(len(text), 512+4*len(shared))], shared); at >= 0 {
			packed = binary.AppendUvarint(appendField(packed, text[:at]), uint64(offset))
			text = text[at+len(shared):]
		}
	}
	return append(appendField(packed, text), 0)
}

// jsonStrings yields each string in data with its quotes, and the offset that
// follows its opening quote.
func jsonStrings(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for next := 0; ; {
			skipped := bytes.IndexByte(data[next:], '"')
			if skipped < 0 {
				return
			}
			offset := next + skipped + 1
			quoted := quotedAt(data, offset)
			if quoted == nil || !yield(offset, quoted) {
				return
			}
			next = offset - 1 + len(quoted)
		}
	}
}

// quotedAt returns the string whose opening quote precedes offset, or nil if it never ends.
func quotedAt(data []byte, offset int) []byte {
	for i := offset; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return data[offset-1 : i+1]
		}
	}
	return nil
}

var errMalformedBody = errors.New("it is malformed")

// unpacker reads numbers and fields. After a failure it has nothing left.
type unpacker struct {
	rest []byte
	err  error
}

// number reads one that is at most limit.
func (u *unpacker) number(limit int) int {
	n, size := binary.Uvarint(u.rest)
	if size <= 0 || n > uint64(limit) {
		u.rest, u.err = nil, errMalformedBody
		return 0
	}
	u.rest = u.rest[size:]
	return int(n)
}

func (u *unpacker) field() []byte {
	size := u.number(len(u.rest))
	if size > len(u.rest) {
		u.rest, u.err = nil, errMalformedBody
	}
	if size == 0 || u.err != nil {
		return nil
	}
	field := u.rest[:size:size]
	u.rest = u.rest[size:]
	return field
}

func (u *unpacker) text(data []byte) string {
	var text strings.Builder
	for {
		text.Write(u.field())
		offset := u.number(len(data))
		if offset == 0 {
			return text.String()
		}
		var shared string
		if err := json.Unmarshal(quotedAt(data, offset), &shared); err != nil {
			u.rest, u.err = nil, err
		}
		text.WriteString(shared)
	}
}

func unpack(packed []byte) (outcome protocol.Outcome, err error) {
	u := unpacker{rest: packed}
	if err := json.Unmarshal(u.field(), &outcome); err != nil || len(u.rest) == 0 {
		return outcome, err
	}
	result := &protocol.Result{Data: u.field()}
	for len(u.rest) > 0 {
		result.Content = append(result.Content, protocol.Content{MIMEType: string(u.field()), Image: u.field(), Text: u.text(result.Data)})
	}
	outcome.Result = result
	return outcome, u.err
}
