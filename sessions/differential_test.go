package sessions

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var (
	sequenceCount = flag.Int("sequences", 0, "how many generated sequences to compare with each plain shell; 0 is a few")
	sequenceSeed  = flag.Uint64("sequence-seed", 1, "the seed of the first of them")
)

// Each sequence is a number of everyday commands, and then one that would end a
// script. That ends the plain shell, and must leave Holdfast's as it was just before.
func TestCommandsDoWhatTheyDoInThePlainShell(t *testing.T) {
	if *startupFiles {
		t.Skip("the plain shell has no start-up files")
	}
	t.Parallel()
	for shell, count := range map[string]int{"bash": 8, "zsh": 8, "pwsh": 1} {
		if *sequenceCount > 0 {
			count = *sequenceCount
		} else if testing.Short() {
			count /= 4
		}
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			for i := range uint64(count) {
				t.Run(fmt.Sprint(*sequenceSeed+i), func(t *testing.T) { compareSequence(t, shell, *sequenceSeed+i) })
			}
		})
	}
}

func compareSequence(t *testing.T, shell string, seed uint64) {
	t.Helper()
	plain, r := openPlain(t, shell), open(t, shell, nil)
	g := generator{rand.New(rand.NewPCG(seed, 0)), grammarOf(shell)}
	var history []string
	compare := func(command string, want result) {
		t.Helper()
		history = append(history, command)
		v := r.run(command)
		if v.State != StateIdle || v.ExitCode == nil {
			t.Fatalf("got %+v after:\n%s", v, strings.Join(history, "\n"))
		}
		got := result{output: normalize(v.Output, r.home), cwd: normalize(v.Cwd, r.home), code: *v.ExitCode}
		want.output, want.cwd = normalize(want.output, plain.home), normalize(want.cwd, plain.home)
		if got.output != want.output || !plain.agrees(command, want, got.code) || !want.exited && got.cwd != want.cwd {
			t.Fatalf("Holdfast gave %#v\nthe plain shell %#v\nafter:\n%s", got, want, strings.Join(history, "\n"))
		}
	}
	both := func(command string) result {
		t.Helper()
		want := plain.run(command)
		compare(command, want)
		return want
	}
	both(g.expand("setup"))
	for range 30 {
		if both(g.expand("command")); g.IntN(3) == 0 {
			both(g.expand("state"))
		}
	}
	state := g.expand("state")
	before := both(g.expand("quiet") + "; " + state)
	if last := both(g.expand("ending")); !last.exited {
		t.Fatalf("the plain shell went on after:\n%s", strings.Join(history, "\n"))
	}
	compare(state, before)
}

// agrees compares exit codes. PowerShell has only success or failure, and counts
// a block as a success even if the program that it ends with has failed.
func (p *plainShell) agrees(command string, want result, code int) bool {
	switch {
	case !p.pwsh || want.exited:
		return code == want.code
	case strings.HasSuffix(command, "<#program#>"):
		return code == want.native
	}
	return code == want.code || want.code != 0 && code != 0 && code == want.native
}

// differences are what may differ: process ids, when a shell notices that a
// background job has ended, the plain shell's farewell, and blank lines around tables.
var differences = regexp.MustCompile(`(?m)^\[\d+\][ +-]+(?i:done|terminated|exit).*\n|^(Terminated|exit)\n|^(\[\d+\]) \d+$|^\n| +$`)

func normalize(text, home string) string {
	return differences.ReplaceAllString(strings.ReplaceAll(text, home, "~"), "$2")
}

// generator writes commands from a grammar, in which «name» stands for any
// alternative of that rule.
type generator struct {
	*rand.Rand
	rules map[string][]string
}

var ruleName = regexp.MustCompile(`«\w+»`)

func (g generator) expand(rule string) string {
	choices := g.rules[rule]
	return ruleName.ReplaceAllStringFunc(choices[g.IntN(len(choices))], func(name string) string { return g.expand(strings.Trim(name, "«»")) })
}
