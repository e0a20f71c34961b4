// Package relaytest gives the end-to-end tests and benchmarks in deploy the few
// internal parts of the relay that they run in their own process. It is not a
// stable API.
package relaytest

import (
	"github.com/holdfast/holdfast/relay/internal/admin"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/oauth"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// Store is [store.Store].
type Store = store.Store

// Device is [store.Device].
type Device = store.Device

// Broker is [broker.Broker].
type Broker = broker.Broker

// BrokerConfig is [broker.Config].
type BrokerConfig = broker.Config

// Address is [broker.Address].
type Address = broker.Address

// Submission is [broker.Submission].
type Submission = broker.Submission

// OAuthConfig configures the OAuth server.
type OAuthConfig = oauth.Config

// AdminRequest is one admin command.
type AdminRequest = admin.Request

// The database's file name, and two admin commands.
const (
	FileName    = store.FileName
	AddDevice   = admin.AddDevice
	ListDevices = admin.ListDevices
)

// Functions of the internal packages.
var (
	OpenStore = store.Open
	PutDevice = store.PutDevice
	NewBroker = broker.New
	NewOAuth  = oauth.New
	Admin     = admin.Do
	Restore   = admin.Restore
)
