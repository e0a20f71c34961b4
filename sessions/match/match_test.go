package match

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

// agrees compares the matching lines with those that package regexp finds.
func agrees(t rapid.TB, pattern, text string) {
	reference, err := regexp.Compile(pattern)
	if err != nil {
		return
	}
	var got, want []int
	at := 0
	for line := range strings.Lines(text) {
		if parts := strings.Split(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), "\r"); slices.ContainsFunc(parts, reference.MatchString) {
			want = append(want, at)
		}
		at += len(line)
	}
	compiled, err := Compile(pattern)
	if err != nil {
		t.Fatal(err)
	}
	for start := range compiled.Matcher(nil).Lines([]byte(text)) {
		got = append(got, start)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q in %.200q: lines at %.20d, want %.20d", pattern, text, got, want)
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	joined := func(most int, parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, most), func(s []string) string { return strings.Join(s, "") })
	}
	patterns := joined(5, "a", "k", "sa", "Ab", "é", "\uFFFD", "(?i)", "(?i)", "^", "$", `\b`, `\B`, ".", `\s`, `\w+`, "[^a]", "|", "(ab|k)", "?", "*", "{2}", `\n`)
	texts := joined(40, "a", "A", "b", "k", "K", "\u212A", "s", "\u017F", "é", "É", " ", "\n", "\n", "\r\n", "\r", "\xe9")
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			agrees(t, patterns.Draw(t, "pattern"), texts.Draw(t, "text"))
		}
	})
}

// The text is long and has few letters, so that every anchor is crowded.
func TestFindsALiteralAmongNearMisses(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	letters := func(n int, from string) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = from[random.IntN(len(from))]
		}
		return string(text)
	}
	for range 200 {
		text := letters(random.IntN(3*pairWindow), "eeerrooER \n")
		literal := letters(1+random.IntN(8), "eroR ")
		agrees(t, literal, text+literal)
		agrees(t, "(?i)"+literal, text)
		agrees(t, "er"+literal+"x", text+"er"+literal+"x"+letters(random.IntN(9), "e"))
	}
}

func TestSurvivesAFullCache(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, 60_000)
	for i := range text {
		if text[i] = "ab"[random.IntN(2)]; i%50 == 0 {
			text[i] = '\n'
		}
	}
	const pattern = "[ac][ab]{14}$"
	agrees(t, pattern, string(text))

	compiled, _ := Compile(pattern)
	done := make(chan struct{})
	close(done)
	late := compiled.Matcher(done)
	for start := range late.Lines(text) {
		if start > len(text)/2 {
			t.Fatal("a slow match went on after its time")
		}
	}
	if !late.Abandoned() {
		t.Error("the matcher does not say that it gave up")
	}
}

func FuzzAgreesWithRegexp(f *testing.F) {
	f.Add(`(?i)\bfunc (\w+|é)$`, "Func É\r\nfunc x y\n")
	f.Fuzz(func(t *testing.T, pattern, text string) { agrees(t, pattern, text) })
}
