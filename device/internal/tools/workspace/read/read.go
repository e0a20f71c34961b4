// Package read returns text files, images and listings within one budget.
package read

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/filetext"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/walk"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/clip"
)

// maxImageBytes, for one call's images together, stays under 5 MB in base64,
// which is what clients take.
const maxImageBytes = 3584 << 10

// Request names a file or folder, and optionally a range of its lines.
type Request struct {
	Path      string `json:"path"`
	StartLine int    `json:"startLine"`
	EndLine   int    `json:"endLine"`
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
}

// Files answers the requests in order. One that fails does not spoil the
// others, and the call fails only if they all do.
func Files(ctx context.Context, approved []roots.Root, set *roots.Set, requests []Request, budget int) (*protocol.Result, error) {
	r := &reader{approved: approved, set: set, budget: budget, left: budget}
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
	if request.StartLine < 0 || request.EndLine < 0 || request.EndLine > 0 && request.EndLine < request.StartLine {
		return protocol.Errorf(protocol.InvalidArgument, "lines count from 1, and endLine cannot be before startLine.")
	}
	if request.Path == "/" && len(r.approved) > 0 {
		item.Type = "folder"
		return r.excerpt(item, listRoots(r.approved), request)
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
		item.Type = "folder"
		return r.excerpt(item, listing, request)
	}
	raw, err := at.Read()
	if err != nil {
		return err
	}
	item.Size, item.Hash = len(raw), filetext.Hash(raw)
	file, err := filetext.Decode(raw)
	if err != nil {
		r.binary(item, raw)
		return nil
	}
	item.Type, item.Encoding = "text", file.Encoding()
	return r.excerpt(item, file.View, request)
}

func (r *reader) binary(item *Item, raw []byte) {
	item.Type = http.DetectContentType(raw)
	switch {
	case !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, item.Type):
		item.Type, item.Hint = "binary", "Not shown: "+filetext.ErrBinary.Error()+"."
	case r.imageBytes+len(raw) > maxImageBytes:
		item.Hint = fmt.Sprintf("Not shown: a call's images come to at most %d KiB. Read it alone, or scale it down.", maxImageBytes>>10)
	default:
		r.imageBytes += len(raw)
		r.images = append(r.images, protocol.Content{MIMEType: item.Type, Image: raw})
	}
}

// excerpt gives the item as many of the requested lines as the budget allows.
func (r *reader) excerpt(item *Item, view string, request Request) error {
	first := max(request.StartLine, 1)
	start, end, full := 0, 0, false
	for line := range strings.Lines(view) {
		switch item.Lines++; {
		case item.Lines < first:
			start, end = end+len(line), end+len(line)
		case full || request.EndLine > 0 && item.Lines > request.EndLine:
		case end-start+len(line) <= r.left:
			item.EndLine, end = item.Lines, end+len(line)
		case r.left == r.budget && start == end:
			// No other call could show more of this line, so it must not block the rest.
			item.EndLine, end, full = item.Lines, end+len(clip.Head(line, r.left)), true
			item.Hint = fmt.Sprintf("Line %d is cut: it has %d bytes. Raise maxBytes, or go on with startLine %d.", item.Lines, len(line), item.Lines+1)
		default:
			item.Hint, full = fmt.Sprintf("maxBytes is used up. Go on with startLine %d.", item.Lines), true
		}
	}
	if first > max(item.Lines, 1) {
		return protocol.Errorf(protocol.InvalidArgument, "%s has %d lines, so startLine %d is past its end.", item.Path, item.Lines, first)
	}
	if item.EndLine > 0 {
		item.StartLine, item.Text = first, strings.Clone(view[start:end])
	}
	r.left -= end - start
	return nil
}

func listRoots(approved []roots.Root) string {
	var out strings.Builder
	for _, root := range approved {
		access := "read-only"
		if root.Write {
			access = "writable"
		}
		fmt.Fprintf(&out, "%s/\t%s\t%s\n", root.Name, access, root.Path)
	}
	return out.String()
}

func listFolder(at roots.Path) (string, error) {
	var out strings.Builder
	walker := walk.Walker{Depth: 1, Ignored: true, Visit: func(entry walk.Entry) bool {
		switch name := filetext.Name(entry.Name()); {
		case entry.IsDir():
			fmt.Fprintf(&out, "%s/\n", name)
		case roots.IsLink(entry.Mode()):
			fmt.Fprintf(&out, "%s\tlink\n", name)
		default:
			fmt.Fprintf(&out, "%s\t%d\n", name, entry.Size())
		}
		return true
	}}
	err := walker.Walk(at)
	return out.String(), err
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
