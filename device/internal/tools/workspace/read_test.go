package workspace_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/holdfast/holdfast/device/internal/tools/workspace/read"
	"github.com/holdfast/holdfast/device/internal/tools/workspace/roots"
	"github.com/holdfast/holdfast/protocol"
)

func (f *fixture) read(args object) []read.Item {
	f.Helper()
	return call[struct{ Files []read.Item }](f, protocol.FileRead, args).Files
}

func TestReadMany(t *testing.T) {
	var picture bytes.Buffer
	f := newFixture(t, tree{"a": "1\r\n2\r\n3", "dir/b": "\xff\xfeh\x00\xe9\x00", "empty": "", "program": "MZ\x00"})
	f.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	f.write(tree{"picture": picture.String()})
	args := files("/", "/w/dir", "dir/b", "absent", "empty", "program", "picture")
	args["files"] = append(args["files"].([]object), object{"path": "a", "startLine": 2, "endLine": 9})
	result, err := f.try(protocol.FileRead, args)
	f.must(err)
	f.contains(result.Content[0].Text, "w/\twritable\t"+f.dir, "b\t6\n", "utf-16le)\nhé\n", "/w/absent: NOT_FOUND",
		"/w/empty (text, 0 bytes, hash e3b0c44298fc1c14)", "/w/program (binary", "/w/a (text, lines 2-3 of 3", ")\n2\n3\n")
	if len(result.Content) != 2 || result.Content[1].MIMEType != "image/png" || !bytes.Equal(result.Content[1].Image, picture.Bytes()) {
		t.Errorf("content: %+v", result.Content[1:])
	}
	f.refuses(protocol.FileRead, object{"files": []object{{"path": "a", "startLine": 4}}}, protocol.InvalidArgument, "has 3 lines")
}

func TestRangesOfOneFileReadAsTheyDoAlone(t *testing.T) {
	f := newFixture(t, tree{"a": "one\r\ntwo\r\nthree\r\nfour"})
	ranges := []object{
		{"startLine": 3, "endLine": 9}, {"endLine": 1}, {"startLine": 2}, {"startLine": 2, "endLine": 3, "skipBytes": 1},
		{"startLine": 7, "endLine": 8}, {"startLine": 3, "endLine": 2}, {"endLine": 1},
	}
	for _, lines := range ranges {
		lines["path"] = "a"
	}
	for i, item := range f.read(object{"files": ranges}) {
		if want := []string{"three\nfour", "one\n", "two\nthree\nfour", "wo\nthree\n", "", "", "one\n"}[i]; item.Text != want || (item.Error != nil) != (want == "") || (item.Hash == "") != (want == "") {
			t.Errorf("%v gave %+v, want %q", ranges[i], item, want)
		}
	}
}

func TestReadPagesWithinTheBudget(t *testing.T) {
	var want, got strings.Builder
	for i := range 500 {
		fmt.Fprintf(&want, "line é %d\n", i)
	}
	f := newFixture(t, tree{"a": want.String(), "wide": strings.Repeat("é", 400) + "\nnext\n"})
	for next := 1; next <= 500; {
		items := f.read(object{"files": []object{{"path": "a", "startLine": next}, {"path": "wide"}}, "maxBytes": 300})
		if len(items[0].Text)+len(items[1].Text) > 300 || items[1].Hint == "" {
			t.Fatalf("%+v", items)
		}
		got.WriteString(items[0].Text)
		next = items[0].EndLine + 1
	}
	if got.String() != want.String() {
		t.Error("the pages do not add up to the file")
	}
	wide := f.read(with(files("wide"), "maxBytes", 301))[0]
	if wide.Text != strings.Repeat("é", 150) || !strings.Contains(wide.Hint, "Line 1 is cut") {
		t.Errorf("%+v", wide)
	}
}

func TestLargeFilesAreRefused(t *testing.T) {
	f := newFixture(t, tree{"big": strings.Repeat("x\n", 64<<10)})
	f.must(os.Truncate(f.host("big"), roots.MaxFileBytes+1))
	if _, err := f.try(protocol.FileRead, files("big")); err == nil || protocol.AsError(err).Code != protocol.Capacity {
		t.Errorf("got %v", err)
	}
	f.contains(f.text(protocol.FileSearch, object{"pattern": "x"}), "Not searched: /w/big (too large)")
}

func TestAValueOfTheWrongTypeIsNamedInJSONTerms(t *testing.T) {
	f := newFixture(t, tree{"a": "x"})
	f.refuses(protocol.FileRead, object{"files": []int{1}}, protocol.InvalidArgument, "files has a JSON number where it needs an object")
	f.refuses(protocol.FileRead, object{"files": []object{{"path": "a", "startLine": "one"}}}, protocol.InvalidArgument, "files.startLine has a JSON string where it needs a whole number")
	f.refuses(protocol.FileEdit, edits(with(replace("a", "x", "y"), "all", "yes")), protocol.InvalidArgument, "edits.all has a JSON string where it needs true or false")
	f.refuses(protocol.FileEdit, edits(with(create("b", ""), "content", object{"k": 1})), protocol.InvalidArgument, "edits.content has a JSON object where it needs a string")
}
