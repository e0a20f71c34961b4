package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/oauth"
)

const (
	maxRequestBytes = 4 << 10
	// controlTimeout is how long a device has to answer the owner.
	controlTimeout = 10 * time.Second
)

type none struct{}

// onDevice is a request about one device. Pages give its broker.KeyAddress, since
// a name can pass to another machine.
type onDevice[A any] struct {
	Device string `json:"device"`
	Args   A      `json:"args"`
}

type problem struct {
	Problem string `json:"problem"`
	// Now corrects a page whose idea of the time made its decision late.
	Now time.Time `json:"now"`
}

// command serves a function as JSON. Its error becomes a sentence for the owner.
func command[A, R any](do func(context.Context, A) (R, error)) http.HandlerFunc {
	return commandUpTo(maxRequestBytes, do)
}

func commandUpTo[A, R any](limit int64, do func(context.Context, A) (R, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, ok := decode[A](w, r, limit)
		if !ok {
			return
		}
		if result, err := do(r.Context(), request); err != nil {
			reply(w, http.StatusConflict, problem{explain(err), time.Now()})
		} else {
			reply(w, http.StatusOK, result)
		}
	}
}

// decode reads a request's whole body, or refuses it.
func decode[A any](w http.ResponseWriter, r *http.Request, limit int64) (request A, ok bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err != nil {
		reply(w, http.StatusBadRequest, problem{"the request is malformed or too large, so nothing was changed", time.Now()})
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
		return "the machine is offline, or did not answer in time"
	case protocol.AsError(err).Code == protocol.UnknownDevice:
		return "that machine is no longer paired with this relay"
	}
	return visible.Line(protocol.AsError(err).Message)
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

// forward passes a control on to a device, and its answer back.
func forward[A any](d *Dashboard, name string) func(context.Context, onDevice[A]) (json.RawMessage, error) {
	return func(ctx context.Context, r onDevice[A]) (json.RawMessage, error) {
		return control[json.RawMessage](ctx, d.config.Broker, r.Device, name, r.Args)
	}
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

func (d *Dashboard) renameClient(_ context.Context, r struct{ Grant, Name string }) (none, error) {
	defer d.config.Broker.ClientsChanged()
	if err := d.config.Clients.RenameGrant(r.Grant, r.Name); !errors.Is(err, oauth.ErrUnknownGrant) {
		return none{}, err
	}
	return none{}, errClientGone
}

func (d *Dashboard) history(ctx context.Context, r onDevice[owner.HistoryQuery]) (owner.HistoryPage, error) {
	page, err := control[owner.HistoryPage](ctx, d.config.Broker, r.Device, owner.ControlHistory, r.Args)
	revealEach(page.Rows, revealRow)
	return page, err
}
