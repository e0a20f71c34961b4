package grep

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/holdfast/holdfast/deploy/need"
)

// search gives text to a search in pieces of so many lines, from an offset on.
func search(p *Pattern, text string, from, lines, budget int) Result {
	s, all := p.Search(budget, nil), strings.SplitAfter(text[from:], "\n")
	for len(all) > 0 {
		piece := strings.Join(all[:min(lines, len(all))], "")
		s.Add([]byte(piece), func(i int) int64 { return int64(from + i) })
		from, all = from+len(piece), all[min(lines, len(all)):]
	}
	return s.Result
}

func TestASearchGivesWhatGrepDoes(t *testing.T) {
	grep := need.Program(t, "grep")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"", "ok", "ok", "fine", "an error", "é warn"}), 0, 40).Draw(t, "lines"), "\n")
		pattern, context := rapid.SampledFrom([]string{"error", "error|warn", "^$", "^[a-z]+$"}).Draw(t, "pattern"), rapid.IntRange(0, 3).Draw(t, "context")
		cmd := exec.Command(grep, "-Eb", pattern)
		if cmd.Stdin = strings.NewReader(text); context > 0 {
			cmd.Args = []string{grep, "-Eb", "-C", strconv.Itoa(context), pattern}
		}
		want, _ := cmd.Output() // no match is a failure to grep
		p, err := Compile(pattern, context)
		if err != nil {
			t.Fatal(err)
		}
		lines := rapid.IntRange(1, 9).Draw(t, "piece")
		whole := search(p, text, 0, lines, 1<<20)
		if string(whole.Text) != string(want) || whole.More || whole.Count != strings.Count(string(want), ":") {
			t.Fatalf("got %d matches in\n%swant\n%s", whole.Count, whole.Text, want)
		}
		paged, budget := 0, rapid.IntRange(48, 120).Draw(t, "budget")
		for page := (Result{More: true}); page.More; paged += strings.Count(string(page.Text), ":") {
			if page = search(p, text, int(page.Next), lines, budget); len(page.Text) > budget || page.Count != whole.Count-paged {
				t.Fatalf("after %d matches, the page is %+v", paged, page)
			}
		}
		if paged != whole.Count {
			t.Fatalf("the pages have %d of %d matches", paged, whole.Count)
		}
	})
}

func TestALongLineIsCutAroundItsMatch(t *testing.T) {
	p, _ := Compile("needle", 1)
	long := strings.Repeat("é", 5000)
	got := string(search(p, long+"\n"+long+"needle"+long+"\n", 0, 9, 4096).Text)
	if !strings.Contains(got, "\n10001:…é") || !strings.Contains(got, "éneedleé") || strings.ToValidUTF8(got, "") != got {
		t.Errorf("got %s", got)
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for pattern, context := range map[string]int{"(": 0, "a": -1, "b": MaxContext + 1, strings.Repeat("c", maxPattern+1): 0} {
		if _, err := Compile(pattern, context); err == nil {
			t.Errorf("%.20q with context %d was taken", pattern, context)
		}
	}
}
