package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/tools"
	"github.com/holdfast/holdfast/relay/internal/broker"
)

const (
	// listTimeout keeps one stalled device from holding up the others' status.
	listTimeout = 4 * time.Second
	// maxParallelLists bounds how many devices are asked together.
	maxParallelLists = 64
)

type deviceStatus struct {
	broker.Device
	DefaultProfile string `json:"defaultProfile,omitempty"`
	User           string `json:"user,omitempty"`
	Home           string `json:"home,omitempty"`
	Unlisted       int    `json:"unlisted,omitempty"`
	// Sessions and Jobs are passed on as the device gave them.
	Sessions []json.RawMessage `json:"sessions"`
	Jobs     []json.RawMessage `json:"jobs,omitempty"`
	// Note says why the sessions are not known, if they are not.
	Note string `json:"note,omitempty"`

	text string
}

// status answers device_status.
func (e *Endpoint) status(ctx context.Context, c *call) (tools.Reply, error) {
	args, err := c.args.Check(tools.DeviceStatus, tools.StatusEntry().Fields)
	if err != nil {
		return tools.Reply{}, err
	}
	var devices []broker.Device
	if name := args.Text(tools.FieldDeviceID); name == "" {
		devices = e.config.Broker.Devices()
	} else {
		device, err := e.config.Broker.Device(name)
		if err != nil {
			return tools.Reply{}, err
		}
		devices = []broker.Device{device}
	}

	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	statuses := make([]deviceStatus, len(devices))
	var asking errgroup.Group
	asking.SetLimit(maxParallelLists)
	for i, device := range devices {
		asking.Go(func() error {
			defer e.recoverPanic(func() { statuses[i] = deviceStatus{Device: device, Note: "The relay failed to list its sessions."} })
			statuses[i] = e.describe(ctx, device, c.caller)
			return nil
		})
	}
	if err := asking.Wait(); err != nil {
		return tools.Reply{}, err
	}
	result, err := protocol.NewResult(map[string][]deviceStatus{"devices": statuses}, statusText(statuses))
	c.outcome = protocol.Outcome{Status: protocol.StatusDone, Result: result}
	return tools.OutcomeReply(c.outcome), err
}

func (e *Endpoint) describe(ctx context.Context, device broker.Device, caller protocol.Caller) deviceStatus {
	status := deviceStatus{Device: device, Sessions: []json.RawMessage{}}
	status.Profiles = append([]string{}, device.Profiles...)
	if !device.Online || !slices.Contains(device.Capabilities, protocol.Terminals) {
		return status
	}
	outcome, err := e.config.Broker.Query(ctx, broker.Address{DeviceID: device.ID},
		protocol.Operation{Action: protocol.TerminalList, Args: protocol.Arguments{}.JSON(), Caller: caller})
	var list struct {
		DefaultProfile string            `json:"defaultProfile"`
		User           string            `json:"user"`
		Home           string            `json:"home"`
		Unlisted       int               `json:"unlisted"`
		Sessions       []json.RawMessage `json:"sessions"`
		Jobs           []json.RawMessage `json:"jobs"`
	}
	if err != nil || outcome.Result == nil || json.Unmarshal(outcome.Result.Data, &list) != nil {
		status.Note = "The device did not list its sessions in time."
		return status
	}
	status.DefaultProfile, status.Sessions, status.Jobs = list.DefaultProfile, append(status.Sessions, list.Sessions...), list.Jobs
	status.User, status.Home, status.Unlisted = list.User, list.Home, list.Unlisted
	for _, content := range outcome.Result.Content {
		status.text += content.Text
	}
	return status
}

func statusText(statuses []deviceStatus) string {
	if len(statuses) == 0 {
		return "No device is paired. The user pairs one by running `holdfast pair` on it."
	}
	lines := make([]string, len(statuses))
	for i, s := range statuses {
		switch {
		case s.Online:
			lines[i] = strings.TrimSpace(fmt.Sprintf("%s: online, %s, epoch %s\n%s%s", s.ID, s.OS, s.Epoch, s.text, s.Note))
		case s.LastSeen.IsZero():
			lines[i] = s.ID + ": offline, never connected"
		default:
			lines[i] = fmt.Sprintf("%s: offline since %s, %s, profiles %s", s.ID, s.LastSeen.Format(time.RFC3339), s.OS, strings.Join(s.Profiles, ", "))
		}
	}
	return strings.Join(lines, "\n\n")
}
