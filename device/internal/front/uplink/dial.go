package uplink

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/coder/websocket"

	"github.com/holdfast/holdfast/device/internal/home/proxy"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
)

// Relay says where a device's relay is, and how to be let in.
type Relay struct {
	// URL is the relay's origin.
	URL        string
	Credential string
	// Address, if set, is the loopback host and port of a relay in this process.
	// It is dialled directly, not through the tunnel at URL.
	Address string
	// Proxy is the proxy that was kept with the pairing, or "".
	Proxy string
	// OnRoute, if not nil, is told which way each answered request went.
	OnRoute func(proxy.Route)
	// Client, if not nil, makes the requests. Tests use it for a network in memory.
	Client *http.Client
}

func (r Relay) client() *http.Client { return cmp.Or(r.Client, proxy.Client(r.Proxy, r.OnRoute)) }

// Check asks the relay whose credential this is, without connecting the device.
// An unknown or revoked credential gives a *link.Refusal.
func (r Relay) Check(ctx context.Context) (link.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	var welcome link.Welcome
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL+link.Path, http.NoBody)
	if err != nil {
		return welcome, err
	}
	request.Header = r.header()
	response, err := r.client().Do(request)
	if err != nil {
		return welcome, cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return welcome, r.refusalIn(response)
	}
	if decode(response.Body, &welcome) != nil || welcome.DeviceID == "" {
		return welcome, errors.New("what answers there is not a Holdfast relay")
	}
	return welcome, nil
}

func (r Relay) header() http.Header { return http.Header{"Authorization": {"Bearer " + r.Credential}} }

func (r Relay) dial(ctx context.Context, query string) (*websocket.Conn, error) {
	target, err := url.Parse(r.URL + link.Path + query)
	if err != nil {
		return nil, err
	}
	options := &websocket.DialOptions{HTTPClient: r.client(), HTTPHeader: r.header(), Host: target.Host}
	if r.Address != "" {
		target.Scheme, target.Host = "http", r.Address
	}
	socket, response, err := websocket.Dial(ctx, target.String(), options) //nolint:bodyclose // the library owns the body
	if err != nil && response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		return nil, r.refusalIn(response)
	}
	return socket, cause(err)
}

// greet dials the relay, sends a hello and returns the link once it is welcomed.
func (r Relay) greet(ctx context.Context, hello link.Frame) (*link.Conn, link.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	socket, err := r.dial(ctx, "")
	if err != nil {
		return nil, link.Welcome{}, err
	}
	conn := link.NewConn(socket)
	hello.Type, hello.Version = link.TypeHello, link.Version
	conn.Send(hello)
	answer, err := conn.Receive(ctx)
	switch {
	case err != nil:
		err = cause(err)
	case answer.Type == link.TypeRefusal:
		err = &answer.Refusal
	case answer.Type != link.TypeWelcome || answer.Epoch != hello.Epoch:
		err = errors.New("the relay did not answer the hello")
	default:
		return conn, answer.Welcome, nil
	}
	conn.Close()
	return nil, link.Welcome{}, err
}

// Try reports whether the relay would give this build a link. It goes as far as
// the answer to a hello, and does not disturb a process that has the link.
func (r Relay) Try(ctx context.Context) error {
	conn, _, err := r.greet(ctx, link.Frame{Epoch: protocol.NewEpoch(), Announcement: &link.Announcement{}, Trial: true})
	if err == nil {
		conn.Close()
	}
	return err
}

// refusalIn reads an answer that is not a link. Any proxy can give one, so it
// counts as a revocation only with the relay's proof. Without that, as from a
// relay of the first release, the credential may merely have been forgotten.
func (r Relay) refusalIn(response *http.Response) error {
	var refusal link.Refusal
	if response.Body != nil && decode(response.Body, &refusal) == nil {
		switch unauthorized := response.StatusCode == http.StatusUnauthorized; {
		case unauthorized && refusal.Reason == link.ReasonRevoked && refusal.Proof == link.RevocationProof(r.Credential):
			return &refusal
		case unauthorized && (refusal.Reason == link.ReasonRevoked || refusal.Reason == link.ReasonUnknown):
			return &link.Refusal{Reason: link.ReasonUnknown, Message: "the relay does not know this device. If it lost its data, restore a backup there, " +
				"or run `holdfast pair " + r.URL + "` and `holdfast restart` here"}
		case refusal.Reason == link.ReasonUnavailable:
			return &refusal
		}
	}
	if response.StatusCode == http.StatusForbidden {
		return errors.New("it answers 403 Forbidden; check that the address is exactly the relay's HOLDFAST_URL")
	}
	return fmt.Errorf("it answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

func decode[T any](body io.Reader, into *T) error {
	return json.NewDecoder(io.LimitReader(body, 64<<10)).Decode(into)
}

// cause strips the layers that say nothing to the operator, and the port
// numbers that would make each retry's error a new one.
func cause(err error) error {
	if op, isNet := errors.AsType[*net.OpError](err); isNet {
		return op.Err
	}
	if wrapped, isURL := errors.AsType[*url.Error](err); isURL {
		return wrapped.Err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection was closed")
	}
	return err
}
