package sessions

import (
	"slices"
	"testing"
)

func TestASlowSubscriberLosesTheOldestEventsOnlyIfItHasALimit(t *testing.T) {
	for limit, want := range map[int][]int{0: {0, 1, 2, 3, 4}, 2: {0, 3, 4}} {
		var b bus[int]
		var got []int
		busy, release := make(chan struct{}), make(chan struct{})
		sub := b.subscribe(func(n int) {
			if got = append(got, n); n == 0 {
				close(busy)
				<-release
			}
		}, limit)
		for n := range 5 {
			b.publish(func() int { return n })
			<-busy
		}
		close(release)
		b.finish(sub)
		if !slices.Equal(got, want) {
			t.Errorf("with limit %d, got %v; want %v", limit, got, want)
		}
	}
}

func TestASubscriberNeedsNoGoroutineAfterAShutdown(t *testing.T) {
	var b bus[int]
	got := make(chan int, 2)
	sub := b.subscribe(func(n int) { got <- n }, 0)
	b.publish(func() int { return 1 })
	first := <-got
	b.shutdown()
	sub.delivery.Wait()
	b.publish(func() int { return 2 })
	sub.delivery.Wait()
	if second := <-got; first != 1 || second != 2 {
		t.Errorf("got %d and %d; want 1 and 2", first, second)
	}
}
