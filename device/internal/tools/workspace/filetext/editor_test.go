package filetext

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A series of replacements gives what the strings package gives one at a time,
// also where they overlap, undo each other or create matches.
func TestReplacementsSeeEachOther(t *testing.T) {
	for seed := range 200 {
		random := rand.New(rand.NewPCG(uint64(seed), 3))
		word := func(length int) (text string) {
			for range length {
				text += string("aabc\n"[random.IntN(5)])
			}
			return text
		}
		start := word([]int{40, 300, 300, 3000}[seed%4])
		type replacement struct {
			old, new     string
			all, refused bool
		}
		var series []replacement
		var olds []string
		want, lostEveryLineEnd := start, false
		for len(series) < 30 && len(want) > 12 && len(want) < 20_000 {
			at := random.IntN(len(want) - 12)
			r := replacement{old: want[at : at+1+random.IntN(12)], new: word(random.IntN(9)), all: random.IntN(4) == 0}
			if r.refused = !r.all && strings.Index(want, r.old) != strings.LastIndex(want, r.old); !r.refused {
				want = strings.ReplaceAll(want, r.old, r.new)
			}
			lostEveryLineEnd = lostEveryLineEnd || !strings.Contains(want, "\n")
			series, olds = append(series, r), append(olds, r.old)
		}
		ending := []string{"\n", "\r\n"}[seed/4%2]
		editor := NewEditor([]byte(strings.ReplaceAll(start, "\n", ending)), 1<<20)
		editor.Expected = olds
		for _, r := range series {
			if err := editor.Replace(r.old, r.new, r.all); r.refused != (err != nil) {
				t.Fatalf("seed %d: %+v gave %v", seed, r, err)
			}
		}
		var got bytes.Buffer
		if lostEveryLineEnd {
			continue // so which kind the file had is no longer known
		}
		if err := editor.Finish(); err != nil || editor.Write(&got) != nil || got.String() != strings.ReplaceAll(want, "\n", ending) {
			t.Fatalf("seed %d: got %q, %v\nwant %q", seed, got.String(), err, want)
		}
		if diff := editor.Diff(); len(diff) <= MaxDiffBytes && len(start) <= 300 {
			if patched := applyDiff(t, start, diff); patched != want {
				t.Fatalf("seed %d: the diff\n%s\ngives %q\nwant %q", seed, diff, patched, want)
			}
		}
	}
}

// applyDiff applies each hunk at the line that it has after those before it.
func applyDiff(t *testing.T, text, diff string) string {
	header := regexp.MustCompile(`(?m)^@@ \S+ \+(\d+)(,\d+)? @@\n`)
	bodies := header.Split(diff, -1)[1:]
	for i, found := range header.FindAllStringSubmatch(diff, -1) {
		var before, after string
		for line := range strings.Lines(strings.ReplaceAll(bodies[i], "\n\\ No newline at end of file\n", "$\n")) {
			if line = strings.ReplaceAll(line, "$\n", ""); line[0] != '+' {
				before += line[1:]
			}
			if line[0] != '-' {
				after += line[1:]
			}
		}
		number, _ := strconv.Atoi(found[1])
		head := strings.Join(strings.SplitAfter(text, "\n")[:max(number-1, 0)], "")
		rest, fits := strings.CutPrefix(text[len(head):], before)
		if !fits {
			t.Fatalf("hunk %d of\n%s\ndoes not fit %q", i+1, diff, text)
		}
		text = head + after + rest
	}
	return text
}

// An excerpt is the same wherever the chunks that it is read in happen to end.
func TestExcerptsAcrossChunks(t *testing.T) {
	var text strings.Builder
	for i := 0; text.Len() < 2*chunkBytes+100; i++ {
		fmt.Fprintf(&text, "%d😀é表\r\n", i)
	}
	for shift := range 16 {
		whole := strings.Repeat("x", shift) + text.String()
		lines := strings.SplitAfter(whole, "\n")
		near := strings.Count(whole[:chunkBytes], "\n")
		for line := near; line <= near+2; line++ {
			open, closed := Range{First: line, Skip: 3}, Range{First: line - 1, Last: line}
			got, err := ReadExcerpt(strings.NewReader(whole), []Range{open, closed}, 50)
			if want := lines[line-2] + lines[line-1]; string(got.Bodies[closed]) != want {
				t.Fatalf("two lines up to %d after %d bytes: got %q, want %q", line, shift, got.Bodies[closed], want)
			}
			if want := strings.Join(lines[line-1:line+9], "")[3:53]; err != nil || string(got.Bodies[open]) != want || got.Lines != len(lines)-1 || got.Encoding != "" {
				t.Fatalf("line %d after %d bytes: got %+v, %v; want %q", line, shift, got, err, want)
			}
		}
	}
}
