package proc

import "testing"

// A program chooses its own name, and must not be able to pass for another's child by it.
func FuzzParseStat(f *testing.F) {
	f.Add("sleep")
	f.Add("x) Z 1 1 1 (y\n")
	f.Fuzz(func(t *testing.T, name string) {
		parseStat(42, []byte(name))
		got, ok := parseStat(42, []byte("42 ("+name+") S 7 8 9 34816 42 4194304 90 0 0 0 0 0 0 0 20 0 1 0 123456 5582848 226\n"))
		if want := (Process{Identity{42, 123456}, 7, 9, name, true}); !ok || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
