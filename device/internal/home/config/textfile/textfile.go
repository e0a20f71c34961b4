// Package textfile turns the settings files that people save into UTF-8, and
// edited text back into the encoding it came from.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the bytes of a file that is no larger than limit.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	raw, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(raw)) > limit {
		return nil, fmt.Errorf("%s is over %d KiB, too large for a settings file", path, limit>>10)
	}
	return raw, err
}

// Decode returns raw as UTF-8 without a byte order mark. It refuses legacy
// code pages, since a guess would change the paths in the file.
func Decode(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", i+1)
		}
	}
	return text, nil
}

// Encode returns text in the encoding of the original file.
func Encode(text, original []byte) ([]byte, error) {
	enc := encoding.Nop
	switch {
	case bytes.HasPrefix(original, []byte("\xef\xbb\xbf")):
		enc = unicode.UTF8BOM
	case bytes.HasPrefix(original, []byte("\xff\xfe")):
		enc = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(original, []byte("\xfe\xff")):
		enc = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return enc.NewEncoder().Bytes(text)
}

// Newline returns the line ending that text uses.
func Newline(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
