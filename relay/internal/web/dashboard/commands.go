package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/oauth"
)

const (
	maxRequestBytes = 4 << 10
	// controlTimeout is how long a device has to answer the owner.
	controlTimeout = 10 * time.Second
)

var errClientGone = errors.New("that client no longer has access")

type none struct{}

// onDevice is a request about one device.
type onDevice[A any] struct {
	Device string `json:"device"`
	Args   A      `json:"args"`
}

type problem struct {
	Problem string `json:"problem"`
}

// command serves a function as JSON. Its error becomes a sentence for the owner.
func command[A, R any](do func(context.Context, A) (R, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, ok := decode[A](w, r)
		if !ok {
			return
		}
		if result, err := do(r.Context(), request); err != nil {
			reply(w, http.StatusConflict, problem{explain(err)})
		} else {
			reply(w, http.StatusOK, result)
		}
	}
}

// decode reads a request's whole body, or refuses it.
func decode[A any](w http.ResponseWriter, r *http.Request) (request A, ok bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err != nil {
		reply(w, http.StatusBadRequest, problem{"the request is malformed or too large, so nothing was changed"})
	}
	return request, err == nil
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the browser has gone
}

func offline(err error) bool {
	return err != nil && protocol.AsError(err).Code == protocol.DeviceOffline
}

// explain words an error for the owner, where the broker words it for a model.
func explain(err error) string {
	switch {
	case err == nil:
		return ""
	case offline(err):
		return "the device is offline, or did not answer in time"
	}
	return protocol.AsError(err).Message
}

func control[R, A any](ctx context.Context, b *broker.Broker, device, name string, args A) (result R, err error) {
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	message, err := link.NewMessage(name, args)
	if err != nil {
		return result, err
	}
	data, err := b.Control(ctx, device, message)
	if err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &result)
	}
	return result, err
}

func (d *Dashboard) stop(_ context.Context, request struct{ Stopped *bool }) (none, error) {
	if request.Stopped == nil {
		return none{}, errors.New("the request says neither to stop nor to resume")
	}
	return none{}, d.config.Broker.SetStopped(*request.Stopped)
}

func (d *Dashboard) show(ctx context.Context, r onDevice[owner.Target]) (owner.Request, error) {
	return control[owner.Request](ctx, d.config.Broker, r.Device, owner.ControlShow, r.Args)
}

func (d *Dashboard) approve(ctx context.Context, r onDevice[owner.Approval]) (owner.Decided, error) {
	return control[owner.Decided](ctx, d.config.Broker, r.Device, owner.ControlApprove, r.Args)
}

func (d *Dashboard) deny(ctx context.Context, r onDevice[owner.Target]) (owner.Decided, error) {
	return control[owner.Decided](ctx, d.config.Broker, r.Device, owner.ControlDeny, r.Args)
}

func (d *Dashboard) unlock(ctx context.Context, r onDevice[owner.NewPeriod]) (owner.Period, error) {
	grants := d.config.Clients.Grants()
	at := slices.IndexFunc(grants, func(grant oauth.Grant) bool { return grant.ID == r.Args.Grant })
	if at < 0 {
		return owner.Period{}, errClientGone
	}
	r.Args.Client = grants[at].ClientName
	return control[owner.Period](ctx, d.config.Broker, r.Device, owner.ControlStartPeriod, r.Args)
}

func (d *Dashboard) lock(ctx context.Context, r onDevice[owner.Revocation]) (none, error) {
	return control[none](ctx, d.config.Broker, r.Device, owner.ControlEndPeriod, r.Args)
}

func (d *Dashboard) closeSession(ctx context.Context, r onDevice[owner.SessionTarget]) (none, error) {
	return control[none](ctx, d.config.Broker, r.Device, owner.ControlClose, r.Args)
}

func (d *Dashboard) renameDevice(_ context.Context, r onDevice[struct{ Name string }]) (none, error) {
	return none{}, d.config.Broker.RenameDevice(r.Device, r.Args.Name)
}

func (d *Dashboard) revokeDevice(_ context.Context, r onDevice[none]) (none, error) {
	return none{}, d.config.Broker.RemoveDevice(r.Device)
}

func (d *Dashboard) revokeClient(_ context.Context, r owner.Revocation) (none, error) {
	if err := d.config.Clients.RevokeGrant(r.Grant); !errors.Is(err, oauth.ErrUnknownGrant) {
		return none{}, err
	}
	return none{}, nil
}
