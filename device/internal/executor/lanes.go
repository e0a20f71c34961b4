package executor

import "sync"

// lanes are queues by name, and the only place where operations are ordered. The
// zero value is ready to use.
type lanes struct {
	mu   sync.Mutex
	last map[string]*turn // each lane's latest turn, until it is over
}

// turn is a place in a lane. Whoever has one must wait for it and then leave it,
// so a turn is never over before those ahead of it. A nil turn waits for nothing.
type turn struct {
	lanes         *lanes
	lane, profile string
	before, over  chan struct{} // over is closed by leave
}

// join takes the next place in a lane; "" is no lane.
func (l *lanes) join(lane, profile string) *turn {
	if lane == "" {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.last = map[string]*turn{}
	}
	t := &turn{lanes: l, lane: lane, profile: profile, over: make(chan struct{})}
	if ahead := l.last[lane]; ahead != nil {
		t.before = ahead.over
	}
	l.last[lane] = t
	return t
}

// Last implements action.Lanes.
func (l *lanes) Last(lane string) (profile string, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.last[lane]; t != nil {
		return t.profile, true
	}
	return "", false
}

// Started implements action.Lanes.
func (l *lanes) Started(lane string) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.last[lane]; t != nil {
		return t.over
	}
	none := make(chan struct{})
	close(none)
	return none
}

func (t *turn) wait() {
	if t != nil && t.before != nil {
		<-t.before
	}
}

func (t *turn) leave() {
	if t == nil {
		return
	}
	t.lanes.mu.Lock()
	defer t.lanes.mu.Unlock()
	close(t.over)
	if t.lanes.last[t.lane] == t {
		delete(t.lanes.last, t.lane)
	}
}
