package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/page"
)

var errClientGone = errors.New("that client no longer has access")

// decide sends a control that must not take effect late. validity points into
// args. The page gave it by the relay's clock, and the device gets it by its own.
func decide[R, A any](ctx context.Context, b *broker.Broker, device, name string, args *A, validity *protocol.Validity) (result R, err error) {
	data, err := b.Decide(ctx, device, broker.Decision{Validity: *validity, Message: func(onDevice protocol.Validity) (link.Message, error) {
		*validity = onDevice
		return link.NewMessage(name, args)
	}})
	if err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &result)
	}
	return result, err
}

type stopRequest struct {
	Stopped *bool `json:"stopped"`
	// Validity is for resuming. A Stop takes effect however late it is.
	protocol.Validity
}

func (d *Dashboard) stop(_ context.Context, r stopRequest) (none, error) {
	switch {
	case r.Stopped == nil:
		return none{}, errors.New("the request says neither to stop nor to resume")
	case *r.Stopped:
		return none{}, d.config.Broker.SetStopped(true)
	}
	return none{}, d.config.Broker.Resume(r.Validity)
}

// stopByForm is the Stop button of the pages that have no script.
func (d *Dashboard) stopByForm(w http.ResponseWriter, r *http.Request) {
	if err := d.config.Broker.SetStopped(true); err != nil {
		page.Message{
			Site: d.config.Site, Status: http.StatusInternalServerError, Title: "Stopped, for now", Text: err.Error() + ".",
			Action: page.Anchor{Label: "Go to the dashboard", Href: "/"},
		}.Render(w)
		return
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (d *Dashboard) approve(ctx context.Context, r onDevice[owner.Approval]) (owner.Decided, error) {
	return decide[owner.Decided](ctx, d.config.Broker, r.Device, owner.ControlApprove, &r.Args, &r.Args.Validity)
}

func (d *Dashboard) deny(ctx context.Context, r onDevice[owner.Target]) (owner.Decided, error) {
	decided, err := control[owner.Decided](ctx, d.config.Broker, r.Device, owner.ControlDeny, r.Args)
	if offline(err) {
		err = errors.New("not yet delivered: the machine is not answering. The request does not run unless it is approved")
	}
	return decided, err
}

func (d *Dashboard) unlock(ctx context.Context, r onDevice[owner.NewPeriod]) (owner.Period, error) {
	grants := d.config.Clients.Grants()
	at := slices.IndexFunc(grants, func(grant oauth.Grant) bool { return grant.ID == r.Args.Grant })
	if at < 0 {
		return owner.Period{}, errClientGone
	}
	r.Args.Client = grants[at].ClientName
	return decide[owner.Period](ctx, d.config.Broker, r.Device, owner.ControlStartPeriod, &r.Args, &r.Args.Validity)
}

func (d *Dashboard) lock(_ context.Context, r onDevice[owner.Revocation]) (none, error) {
	return none{}, d.config.Broker.EndPeriod(r.Device, r.Args.Grant)
}
