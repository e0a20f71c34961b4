package broker

import (
	"encoding/json"

	"github.com/holdfast/holdfast/protocol/owner"
)

// OnNotices sets the function that is given each device's latest list of
// notices. It must not block.
func (b *Broker) OnNotices(take func(key, name string, notices []owner.Notice)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.oversight.takeNotices = take
}

func (b *Broker) heardNotices(l *deviceConn, data json.RawMessage) {
	b.mu.Lock()
	take, key, name := b.oversight.takeNotices, l.device.key, l.device.viewLocked().ID
	b.mu.Unlock()
	var notices []owner.Notice
	if take != nil && json.Unmarshal(data, &notices) == nil && len(notices) <= owner.MaxNotices {
		take(key, name, notices)
	}
}
