package owner

// The controls that restart and upgrade a device. Its shells go on through both.
const (
	// ControlRestart takes a protocol.Validity, and answers just before the device stops.
	ControlRestart = "device.restart"
	// ControlUpgrade takes a protocol.Validity. It starts an upgrade to the build
	// that the relay serves, unless one is under way, and answers with an Upgrade.
	ControlUpgrade = "device.upgrade"
	// ControlUpgradeState takes nothing and answers with an Upgrade. The device
	// restarts during an upgrade, so the last answer comes from a new process.
	ControlUpgradeState = "device.upgrade.state"
)

// Upgrade is how far a device's latest upgrade has come.
type Upgrade struct {
	Busy bool `json:"busy"`
	// Text is the present step, or else how the upgrade ended. It is a sentence.
	Text string `json:"text"`
	// Failed means that the device still has the build from before.
	Failed bool `json:"failed,omitempty"`
	// Done and Total are the bytes of a download that is under way.
	Done  int64 `json:"done,omitempty"`
	Total int64 `json:"total,omitempty"`
}
