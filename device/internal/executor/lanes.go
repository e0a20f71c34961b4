package executor

import "sync"

// lanes are queues by name. The zero value is ready to use.
type lanes struct {
	mu   sync.Mutex
	last map[string]chan struct{} // closed when the lane's latest turn is over
}

// turn is a place in a lane. The zero value waits for nothing.
type turn struct {
	lanes        *lanes
	lane         string
	before, over chan struct{}
}

// join takes the next place in a lane; "" is no lane.
func (l *lanes) join(lane string) turn {
	if lane == "" {
		return turn{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.last = map[string]chan struct{}{}
	}
	t := turn{lanes: l, lane: lane, before: l.last[lane], over: make(chan struct{})}
	l.last[lane] = t.over
	return t
}

func (t turn) wait() {
	if t.before != nil {
		<-t.before
	}
}

func (t turn) leave() {
	if t.lanes == nil {
		return
	}
	close(t.over)
	t.lanes.mu.Lock()
	defer t.lanes.mu.Unlock()
	if t.lanes.last[t.lane] == t.over {
		delete(t.lanes.last, t.lane)
	}
}
