package sysinfo

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/protocol"
)

func call(t *testing.T, enabled bool, args string) (status Status, text string, err error) {
	plan, err := Handlers(func() bool { return enabled })[protocol.SystemStatus](action.Call{Operation: protocol.Operation{Args: []byte(args)}})
	if err != nil {
		return status, "", err
	}
	wait, err := plan.Start(t.Context())
	if err != nil {
		return status, "", err
	}
	result, err := wait(t.Context())
	if err != nil {
		return status, "", err
	}
	err = json.Unmarshal(result.Data, &status)
	return status, result.Content[0].Text, err
}

func TestThisMachine(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	status, text, err := call(t, true, `{}`)
	if t.Log(text); err != nil {
		t.Fatal(err)
	}
	if status.CPU == nil || status.CPU.Threads < 1 || status.Memory == nil || status.Memory.Available == 0 || status.Memory.Available > status.Memory.Total {
		t.Errorf("CPU %+v, memory %+v", status.CPU, status.Memory)
	}
	if !slices.ContainsFunc(status.Processes, func(p Process) bool { return p.Name != "" && p.Memory > 0 }) {
		t.Error("no process is shown")
	}
	if !strings.Contains(text, "Listening on tcp "+listener.Addr().String()) {
		t.Error("this test's own port is not shown")
	}
}

func TestSwitchAndSections(t *testing.T) {
	if status, _, err := call(t, true, `{"sections":["memory"]}`); err != nil || status.Memory == nil || status.CPU != nil {
		t.Errorf("%+v, %v", status, err)
	}
	if _, _, err := call(t, true, `{"sections":["fans"]}`); err == nil || !strings.Contains(err.Error(), "fans") {
		t.Errorf("an unknown section: %v", err)
	}
	if _, _, err := call(t, false, `{}`); err == nil || !strings.Contains(err.Error(), "systemStatus") {
		t.Errorf("switched off: %v", err)
	}
}

func TestOneSectionDoesNotSpoilTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung := make(chan struct{})
		defer close(hung)
		status := gather(t.Context(), []section{
			{"disks", func(context.Context) (func(*Status), error) { <-hung; return nil, context.Canceled }},
			{"gpus", func(context.Context) (func(*Status), error) { return nil, errors.New("no driver") }},
			{"memory", func(context.Context) (func(*Status), error) { return func(s *Status) { s.Memory = new(Memory) }, nil }},
		})
		if status.Memory == nil || !slices.Equal(status.Unavailable, []string{"disks: no answer in time", "gpus: no driver"}) {
			t.Errorf("%+v", status)
		}
	})
}

func TestParseNVIDIA(t *testing.T) {
	got := parseNVIDIA("NVIDIA GeForce RTX 4070, 3 %, 812 MiB, 12282 MiB\r\nNo devices were found\r\n")
	if !slices.Equal(got, []string{"NVIDIA GeForce RTX 4070, 3 % busy, 812 MiB of 12282 MiB used"}) {
		t.Errorf("%q", got)
	}
}
