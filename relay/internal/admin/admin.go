// Package admin carries the relay's admin commands. They go to the running
// relay through a socket in its data folder, and open the database themselves
// only when nothing answers there.
package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/localrpc"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// startTimeout covers a relay's start, in which it reads its whole file and may
// wait 15 seconds for GitHub to name its owner.
const startTimeout = 30 * time.Second

// Verb names a request.
type Verb string

// The verbs.
const (
	AddDevice    Verb = "add-device"
	RemoveDevice Verb = "remove-device"
	ListDevices  Verb = "devices"
	RevokeAll    Verb = "revoke-all"
	describeUp   Verb = "describe-up"
)

// Request is one admin command.
type Request struct {
	Verb Verb   `json:"verb"`
	Name string `json:"name,omitempty"`
	// Settings are the command's own, and serve only while the relay is stopped.
	Settings oauth.Config `json:"-"`
}

// Response holds whatever its request's verb gives.
type Response struct {
	Error      string          `json:"error,omitempty"`
	Credential string          `json:"credential,omitempty"`
	Devices    []broker.Device `json:"devices,omitempty"`
	Link       string          `json:"link,omitempty"`
	Changed    bool            `json:"changed,omitempty"`
	Revoked    int             `json:"revoked,omitempty"`
	Up         *Up             `json:"up,omitempty"`
}

// Up is a relay that `holdfast up` runs. It has its addresses from flags, which
// another command cannot find in the environment.
type Up struct {
	Listen string `json:"listen"`
	// URL is empty if the relay takes the local token.
	URL string `json:"url,omitempty"`
}

// RunningUp returns nil unless the relay of a `holdfast up` answers in dir.
func RunningUp(dir string) *Up {
	client, err := connect(dir)
	if err != nil {
		return nil
	}
	response, _ := localrpc.Call[Response](context.Background(), client, string(describeUp), Request{Verb: describeUp})
	return response.Up
}

// Service is what requests act on.
type Service struct {
	Store  *store.Store
	Broker *broker.Broker
	// OAuth is nil unless an OAuth server is using the store.
	OAuth *oauth.Server
	// LocalToken is set if the relay admits whoever has that, and knows no grants.
	LocalToken bool
	// EndPush, on a running relay, stops notifications to every browser.
	EndPush func() error
	// Up is nil for a relay that runs by itself.
	Up *Up
}

// Do performs a request on the relay whose data is in dir, running or not.
func Do(dir string, request Request) (response Response, err error) {
	err = reach(dir, func(client *localrpc.Client) (err error) {
		response, err = localrpc.Call[Response](context.Background(), client, string(request.Verb), request)
		return unfinished(err)
	}, func(db *store.Store) error {
		devices, err := broker.New(broker.Config{Store: db, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		defer devices.Close()
		response = Service{Store: db, Broker: devices}.serve(request)
		return nil
	})
	if err == nil && response.Error != "" {
		err = errors.New(response.Error)
	}
	return response, err
}

// reach calls running if a relay answers in dir, and otherwise stopped. A relay
// holds the database for some time before it answers, so reach waits for either.
func reach(dir string, running func(*localrpc.Client) error, stopped func(*store.Store) error) error {
	for deadline := time.Now().Add(startTimeout); ; {
		client, silence := connect(dir)
		if silence == nil {
			return running(client)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("another process holds the database in %s, and no relay answers there (%w). "+
				"Run this again once that relay has started or that command has ended, or stop it", dir, silence)
		}
		db, err := store.Open(dir) // this waits a moment for the lock
		if err == nil {
			return errors.Join(stopped(db), db.Close())
		}
		if !errors.Is(err, store.ErrLocked) {
			return err
		}
	}
}

func unfinished(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the running relay did not finish answering (%w). Check its log, and whether the command took effect", err)
}

func (s Service) serve(request Request) Response {
	var response Response
	var err error
	switch request.Verb {
	case AddDevice:
		response.Credential, err = s.Broker.AddDevice(request.Name)
	case RemoveDevice:
		err = s.Broker.RemoveDevice(request.Name)
	case Claim:
		response.Link, err = s.claim(request)
	case UsePasskeys, UseGitHub:
		response.Changed, err = s.changeOwner(request)
	case describeUp:
		response.Up = s.Up
	case ListDevices:
		response.Devices = s.Broker.Devices()
	case RevokeAll:
		if response.Revoked, err = s.revokeAll(); err == nil && s.LocalToken {
			err = errors.New("this relay takes the local token, which still works, as do its dashboard's sign-ins. " +
				"To end them, stop `holdfast up`, delete local-token in its home, and start it again")
		}
	default:
		err = fmt.Errorf("the running relay has no command %q. Restart it with this release", request.Verb)
	}
	if err != nil {
		response.Error = protocol.AsError(err).Message
	}
	return response
}

func (s Service) revokeAll() (count int, err error) {
	if s.OAuth != nil {
		count, err = s.OAuth.RevokeAll()
		return count, errors.Join(err, s.endPush())
	}
	err = s.Store.Update(func(tx *bbolt.Tx) (err error) {
		count, err = oauth.RevokeAll(tx)
		return err
	})
	return count, errors.Join(err, s.endPush())
}

func (s Service) endPush() error {
	if s.EndPush == nil {
		return nil
	}
	return s.EndPush()
}
