// Package pairing lets the owner pair a machine by typing the code that it
// shows. Package protocol/pairapi has the flow.
//
// Anyone can start a pairing, so nothing is stored until the owner confirms
// one, and only a bounded number wait in memory.
package pairing

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/time/rate"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/pairapi"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/signin"
)

const (
	// lifetime is how long a code lasts.
	lifetime = 10 * time.Minute
	// answerTimeout is how long a machine has to send its request, or to store
	// its credential.
	answerTimeout = 15 * time.Second
	// Only the owner's browser can try a code, so strangers cannot use these up.
	missEvery, missBurst = 10 * time.Second, 10
	maxClaim             = 80
)

// Config is what a Server needs.
type Config struct {
	Broker *broker.Broker
	Owner  *signin.Sessions
	// URL is the relay's origin, and Site the name at the top of the pages.
	URL, Site string
	// Local says that the owner signs in by a link from the console.
	Local bool
	Log   *slog.Logger
}

// A Server answers machines that ask to be paired, and the owner's page.
type Server struct {
	config      Config
	lifetime    time.Duration
	signer      signer
	waitList    *waitList
	misses      *rate.Limiter
	invitations invitations
	deciding    sync.Mutex // held while one of the owner's answers is carried out
	concluded   conclusion // under deciding: the latest that took effect
}

// New returns a Server. It needs no closing.
func New(config Config) *Server {
	return &Server{
		config: config, lifetime: lifetime, signer: newSigner(), waitList: newWaitList(),
		misses: rate.NewLimiter(rate.Every(missEvery), missBurst),
	}
}

// Register adds the Server's routes to mux.
func (s *Server) Register(mux *http.ServeMux) {
	mux.HandleFunc("POST "+pairapi.StartPath, s.start)
	mux.HandleFunc("GET "+pairapi.WaitPath, s.wait)
	mux.Handle("POST /api/invitation", s.config.Owner.Require(http.HandlerFunc(s.invite)))
	mux.Handle("GET "+pairapi.PagePath, s.config.Owner.Require(http.HandlerFunc(s.showForm)))
	mux.Handle("POST "+pairapi.PagePath, s.config.Owner.Require(http.HandlerFunc(s.takeForm)))
}

func (s *Server) start(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(answerTimeout))
	var machine pairapi.Request
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, pairapi.MaxBytes)).Decode(&machine)
	if err != nil || !plain(machine.OS) || !plain(machine.Build) {
		reply(w, http.StatusBadRequest, ended("the request did not describe a machine"))
		return
	}
	if err := protocol.CheckDeviceName(machine.Name); err != nil {
		reply(w, http.StatusBadRequest, ended(err.Error()))
		return
	}
	claim := s.invitations.redeem(machine.Invitation)
	ticket, code, err := s.signer.issue(machine.Machine, claim, time.Now().Add(s.lifetime))
	if err != nil {
		reply(w, http.StatusInternalServerError, ended(err.Error()))
		return
	}
	reply(w, http.StatusOK, pairapi.Offer{
		Version: link.Version, Code: code.String(), Ticket: ticket, Seconds: int(s.lifetime.Seconds()), Local: s.config.Local, Invited: claim != "",
	})
}

// plain reports whether a stranger's text is one short word, which cannot pass
// for the page's own sentences.
func plain(claim string) bool {
	return len(claim) <= maxClaim && !strings.ContainsFunc(claim, func(r rune) bool { return r <= ' ' || r > '~' })
}

const expired = "the code has expired"

// wait holds a machine's request until the owner has answered it.
func (s *Server) wait(w http.ResponseWriter, r *http.Request) {
	ticket, valid := s.signer.open(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if !valid {
		reply(w, http.StatusUnauthorized, ended("the relay does not know this pairing, as happens when it restarts"))
		return
	}
	if !time.Now().Before(ticket.Expires) {
		reply(w, http.StatusGone, ended(expired))
		return
	}
	m := &waitingMachine{ticket: ticket, ready: make(chan struct{}), stored: make(chan struct{})}
	m.life, m.leave = context.WithDeadline(context.Background(), ticket.Expires)
	defer m.leave()
	switch err := s.waitList.enter(m); {
	case errors.Is(err, errListFull):
		w.Header().Set("Connection", "close")
		reply(w, http.StatusServiceUnavailable, pairapi.Message{Step: pairapi.Busy})
		return
	case err != nil:
		reply(w, http.StatusGone, ended(err.Error()))
		return
	}
	defer s.waitList.exit(m)

	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	defer socket.CloseNow()
	socket.SetReadLimit(pairapi.MaxBytes)
	m.socket = socket
	close(m.ready)
	if ticket.Claim != "" {
		go s.approveInvited(m)
	}

	// A read ends, and closes the socket, when m.life does.
	var message pairapi.Message
	if wsjson.Read(m.life, socket, &message) == nil && message.Step == pairapi.Stored {
		close(m.stored)
		_, _, _ = socket.Read(m.life) // until it has received Done and closed the socket
	}
}

var errLeft = errors.New("the machine stopped waiting")

// approve pairs a machine under a name. If the machine does not confirm that it
// has stored the credential, the device is removed again.
func (s *Server) approve(m *waitingMachine, name string) error {
	credential, err := s.config.Broker.AddDevice(name)
	if err != nil {
		return err
	}
	s.waitList.spend(m)
	// Not the owner's request: closing the page must not leave this half done.
	ctx, cancel := context.WithTimeout(m.life, answerTimeout)
	defer cancel()
	if m.send(ctx, pairapi.Message{Step: pairapi.Approved, DeviceID: name, Credential: credential}) == nil {
		select {
		case <-m.stored:
			_ = m.send(ctx, pairapi.Message{Step: pairapi.Done}) // it is paired, whether or not it hears so
			return nil
		case <-ctx.Done():
		}
	}
	m.leave()
	s.config.Log.Info("pairing abandoned", "device", name)
	if err := s.config.Broker.RemoveDevice(name); err != nil {
		return err
	}
	return errLeft
}

func (s *Server) decline(m *waitingMachine) {
	s.waitList.spend(m)
	ctx, cancel := context.WithTimeout(m.life, answerTimeout)
	defer cancel()
	_ = m.send(ctx, ended("the relay's owner declined")) // its code is spent either way
	m.leave()
}

func (m *waitingMachine) send(ctx context.Context, message pairapi.Message) error {
	select {
	case <-m.ready:
		return wsjson.Write(ctx, m.socket, message)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func ended(reason string) pairapi.Message {
	return pairapi.Message{Step: pairapi.Ended, Reason: reason}
}

func reply[T pairapi.Offer | pairapi.Message](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
