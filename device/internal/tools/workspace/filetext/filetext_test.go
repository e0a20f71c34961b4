package filetext

import (
	"bytes"
	"flag"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/protocol/clip"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func apply(f *File, splices ...Splice) ([]byte, error) {
	changes, err := f.toBody(splices)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = f.write(&out, changes)
	return out.Bytes(), err
}

// saver encodes text as an editor would, without this package's help. In the
// text, § stands for a byte of a legacy code page. A space follows it, since a
// letter could be the second byte of a character.
type saver struct {
	name    string
	letters []string
	save    func(string) []byte
}

func savers() []saver {
	letters := []string{"a", " ", "\t", "é", "😀", "\uFFFD", "\uFEFFa", "\ra"}
	wide := func(high int) func(string) []byte {
		return func(s string) (raw []byte) {
			for _, unit := range utf16.Encode([]rune("\uFEFF" + s)) {
				raw = append(raw, byte(unit>>(8-high)), byte(unit>>high))
			}
			return raw
		}
	}
	return []saver{
		{"utf-8", letters, func(s string) []byte { return []byte(s) }},
		{"bom", letters, func(s string) []byte { return []byte("\uFEFF" + s) }},
		{"utf-16be", letters, wide(0)},
		{"utf-16le", letters, wide(8)},
		{"legacy", []string{"a", " ", "§ "}, func(s string) []byte { return []byte(strings.ReplaceAll(s, "§", "\xe9")) }},
	}
}

// An edit that quotes any amount of context changes one word and may add a
// line. The result must be what the editor would have saved.
func TestEditsKeepEveryOtherByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := savers()[rapid.IntRange(0, 4).Draw(t, "saver")]
		filler := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(s.letters), 0, 4), func(l []string) string { return strings.Join(l, "") })
		ends := rapid.SliceOfN(rapid.SampledFrom([]string{"\n", "\r\n"}), 1, 8).Draw(t, "ends")
		if rapid.Bool().Draw(t, "no final newline") {
			ends = append(ends, "")
		}
		target, grows := rapid.IntRange(0, len(ends)-1).Draw(t, "target"), rapid.Bool().Draw(t, "grows")
		var before, after string
		for i, end := range ends {
			left, right := fmt.Sprint(i, filler.Draw(t, "left")), filler.Draw(t, "right")
			word, changed := "", ""
			if i == target {
				if word, changed = "OLD", "NEW"; grows && end == "" {
					changed += ends[i-1] + "MORE"
				} else if grows {
					changed += end + "MORE"
				}
			}
			before, after = before+left+word+right+end, after+left+changed+right+end
		}
		f, err := Decode(s.save(before))
		if err != nil {
			t.Fatal(err)
		}
		if want := strings.ReplaceAll(Normalize(before), "§", "\uFFFD"); f.View != want {
			t.Fatalf("view %q, want %q", f.View, want)
		}
		head, tail, _ := strings.Cut(f.View, "OLD")
		start := len(clip.Head(head, rapid.IntRange(0, len(head)).Draw(t, "start")))
		end := len(head) + len("OLD") + len(clip.Head(tail, rapid.IntRange(0, len(tail)).Draw(t, "end")))
		replacement := map[bool]string{false: "NEW", true: "NEW\nMORE"}[grows]
		got, err := apply(f, Splice{Start: start, End: end, New: strings.Replace(f.View[start:end], "OLD", replacement, 1)})
		if want := s.save(after); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s: got %q, %v\nwant %q", s.name, got, err, want)
		}
	})
}

// Whatever the bytes, an accepted splice gives the view that was asked for.
func FuzzApply(f *testing.F) {
	f.Add([]byte("a\r\nb\xe9\nc"), uint8(1), uint8(3), "x\ny")
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00"), uint8(0), uint8(1), "é")
	f.Fuzz(func(t *testing.T, raw []byte, start, length uint8, added string) {
		file, err := Decode(raw)
		if err != nil {
			return
		}
		if same, err := apply(file, Splice{End: len(file.View), New: file.View}); err == nil && !bytes.Equal(same, raw) {
			t.Fatalf("an edit that changes nothing gave %q", same)
		}
		from, to := len(clip.Head(file.View, int(start))), len(clip.Head(file.View, int(start)+int(length)))
		added = strings.ToValidUTF8(added, "")
		want := file.View[:from] + added + file.View[to:]
		got, err := apply(file, Splice{Start: from, End: to, New: added})
		// Removing text can join stray bytes into a character, a mark or a \r\n.
		if err != nil || file.legacy || strings.ContainsAny(want, "\r\x00\uFEFF") {
			return
		}
		if after, err := Decode(got); err != nil || after.View != want {
			t.Fatalf("got %q, %v; want the view %q", got, err, want)
		}
	})
}
