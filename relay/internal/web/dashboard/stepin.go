package dashboard

import (
	"context"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/broker"
)

// maxSecretRequestBytes holds the longest password, encrypted and in base64.
const maxSecretRequestBytes = 8 << 10

func (d *Dashboard) interrupt(ctx context.Context, r onDevice[owner.Interrupt]) (none, error) {
	return decide[none](ctx, d.config.Broker, r.Device, owner.ControlInterrupt, &r.Args, &r.Args.Validity)
}

func (d *Dashboard) typeKeys(ctx context.Context, r onDevice[owner.Keystrokes]) (none, error) {
	_, err := d.config.Broker.Decide(ctx, r.Device, broker.Decision{
		Validity: r.Args.Validity, Keystrokes: true,
		Message: func(onDevice protocol.Validity) (link.Message, error) {
			r.Args.Validity = onDevice
			return link.NewMessage(owner.ControlType, r.Args)
		},
	})
	return none{}, err
}

func (d *Dashboard) sendSecret(ctx context.Context, r onDevice[owner.SealedSecret]) (none, error) {
	return decide[none](ctx, d.config.Broker, r.Device, owner.ControlSealedSecret, &r.Args, &r.Args.Validity)
}
