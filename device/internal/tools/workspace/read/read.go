// Package read returns text files, images and listings within one budget.
package read

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
)

// maxImageBytes, for one call's images together, stays under 5 MB in base64,
// which is what clients take.
const maxImageBytes = 3584 << 10

// sniffedBytes is how much of a file tells its media type.
const sniffedBytes = 512

// Request names a file or folder, and optionally a range of its lines.
type Request struct {
	Path      string `json:"path"`
	StartLine int    `json:"startLine"`
	EndLine   int    `json:"endLine"`
	// SkipBytes are left out of the first line, to go on with one that was cut.
	SkipBytes int `json:"skipBytes"`
}

func (r Request) lines() filetext.Range {
	return filetext.Range{First: max(r.StartLine, 1), Last: r.EndLine, Skip: r.SkipBytes}
}

func (r Request) wellFormed() bool {
	return min(r.StartLine, r.SkipBytes, r.EndLine) >= 0 && (r.EndLine == 0 || r.EndLine >= r.StartLine)
}

// Item is the answer to one Request.
type Item struct {
	Path string `json:"path"`
	// Type is text, folder, binary or an image's media type.
	Type     string `json:"type,omitempty"`
	Size     int    `json:"size,omitempty"`
	Hash     string `json:"hash,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	// Text holds the lines from StartLine to EndLine, out of Lines.
	StartLine int             `json:"startLine,omitempty"`
	EndLine   int             `json:"endLine,omitempty"`
	Lines     int             `json:"lines,omitempty"`
	Text      string          `json:"text,omitempty"`
	Hint      string          `json:"hint,omitempty"`
	Error     *protocol.Error `json:"error,omitempty"`
}

type reader struct {
	approved     []roots.Root
	set          *roots.Set
	budget, left int
	imageBytes   int
	images       []protocol.Content
	requests     []Request
	// passes has the latest pass over each text file, by the caller's name for it.
	passes map[string]pass
}

// pass is what one reading of a text file gave.
type pass struct {
	filetext.Excerpt
	size int
	hash string
}

// Files answers the requests in order. One that fails does not spoil the
// others, and the call fails only if they all do.
func Files(ctx context.Context, approved []roots.Root, set *roots.Set, requests []Request, budget int) (*protocol.Result, error) {
	r := &reader{approved: approved, set: set, budget: budget, left: budget, requests: requests, passes: map[string]pass{}}
	var items []Item
	var out strings.Builder
	for _, request := range requests {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		item := Item{Path: clip.Head(request.Path, 1024)}
		item.Error = protocol.AsError(r.read(request, &item))
		items = append(items, item)
		out.WriteString(item.String())
	}
	if !slices.ContainsFunc(items, func(item Item) bool { return item.Error == nil }) {
		failure := *items[0].Error
		for _, item := range items[1:] {
			failure.Message += " " + item.Error.Message
		}
		return nil, &failure
	}
	result, err := protocol.NewResult(map[string][]Item{"files": items}, out.String())
	if err == nil {
		result.Content = append(result.Content, r.images...)
	}
	return result, err
}

func (r *reader) read(request Request, item *Item) error {
	if !request.wellFormed() {
		return protocol.Errorf(protocol.InvalidArgument, "lines count from 1, skipBytes from 0, and endLine cannot be before startLine.")
	}
	if request.Path == "/" && len(r.approved) > 0 {
		return r.listing(item, listRoots(r.approved), request)
	}
	name, err := roots.Parse(r.approved, "", request.Path)
	if err != nil {
		return err
	}
	item.Path = name.String()
	at, err := r.set.Resolve(name)
	if err != nil {
		return err
	}
	if at.Info != nil && at.Info.IsDir() {
		listing, err := listFolder(at)
		if err != nil {
			return err
		}
		return r.listing(item, listing, request)
	}
	return r.file(item, at, request)
}

func (r *reader) listing(item *Item, text string, request Request) error {
	excerpt, err := r.readExcerpt(strings.NewReader(text), request)
	if item.Type = "folder"; err != nil {
		return err
	}
	return r.show(item, excerpt, request)
}

// file holds no more of a file than may be shown. One pass serves all the ranges
// of it that the call asks for.
func (r *reader) file(item *Item, at roots.Path, request Request) (err error) {
	found := r.passes[request.Path]
	if _, known := found.Bodies[request.lines()]; !known {
		found, err = r.readFile(item, at, request)
	}
	if err == nil && found.Bodies != nil {
		item.Type, r.passes[request.Path] = "text", found
		err = r.show(item, found.Excerpt, request)
	}
	if err != nil {
		*item = Item{Path: item.Path}
		return roots.Explain(at.Name, err)
	}
	item.Size, item.Hash = found.size, found.hash
	return nil
}

// readFile gives no excerpt of a binary file, and describes it in the item instead.
func (r *reader) readFile(item *Item, at roots.Path, request Request) (pass, error) {
	file, _, err := at.OpenLimited()
	if err != nil {
		return pass{}, err
	}
	defer file.Close()
	hasher := filetext.NewHasher()
	content := io.TeeReader(io.LimitReader(file, roots.MaxFileBytes), hasher)
	excerpt, err := r.readExcerpt(content, request)
	if errors.Is(err, filetext.ErrBinary) {
		if _, err = io.Copy(io.Discard, content); err == nil {
			err = r.binary(item, io.NewSectionReader(file, 0, int64(hasher.Size)))
		}
	}
	return pass{excerpt, hasher.Size, hasher.Hash()}, err
}

// readExcerpt also keeps the call's other ranges of the path, if they have an end.
func (r *reader) readExcerpt(content io.Reader, request Request) (filetext.Excerpt, error) {
	ranges := []filetext.Range{request.lines()}
	for _, other := range r.requests {
		if other.Path == request.Path && other.EndLine > 0 && other.wellFormed() && !slices.Contains(ranges, other.lines()) {
			ranges = append(ranges, other.lines())
		}
	}
	// A view is at least half as long as its body, so this is more than can fit.
	return filetext.ReadExcerpt(content, ranges, 2*r.left+utf8.UTFMax)
}

func (r *reader) binary(item *Item, content *io.SectionReader) error {
	head := make([]byte, min(content.Size(), sniffedBytes))
	if _, err := content.ReadAt(head, 0); err != nil {
		return err
	}
	item.Type = http.DetectContentType(head)
	switch size := int(content.Size()); {
	case !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, item.Type):
		item.Type, item.Hint = "binary", "Not shown: "+filetext.ErrBinary.Error()+"."
	case r.imageBytes+size > maxImageBytes:
		item.Hint = fmt.Sprintf("Not shown: a call's images come to at most %d KiB. Read it alone, or scale it down.", maxImageBytes>>10)
	default:
		image := make([]byte, size)
		if _, err := content.ReadAt(image, 0); err != nil {
			return err
		}
		r.imageBytes += size
		r.images = append(r.images, protocol.Content{MIMEType: item.Type, Image: image})
	}
	return nil
}

// show gives the item as many of the requested lines as the budget allows.
func (r *reader) show(item *Item, part filetext.Excerpt, request Request) error {
	first, body := request.lines().First, part.Bodies[request.lines()]
	switch {
	case first > max(part.Lines, 1):
		return protocol.Errorf(protocol.InvalidArgument, "%s has %d lines, so startLine %d is past its end.", item.Path, part.Lines, first)
	case request.SkipBytes > 0 && len(body) == 0:
		return protocol.Errorf(protocol.InvalidArgument, "skipBytes %d is past the end of line %d of %s.", request.SkipBytes, first, item.Path)
	}
	item.Lines, item.Encoding = part.Lines, part.Encoding
	var text strings.Builder
	number, skipped := first, request.SkipBytes
	for line := range strings.Lines(string(body)) {
		shown := filetext.View(line)
		if text.Len()+len(shown) > r.left {
			item.Hint = "maxBytes is used up. Go on with " + position(number, skipped) + "."
			if r.left == r.budget && number == first { // no other call could show more of this line
				head := headThatFits(line, r.left)
				text.WriteString(filetext.View(head))
				item.EndLine = number
				item.Hint = fmt.Sprintf("Line %d is cut. Go on with %s.", number, position(number, skipped+len(head)))
			}
			break
		}
		text.WriteString(shown)
		item.EndLine, number, skipped = number, number+1, 0
	}
	if item.EndLine > 0 {
		item.StartLine, item.Text = first, text.String()
	}
	r.left -= text.Len()
	return nil
}

func position(line, skipBytes int) string {
	if skipBytes == 0 {
		return fmt.Sprintf("startLine %d", line)
	}
	return fmt.Sprintf("startLine %d and skipBytes %d", line, skipBytes)
}

// headThatFits returns a start of the line whose view has at most limit bytes.
func headThatFits(line string, limit int) string {
	head := clip.Head(line, limit)
	for size := len(filetext.View(head)); size > limit; size = len(filetext.View(head)) {
		head = clip.Head(head, len(head)*limit/size) // undecodable bytes grow in the view
	}
	return head
}

func (item Item) String() string {
	if item.Error != nil {
		return fmt.Sprintf("==> %s: %v\n", item.Path, item.Error)
	}
	facts := []string{item.Type}
	if item.EndLine > 0 {
		facts = append(facts, fmt.Sprintf("lines %d-%d of %d", item.StartLine, item.EndLine, item.Lines))
	}
	if item.Hash != "" {
		facts = append(facts, fmt.Sprintf("%d bytes, hash %s", item.Size, item.Hash))
	}
	if item.Encoding != "" {
		facts = append(facts, item.Encoding)
	}
	out := fmt.Sprintf("==> %s (%s)\n%s", item.Path, strings.Join(facts, ", "), item.Text)
	if !strings.HasSuffix(out, "\n") {
		out += "\n"
	}
	if item.Hint != "" {
		out += "[" + item.Hint + "]\n"
	}
	return out
}
