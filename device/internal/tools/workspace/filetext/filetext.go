// Package filetext shows a file as UTF-8 with \n line ends, which is called its
// view, and carries changes made to the view back into the file, leaving every
// other byte as it was.
//
// A file's body is the step between the two: its text as UTF-8 without a byte
// order mark, but with its own line ends and any undecodable bytes.
package filetext

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// ErrBinary reports a file that is not text.
var ErrBinary = errors.New("it is binary, or UTF-16 without a byte order mark")

// byteOrderMark is the mark as a character.
const byteOrderMark = "\uFEFF"

type format struct {
	name  string
	mark  string
	codec encoding.Encoding // nil where the bytes are used as they are
}

func formatOf(raw []byte) format {
	switch {
	case bytes.HasPrefix(raw, []byte(byteOrderMark)):
		return format{"utf-8-bom", byteOrderMark, nil}
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return format{"utf-16le", "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return format{"utf-16be", "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
	}
	return format{}
}

// Body returns a file's body, or [ErrBinary] if it has a zero byte. It may share
// memory with raw.
func Body(raw []byte) ([]byte, error) {
	body, err := UncheckedBody(raw)
	if err == nil && bytes.IndexByte(body, 0) >= 0 {
		return nil, ErrBinary
	}
	return body, err
}

// UncheckedBody is like [Body], but lets zero bytes through.
func UncheckedBody(raw []byte) ([]byte, error) {
	f := formatOf(raw)
	if f.codec == nil {
		return raw[len(f.mark):], nil
	}
	return f.codec.NewDecoder().Bytes(raw[len(f.mark):])
}

// File is a text file and its view.
type File struct {
	// View is valid UTF-8: \r\n appears as \n, and each byte that cannot be
	// decoded as U+FFFD.
	View string

	raw    []byte
	format format
	body   string
	legacy bool // body is not valid UTF-8
	// irregular is set if the file is legacy or has both kinds of line end. Then
	// the view does not tell which bytes a line has.
	irregular bool
}

// Decode reads a file's bytes, which must not change afterwards: to save a copy
// of a large file, the view shares their memory where it can.
func Decode(raw []byte) (*File, error) { return decodeAs(raw, formatOf(raw)) }

func decodeAs(raw []byte, as format) (*File, error) {
	body, err := Body(raw)
	if err != nil {
		return nil, err
	}
	if as.mark == "" {
		body = raw
	}
	f := &File{raw: raw, format: as, body: unsafe.String(unsafe.SliceData(body), len(body)), legacy: !utf8.Valid(body)}
	f.View = View(f.body)
	crlfs := len(f.body) - len(f.View)
	f.irregular = f.legacy || crlfs > 0 && crlfs < strings.Count(f.View, "\n")
	return f, nil
}

// View converts a body, or whole characters of one.
func View(body string) string {
	text := Normalize(body)
	if utf8.ValidString(text) {
		return text
	}
	return strings.Map(func(r rune) rune { return r }, text) // which writes U+FFFD for each bad byte
}

// Normalize gives text the view's line ends.
func Normalize(text string) string {
	if strings.IndexByte(text, '\r') < 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for {
		at := strings.IndexByte(text, '\r')
		if at < 0 {
			out.WriteString(text)
			return out.String()
		}
		if strings.HasPrefix(text[at+1:], "\n") {
			out.WriteString(text[:at])
		} else {
			out.WriteString(text[:at+1])
		}
		text = text[at+1:]
	}
}

// Name returns a file's name for a listing: quoted, if it could pass for several
// lines or is not UTF-8.
func Name(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
		return strconv.Quote(name)
	}
	return name
}

// lineAt returns the number of the line that holds an offset in a text.
func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
