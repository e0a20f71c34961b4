package recent

import (
	"slices"
	"testing"
)

func TestAReaderGetsWhatIsKeptAndHearsOfMore(t *testing.T) {
	var log Log[string]
	_, _, added := log.Since(0)
	for _, item := range []string{"a", "b", "c", "d", "e"} {
		log.Add(item, 3)
	}
	<-added
	for first, want := range map[int][]string{0: {"c", "d", "e"}, 4: {"e"}, 5: nil} {
		if items, next, _ := log.Since(first); !slices.Equal(items, want) || next != 5 {
			t.Errorf("from %d: %v, then %d", first, items, next)
		}
	}
}
