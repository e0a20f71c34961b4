package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/link"
	"github.com/holdfast/holdfast/protocol/owner"
)

// Device is a paired machine, stored as JSON under its key.
type Device struct {
	// Key never changes. Name is what callers know as deviceId, and may.
	Key  string `json:"key"`
	Name string `json:"name"`
	// CredentialHash is the SHA-256 of its credential, in hex.
	CredentialHash string    `json:"credentialHash"`
	PairedAt       time.Time `json:"pairedAt"`
	LastSeen       time.Time `json:"lastSeen,omitzero"`
	// Epoch is its live epoch, if it has one.
	Epoch protocol.Epoch `json:"epoch,omitempty"`
	// UnheardStop is the epoch of a device process that was not told of a Stop and
	// must be told when it reconnects, if there is one.
	UnheardStop protocol.Epoch `json:"unheardStop,omitempty"`
	Gate        Gate           `json:"gate,omitzero"`
	link.Description
}

// Gate is what the relay remembers of a device's approval gate, in one epoch.
type Gate struct {
	Epoch   protocol.Epoch `json:"epoch,omitempty"`
	Periods []owner.Period `json:"periods,omitempty"`
	// What the device has not been told yet: the grants whose periods have ended,
	// and whether any grant has been revoked.
	EndPeriods        []string `json:"endPeriods,omitempty"`
	RevocationUnheard bool     `json:"revocationUnheard,omitempty"`
}

// Devices returns every paired device.
func Devices(tx *bbolt.Tx) ([]Device, error) {
	var devices []Device
	err := tx.Bucket(devicesBucket).ForEach(func(key, _ []byte) error {
		device, _, err := GetDevice(tx, string(key))
		devices = append(devices, device)
		return err
	})
	return devices, err
}

// GetDevice finds a device by key.
func GetDevice(tx *bbolt.Tx, key string) (Device, bool, error) {
	var device Device
	raw := tx.Bucket(devicesBucket).Get([]byte(key))
	if raw == nil {
		return device, false, nil
	}
	if json.Unmarshal(raw, &device) != nil || device.Key != key {
		return device, false, fmt.Errorf("the record of device %q is damaged", key)
	}
	return device, true, nil
}

// PutDevice adds or replaces a device.
func PutDevice(tx *bbolt.Tx, device Device) error {
	raw, err := json.Marshal(device)
	if err != nil {
		return err
	}
	return tx.Bucket(devicesBucket).Put([]byte(device.Key), raw)
}

// DeleteDevice removes a device, and notes that no restore may bring it back.
func DeleteDevice(tx *bbolt.Tx, key string) error {
	device, found, err := GetDevice(tx, key)
	if err != nil || !found {
		return err
	}
	return errors.Join(revoke(tx, device.CredentialHash), tx.Bucket(devicesBucket).Delete([]byte(key)))
}

// RevokedCredentials returns the hashes of removed devices' credentials.
func RevokedCredentials(tx *bbolt.Tx) map[string]bool {
	hashes := map[string]bool{}
	if revoked := tx.Bucket(revokedBucket); revoked != nil {
		cursor := revoked.Cursor()
		for hash, _ := cursor.First(); hash != nil; hash, _ = cursor.Next() {
			hashes[string(hash)] = true
		}
	}
	return hashes
}

func revoke(tx *bbolt.Tx, credentialHash string) error {
	revoked, err := tx.CreateBucketIfNotExists(revokedBucket)
	if err != nil {
		return err
	}
	return revoked.Put([]byte(credentialHash), []byte{})
}
