package relay

import (
	"context"
	"time"

	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/web/notify"
)

// openNotifier passes the devices' notices on to the owner.
func (r *Relay) openNotifier() (err error) {
	r.notifier, err = notify.New(notify.Config{DB: r.store, Log: r.config.Log, URL: r.URL(), Webhook: r.config.NotifyURL, Sent: r.confirmNotices})
	if err == nil {
		r.broker.OnNotices(r.notifier.FromDevice)
		r.owner.OnPasskeyRemoved = r.notifier.RemoveOfPasskey
	}
	return err
}

func (r *Relay) confirmNotices(ctx context.Context, deviceKey string, ids []string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if message, err := link.NewMessage(owner.ControlNoticesSent, ids); err == nil {
		_, _ = r.broker.Control(ctx, broker.KeyAddress(deviceKey), message) // a device that misses it repeats them
	}
}
