package upgrade

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/holdfast/holdfast/protocol/atomicfile"
	"github.com/holdfast/holdfast/protocol/build"
	"github.com/holdfast/holdfast/protocol/failpoint"
	"github.com/holdfast/holdfast/protocol/owner"
)

// handover is what one process of an upgrade leaves for the next, in the home.
// Each release reads the file of earlier ones, and the other way about, so it
// only gains fields.
type handover struct {
	// Program is the path that the device starts from, and From the old version.
	Program string `json:"program"`
	From    string `json:"from"`
	Swaps   []swap `json:"swaps"`
	// Started is set while the new version runs and has not connected.
	Started bool `json:"started,omitempty"`
	// Failure, once the old version has been put back, says why.
	Failure string `json:"failure,omitempty"`
}

// Service upgrades a running device. It is safe for concurrent use.
//
//	old process   Start: download, trial, swap, restart
//	new process   Resume, then Confirm once connected, or else RollBack and restart
//	old again     Resume reports the failure
type Service struct {
	in      Installation
	started os.FileInfo // of the program, when this process started

	mu          sync.Mutex
	state       owner.Upgrade
	unconfirmed *handover // set while this process is a new version that has not connected
}

// noUpgradeYet begins the state of a process that has had no part in an upgrade.
const noUpgradeYet = "Holdfast is at version "

// NewService returns the service of this process.
func NewService(in Installation) *Service {
	started, _ := os.Stat(in.Program) // if it is missing, an upgrade says so
	return &Service{in: in, started: started, state: owner.Upgrade{Text: noUpgradeYet + build.Version() + "."}}
}

// State returns how far the latest upgrade has come.
func (s *Service) State() owner.Upgrade {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func (s *Service) report(state owner.Upgrade) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}

// Start begins an upgrade, unless one is under way. It lasts until ctx ends, or
// until it has called restart. ended is called if this process goes on.
func (s *Service) Start(ctx context.Context, restart func() error, ended func(owner.Upgrade)) owner.Upgrade {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Busy {
		return s.state
	}
	s.state = owner.Upgrade{Busy: true, Text: "Asking the relay for its version."}
	go func() {
		state := s.upgrade(ctx, restart)
		if s.report(state); !state.Busy {
			ended(state)
		}
	}()
	return s.state
}

func (s *Service) upgrade(ctx context.Context, restart func() error) owner.Upgrade {
	done, err := s.in.install(ctx, s.report)
	if err != nil {
		return failed(err)
	}
	if len(done.swaps) > 0 {
		err = s.save(&handover{Program: s.in.Program, From: build.Version(), Swaps: done.swaps})
	} else if now, _ := os.Stat(s.in.Program); os.SameFile(s.started, now) && done.version == build.Version() {
		return upToDate(done.version)
	} else { // something else has replaced the program since this process started
		err = s.in.try(ctx, s.in.Program)
	}
	if err == nil {
		err = restart()
	}
	if err != nil {
		_ = os.Remove(s.path())
		return failed(errors.Join(err, swapBack(done.swaps)))
	}
	return owner.Upgrade{Busy: true, Text: "Restarting. The shells go on."}
}

func failed(err error) owner.Upgrade {
	return owner.Upgrade{Failed: true, Text: fmt.Sprintf("Not upgraded: %v. It is still at version %s.", err, build.Version())}
}

func upToDate(version string) owner.Upgrade {
	return owner.Upgrade{Text: "Holdfast is already at the relay's version, " + version + "."}
}

func (s *Service) path() string { return filepath.Join(s.in.Home, "upgrade.json") }

func (s *Service) save(h *handover) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return atomicfile.Write(s.path(), text, 0o600)
}

// Resume takes up an upgrade from the process before this one, if there is one.
// It reports whether it has put the old version back, which must then be started.
func (s *Service) Resume() (rolledBack bool) {
	var h handover
	text, err := os.ReadFile(s.path())
	if err != nil || json.Unmarshal(text, &h) != nil || h.Program != s.in.Program {
		return false
	}
	if h.Failure != "" {
		_ = os.Remove(s.path())
		for _, swap := range h.Swaps {
			removeSetAside(swap.Program) // on Windows, the new version could not delete itself
		}
		s.report(failed(errors.New(h.Failure)))
		return false
	}
	if slices.ContainsFunc(h.Swaps, func(swap swap) bool { return !swap.holds() }) {
		_ = os.Remove(s.path()) // the owner has installed another version since
		return false
	}
	s.unconfirmed, s.state = &h, owner.Upgrade{Busy: true, Text: "Connecting with the new version."}
	if h.Started {
		return s.RollBack("it crashed")
	}
	h.Started = true
	_ = s.save(&h) // then only a crash would go unnoticed
	failpoint.Crash(failpoint.Upgraded)
	return false
}

// settle ends this process's wait for a verdict, and returns nil if it had none to wait for.
func (s *Service) settle() *handover {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.unconfirmed
	s.unconfirmed = nil
	return h
}

// Unconfirmed reports whether this process is a new version that has yet to connect.
func (s *Service) Unconfirmed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unconfirmed != nil
}

// Confirm keeps the new version, which has connected.
func (s *Service) Confirm() {
	if h := s.settle(); h != nil {
		_ = os.Remove(s.path())
		keepSwaps(h.Swaps)
		s.report(owner.Upgrade{Text: fmt.Sprintf("Upgraded from %s to %s. The shells were kept.", h.From, build.Version())})
	}
}

// Postpone leaves the verdict to the next start, when the owner stops the device first.
func (s *Service) Postpone() {
	if h := s.settle(); h != nil {
		h.Started = false
		_ = s.save(h) // or else the next start goes back to the old version
	}
}

// RollBack puts the old version back if this one is unconfirmed. It reports
// whether it has, and the caller must then restart.
func (s *Service) RollBack(why string) bool {
	h := s.settle()
	if h == nil {
		return false
	}
	if err := swapBack(h.Swaps); err != nil {
		_ = os.Remove(s.path())
		s.report(owner.Upgrade{Failed: true, Text: fmt.Sprintf("Version %s did not connect (%s), and %v.", build.Version(), why, err)})
		return false
	}
	h.Failure = fmt.Sprintf("version %s did not connect (%s), so the old one was put back", build.Version(), why)
	if s.save(h) != nil {
		_ = os.Remove(s.path()) // the old version must not take itself for the new one
	}
	return true
}
