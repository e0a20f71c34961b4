package broker

import (
	"slices"
	"strings"

	"github.com/holdfast/holdfast/protocol"
)

// Address is everything in a call that can say which device it is for. Any of
// it may be empty.
type Address struct {
	DeviceID   string
	Epoch      protocol.Epoch
	Session    string
	Capability protocol.Capability

	// Trace, if not nil, is told the device's name before the call that has
	// this address returns. It may be told twice, and must not block or use the broker.
	Trace interface{ Routed(name string) }
}

// routeLocked picks the device. epochOwner is the key of the device to which
// the call's epoch belongs or belonged, if that is known.
func (b *Broker) routeLocked(to Address, epochOwner string) (*device, error) {
	d, err := b.pickLocked(to, epochOwner)
	if err == nil && to.Trace != nil {
		to.Trace.Routed(d.record.Name)
	}
	return d, err
}

func (b *Broker) pickLocked(to Address, epochOwner string) (*device, error) {
	if to.DeviceID != "" {
		return b.namedLocked(to.DeviceID)
	}
	if d := b.byKey[epochOwner]; d != nil {
		return d, nil
	}
	if len(b.byKey) == 0 {
		return nil, protocol.Errorf(protocol.UnknownDevice, "no device is paired with this relay. The user pairs one by running `holdfast pair` on it.")
	}
	for _, fits := range []func(*device) bool{
		func(*device) bool { return true },
		func(d *device) bool { return slices.Contains(d.sessions, to.Session) },
		func(d *device) bool { return slices.Contains(d.record.Capabilities, to.Capability) },
	} {
		if d := b.onlyLocked(fits); d != nil {
			return d, nil
		}
	}
	return nil, protocol.Errorf(protocol.UnknownDevice, "this call does not single out a device. Give deviceId: %s.", b.namesLocked())
}

// onlyLocked returns the device that fits, if exactly one does.
func (b *Broker) onlyLocked(fits func(*device) bool) *device {
	var only *device
	for _, d := range b.byKey {
		if !fits(d) {
			continue
		}
		if only != nil {
			return nil
		}
		only = d
	}
	return only
}

func (b *Broker) named(name string) (*device, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.namedLocked(name)
}

func (b *Broker) namedLocked(name string) (*device, error) {
	if key, isKey := strings.CutPrefix(name, keyPrefix); isKey && b.byKey[key] != nil {
		return b.byKey[key], nil
	}
	if d := b.byName[strings.ToLower(name)]; d != nil {
		return d, nil
	}
	return nil, protocol.Errorf(protocol.UnknownDevice, "no device is called %.80q. Paired: %s.", name, b.namesLocked())
}

func (b *Broker) namesLocked() string {
	const shown = 20
	names := make([]string, 0, len(b.byKey))
	for _, d := range b.byKey {
		names = append(names, d.record.Name)
	}
	slices.Sort(names)
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > shown:
		names = append(names[:shown], "and more")
	}
	return strings.Join(names, ", ")
}

// onlineLocked returns a device's link, or the error for having none.
func (d *device) onlineLocked() (*deviceConn, error) {
	if d.conn == nil {
		return nil, offline(d.record.Name)
	}
	return d.conn, nil
}

func offline(name string) error {
	return protocol.Errorf(protocol.DeviceOffline, "%s is not connected, so this call did nothing and nothing is queued. "+
		"Repeat it unchanged once device_status shows the device online; the user may have to start `holdfast device` there.", name)
}
