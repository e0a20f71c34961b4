package device

import (
	"maps"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/executor/approval"
	"github.com/holdfast/holdfast/device/internal/tools/sysinfo"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

// handlers has one for every action, whether or not it is on offer.
func (d *Device) handlers() map[string]action.Handler {
	handlers := map[string]action.Handler{}
	maps.Copy(handlers, d.terminals.Handlers())
	maps.Copy(handlers, d.integrations.Handlers())
	maps.Copy(handlers, d.workspace.Handlers())
	maps.Copy(handlers, sysinfo.Handlers(func() bool { return d.config.Load().SystemStatus }))
	maps.Copy(handlers, d.gate.Handlers())
	return handlers
}

// capabilities is what the present configuration offers.
func (d *Device) capabilities() []protocol.Capability {
	settings := d.config.Load()
	var offered []protocol.Capability
	if settings.Terminals {
		offered = append(offered, protocol.Terminals)
	}
	if len(settings.Integrations) > 0 {
		offered = append(offered, protocol.Integrations)
	}
	offered = append(offered, d.workspace.Capabilities()...)
	if settings.SystemStatus {
		offered = append(offered, protocol.System)
	}
	if d.gate.Policy().Asks() {
		offered = append(offered, protocol.Approvals)
	}
	return offered
}

// profiles names the shells on offer.
func (d *Device) profiles() []string {
	if !d.config.Load().Terminals {
		return nil
	}
	return d.terminals.Profiles()
}

// remoteControls are the owner's controls that the relay may call.
func (d *Device) remoteControls() map[string]action.Control {
	controls := map[string]action.Control{}
	maps.Copy(controls, d.terminals.Controls())
	maps.Copy(controls, d.gate.Controls(approval.ViaRelay))
	maps.Copy(controls, d.stepIn.Controls())
	controls[owner.ControlHistory] = d.historyControl()
	return controls
}

// remoteStreams are the streams that the relay may ask for.
func (d *Device) remoteStreams() map[string]action.Stream {
	streams := map[string]action.Stream{}
	maps.Copy(streams, d.terminals.Streams())
	maps.Copy(streams, d.stepIn.Streams())
	streams[protocol.FileStream] = d.workspace.StreamFile
	return streams
}
