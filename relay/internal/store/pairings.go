package store

import (
	"maps"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/journal"
	"github.com/holdfast/holdfast/protocol"
)

// mergePairings copies pairings and removals from the database that is being
// replaced into the backup. Either file may be the newer, so a device that was
// removed in either stays removed. If the database is another relay's, only its
// removals are copied.
func mergePairings(tx, previous *bbolt.Tx) error {
	if revoked := previous.Bucket(revokedBucket); revoked != nil {
		if err := revoked.ForEach(func(hash, _ []byte) error { return revoke(tx, string(hash)) }); err != nil {
			return err
		}
	}
	saved, err := Devices(tx)
	if err != nil {
		return err
	}
	var present []Device
	if sameRelay(tx, previous) {
		if present, err = Devices(previous); err != nil {
			return err
		}
	}
	merged := mergeDevices(unrevoked(tx, saved), unrevoked(tx, present))
	for _, device := range saved {
		if merged[device.Key].CredentialHash != device.CredentialHash {
			if err := DeleteDevice(tx, device.Key); err != nil {
				return err
			}
		}
	}
	return putWithOneEpoch(tx, merged, slices.Concat(saved, present))
}

func unrevoked(tx *bbolt.Tx, devices []Device) []Device {
	revoked := tx.Bucket(revokedBucket)
	return slices.DeleteFunc(slices.Clone(devices), func(device Device) bool {
		return revoked != nil && revoked.Get([]byte(device.CredentialHash)) != nil
	})
}

// mergeDevices returns both lists' devices by key. Of two that were paired under
// one name, the present one stays.
func mergeDevices(saved, present []Device) map[string]Device {
	// If the backup has a device that the present list lacks and never removed, the
	// present database is probably the older one, so the backup's names are kept.
	behind := slices.ContainsFunc(saved, func(old Device) bool {
		return !slices.ContainsFunc(present, func(device Device) bool { return device.Key == old.Key })
	})
	merged := map[string]Device{}
	for _, device := range saved {
		merged[device.Key] = device
	}
	var added []Device
	for _, device := range present {
		if _, both := merged[device.Key]; !both {
			added = append(added, device)
		} else if !behind {
			merged[device.Key] = device
		}
	}
	for _, device := range added {
		maps.DeleteFunc(merged, func(_ string, holder Device) bool { return strings.EqualFold(holder.Name, device.Name) })
		merged[device.Key] = device
	}
	return merged
}

// putWithOneEpoch stores the devices. Each gets the last live epoch that records
// has for it, and every other epoch is retired.
func putWithOneEpoch(tx *bbolt.Tx, devices map[string]Device, records []Device) error {
	epochs := map[string]protocol.Epoch{}
	for _, record := range records {
		epoch, found, err := journal.In(tx).Epoch(record.Epoch)
		if err != nil {
			return err
		}
		if found && epoch.RetiredAt.IsZero() {
			epochs[record.Key] = record.Epoch
		}
	}
	live := map[protocol.Epoch]bool{}
	for key, device := range devices {
		device.Epoch = epochs[key]
		live[device.Epoch] = true
		if err := PutDevice(tx, device); err != nil {
			return err
		}
	}
	return journal.In(tx).RetireOthers(live, time.Now())
}
