package audit

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/holdfast/holdfast/protocol"
)

// A sieve rules lines out without decoding them, which is the slow part of a search.
type sieve struct {
	words        [][]byte // in lower case, as JSON spells them
	since, until time.Time
}

func newSieve(words ...string) (s sieve) {
	for _, word := range words {
		if word != "" {
			quoted, _ := protocol.Marshal(strings.ToLower(word)) // a string cannot fail
			s.words = append(s.words, quoted[1:len(quoted)-1])
		}
	}
	return s
}

func (s sieve) passes(raw []byte) bool {
	if !s.since.IsZero() || !s.until.IsZero() {
		var at time.Time
		if at.UnmarshalText(storedField(raw, `"time":"`)) == nil && (at.Before(s.since) || !s.until.IsZero() && !at.Before(s.until)) {
			return false
		}
	}
	if len(s.words) > 0 {
		raw = bytes.ToLower(raw)
	}
	return !slices.ContainsFunc(s.words, func(word []byte) bool { return !bytes.Contains(raw, word) })
}

// wholeRows returns a test for all the lines of each row that has one which passes.
// A row's other lines are needed too, because they may know more of how it ended.
func (s sieve) wholeRows(home string) (func(raw []byte) bool, error) {
	if len(s.words) == 0 && s.since.IsZero() && s.until.IsZero() {
		return func([]byte) bool { return true }, nil
	}
	ids := map[string]bool{}
	err := scan(home, endOfLog, func(_ position, raw []byte) bool {
		if s.passes(raw) {
			ids[string(storedRowID(raw))] = true
		}
		return true
	})
	return func(raw []byte) bool { return ids[string(storedRowID(raw))] }, err
}

// storedRowID is [Entry.rowID] for a line that is not decoded.
func storedRowID(raw []byte) []byte {
	if id := storedField(raw, `"commandId":"`); id != nil {
		return id
	}
	return storedField(raw, `"operationId":"`)
}

// storedField returns the string that follows an opening such as "time":", or nil.
// No opening can occur inside a string, where quotes are escaped.
func storedField(raw []byte, opening string) []byte {
	_, rest, _ := bytes.Cut(raw, []byte(opening))
	value, _, _ := bytes.Cut(rest, []byte(`"`))
	return value
}
