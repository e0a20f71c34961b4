// Package filetext shows a file as UTF-8 with \n line ends, and carries changes
// made to that view back into the file, leaving every other byte as it was.
package filetext

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// ErrBinary reports a file that is not text.
var ErrBinary = errors.New("it is binary, or UTF-16 without a byte order mark")

type format struct {
	name  string
	mark  string
	codec encoding.Encoding // nil where the bytes are used as they are
}

func formatOf(raw []byte) format {
	switch {
	case bytes.HasPrefix(raw, []byte("\xef\xbb\xbf")):
		return format{"utf-8-bom", "\xef\xbb\xbf", nil}
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return format{"utf-16le", "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return format{"utf-16be", "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
	}
	return format{}
}

// Body returns a file's text without its byte order mark, with UTF-16 turned
// into UTF-8 and all else untouched. It may share memory with raw.
func Body(raw []byte) ([]byte, error) {
	f := formatOf(raw)
	body := raw[len(f.mark):]
	if f.codec != nil {
		var err error
		if body, err = f.codec.NewDecoder().Bytes(body); err != nil {
			return nil, err
		}
	}
	if bytes.IndexByte(body, 0) >= 0 {
		return nil, ErrBinary
	}
	return body, nil
}

// Hash identifies a file's bytes.
func Hash(raw []byte) string {
	sum := sha256.Sum256(raw)
	return hex.EncodeToString(sum[:8])
}

// File is a text file and its view.
type File struct {
	// View is valid UTF-8: \r\n appears as \n, and each byte that cannot be
	// decoded as U+FFFD.
	View string

	raw    []byte
	format format
	body   string
	legacy bool    // body is not valid UTF-8
	shifts []shift // where View and body drift apart, in order
}

// shift pairs an offset in the view with the same place in the body.
type shift struct{ view, body int32 }

// Decode reads a file's bytes.
func Decode(raw []byte) (*File, error) {
	body, err := Body(raw)
	if err != nil {
		return nil, err
	}
	f := &File{raw: raw, format: formatOf(raw), body: string(body), legacy: !utf8.Valid(body)}
	if !f.legacy && !strings.Contains(f.body, "\r\n") {
		f.View = f.body
		return f, nil
	}
	var view strings.Builder
	view.Grow(len(body))
	for i := 0; i < len(body); {
		r, size := utf8.DecodeRune(body[i:])
		if r == '\r' && strings.HasPrefix(f.body[i:], "\r\n") {
			r, size = '\n', 2
		}
		i += size
		if written, _ := view.WriteRune(r); written != size {
			f.shifts = append(f.shifts, shift{int32(view.Len()), int32(i)})
		}
	}
	f.View = view.String()
	return f, nil
}

// Encoding names the file's encoding, and is empty for plain UTF-8.
func (f *File) Encoding() string {
	if f.legacy {
		return "not UTF-8; bytes shown as \uFFFD cannot be changed"
	}
	return f.format.name
}

// offset maps a place in the view to the body.
func (f *File) offset(view int) int {
	i := sort.Search(len(f.shifts), func(i int) bool { return int(f.shifts[i].view) > view })
	if i == 0 {
		return view
	}
	last := f.shifts[i-1]
	return int(last.body) + view - int(last.view)
}

// Normalize gives a caller's text the view's line ends.
func Normalize(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// Name returns a file's name for a listing: quoted, if it could pass for several
// lines or is not UTF-8.
func Name(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
		return strconv.Quote(name)
	}
	return name
}

// LineAt returns the number of the line that holds an offset in the view.
func (f *File) LineAt(offset int) int { return 1 + strings.Count(f.View[:offset], "\n") }
