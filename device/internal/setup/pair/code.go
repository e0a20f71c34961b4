package pair

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/holdfast/holdfast/device/internal/home/proxy"
	"github.com/holdfast/holdfast/device/internal/home/vault"
	"github.com/holdfast/holdfast/device/internal/qrcode"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/pairapi"
	"github.com/holdfast/holdfast/protocol/visible"
)

// redialDelay follows a wait that was cut or turned away. It is well inside
// the time for which the owner's page holds on for such a machine.
const redialDelay = 2 * time.Second

var client = proxy.Client("", nil)

// errAgain ends one wait, while the code still holds.
var errAgain = errors.New("the wait was cut")

// byCode shows a code, and waits for the owner to confirm it.
func byCode(ctx context.Context, url, name string, save func(vault.Pairing) error) (vault.Pairing, error) {
	// Only a relay refuses an empty credential in a relay's words.
	if _, err := Verify(ctx, url, ""); err != nil && !errors.Is(err, ErrUnknownCredential) {
		return vault.Pairing{}, err
	}
	invitation := os.Getenv("HOLDFAST_INVITATION")
	offer, err := requestOffer(ctx, url, pairapi.Request{Machine: pairapi.Machine{Name: name, OS: runtime.GOOS, Build: build.Version()}, Invitation: invitation})
	if err != nil {
		return vault.Pairing{}, err
	}
	if invitation != "" && !offer.Invited {
		fmt.Fprintln(os.Stderr, "The invitation in HOLDFAST_INVITATION has been used or has expired, so this machine needs a code.")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(offer.Seconds)*time.Second)
	defer cancel()
	// The code is shown once the relay would recognise it.
	a := attempt{url: url, ticket: offer.Ticket, save: save, waiting: sync.OnceFunc(func() { show(url, name, offer) })}
	for {
		paired, err := a.wait(ctx)
		if !errors.Is(err, errAgain) {
			return paired, err
		}
		select {
		case <-time.After(redialDelay):
		case <-ctx.Done():
			return vault.Pairing{}, refused("the code has expired")
		}
	}
}

func requestOffer(ctx context.Context, url string, machine pairapi.Request) (offer pairapi.Offer, err error) {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	body, err := json.Marshal(machine)
	if err != nil {
		return offer, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+pairapi.StartPath, bytes.NewReader(body))
	if err != nil {
		return offer, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return offer, explain(url, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		if message := decode[pairapi.Message](response.Body); message.Step == pairapi.Ended {
			return offer, refused(message.Reason)
		}
	} else if offer = decode[pairapi.Offer](response.Body); offer.Version != 0 {
		return offer, checkVersion(url, offer.Version)
	}
	return offer, explain(url, fmt.Errorf("%s answers %s, with no code", pairapi.StartPath, response.Status))
}

// decode gives the zero value for a body that is not the relay's.
func decode[T pairapi.Offer | pairapi.Message](body io.Reader) (value T) {
	if json.NewDecoder(io.LimitReader(body, pairapi.MaxBytes)).Decode(&value) != nil {
		return *new(T)
	}
	return value
}

func refused(reason string) error {
	return fmt.Errorf("%s. Nothing was paired; run the command again for a new code", visible.Line(reason))
}

func show(url, name string, offer pairapi.Offer) {
	if offer.Invited {
		return
	}
	where := url + pairapi.PagePath + " and sign in"
	fmt.Println()
	if offer.Local {
		where = "the link that `holdfast dashboard` prints beside `holdfast up`, and go to " + pairapi.PagePath + " there"
	} else {
		_ = qrcode.Print(os.Stdout, url+pairapi.PagePath) // the link follows as text
	}
	// The code comes last, so that it is in view in a short window.
	fmt.Printf("To pair %s:\n\n  1. Open %s\n  2. Type the code  %s\n\nWaiting for up to %d minutes. Ctrl-C cancels.\n",
		name, where, visible.Line(offer.Code), offer.Seconds/60)
}

// An attempt is a pairing that has its code.
type attempt struct {
	url, ticket string
	save        func(vault.Pairing) error
	waiting     func()
	reached     bool // the relay has answered a wait
}

func (a *attempt) wait(ctx context.Context) (vault.Pairing, error) {
	socket, err := a.dial(ctx)
	if err != nil {
		return vault.Pairing{}, err
	}
	defer socket.CloseNow()
	socket.SetReadLimit(pairapi.MaxBytes)
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	go link.KeepAlive(ctx, socket.Ping, cut)

	var message pairapi.Message
	if wsjson.Read(ctx, socket, &message) != nil {
		return vault.Pairing{}, errAgain
	}
	if message.Step != pairapi.Approved {
		return vault.Pairing{}, refused(message.Reason)
	}
	paired := vault.Pairing{URL: a.url, DeviceID: message.DeviceID, Token: message.Credential}
	if err := a.save(paired); err != nil {
		return vault.Pairing{}, err
	}
	return paired, acknowledge(ctx, socket)
}

func (a *attempt) dial(ctx context.Context) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	options := &websocket.DialOptions{HTTPClient: client, HTTPHeader: http.Header{"Authorization": {"Bearer " + a.ticket}}}
	socket, response, err := websocket.Dial(ctx, a.url+pairapi.WaitPath, options) //nolint:bodyclose // the library owns the body
	var refusal pairapi.Message
	if err != nil && response != nil && response.Body != nil {
		refusal = decode[pairapi.Message](response.Body)
	}
	switch {
	case refusal.Step == pairapi.Ended:
		return nil, refused(refusal.Reason)
	case err != nil && refusal.Step != pairapi.Busy && !a.reached:
		return nil, &Problem{
			fmt.Sprintf("%s answers, but takes no WebSocket (%s)", a.url, visible.Line(err.Error())),
			"Let WebSockets through every proxy between this machine and the relay",
		}
	}
	a.reached = true
	a.waiting()
	if err != nil {
		return nil, errAgain
	}
	return socket, nil
}

// acknowledge tells the relay to keep the device. Once the credential is
// stored, neither Ctrl-C nor the code's expiry should stop that.
func acknowledge(ctx context.Context, socket *websocket.Conn) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), link.HandshakeTimeout)
	defer cancel()
	var answer pairapi.Message
	if wsjson.Write(ctx, socket, pairapi.Message{Step: pairapi.Stored}) != nil || wsjson.Read(ctx, socket, &answer) != nil || answer.Step != pairapi.Done {
		return errors.New("the connection was lost at the last step. Run the command again: it finds out whether this machine was paired")
	}
	return nil
}
