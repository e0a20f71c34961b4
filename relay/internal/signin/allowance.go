package signin

import (
	"hash/maphash"
	"time"

	"golang.org/x/time/rate"
)

// GitHub limits an app's code exchanges, so unchecked strangers could use them
// all up. Unfamiliar browsers share an allowance of 1,000 in any hour, of which
// one peer gets a small part. The owner's known browsers do not draw on it.
const (
	sharedEvery, sharedBurst = 4 * time.Second, 100
	peerEvery, peerBurst     = time.Minute, 20
	peerSlots                = 1024
)

// allowance takes the same memory however many peers there are: they are
// hashed into slots.
type allowance struct {
	shared *rate.Limiter
	seed   maphash.Seed
	peers  [peerSlots]*rate.Limiter
}

func newAllowance() *allowance {
	a := &allowance{shared: rate.NewLimiter(rate.Every(sharedEvery), sharedBurst), seed: maphash.MakeSeed()}
	for i := range a.peers {
		a.peers[i] = rate.NewLimiter(rate.Every(peerEvery), peerBurst)
	}
	return a
}

// take spends one exchange. An empty peer is unknown, and has no limit of its own.
func (a *allowance) take(peer string, now time.Time) bool {
	if peer != "" && !a.peers[maphash.String(a.seed, peer)%peerSlots].AllowN(now, 1) {
		return false
	}
	return a.shared.AllowN(now, 1)
}
