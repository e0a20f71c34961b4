//go:build linux || darwin

package pty

import "golang.org/x/sys/unix"

func (t *terminal) Probe() Probe {
	var probe Probe
	// Polling the slave makes the kernel deliver typing that is still in transit.
	// Otherwise a program that is about to be woken would look as if it waited.
	_ = control(t.slave, func(fd int) error {
		probe.TypingWaits = answer(readable(fd))
		return nil
	})
	_ = control(t.master, func(fd int) error {
		if modes, err := unix.IoctlGetTermios(fd, getTermios); err == nil {
			probe.EchoOff = answer(modes.Lflag&unix.ECHO == 0)
			probe.Canonical = answer(modes.Lflag&unix.ICANON != 0)
			probe.RawOutput = answer(modes.Oflag&unix.OPOST == 0)
		}
		if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group > 0 {
			probe.ShellInFront = answer(group == t.pid)
			probe.Reading, probe.Polling = awaitsInput(group, t.device)
		}
		// The kernel is checked before the reader, so that output which moves from
		// one to the other in between is still seen.
		probe.Unread = answer(readable(fd) || t.output.taken.Load())
		return nil
	})
	return probe
}

// readable reports whether fd has input. It polls instead of counting the bytes,
// because a poll makes Linux deliver what it still has in transit.
func readable(fd int) bool {
	watched := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	n, _ := unix.Poll(watched, 0)
	return n > 0 && watched[0].Revents&unix.POLLIN != 0
}

func answer(yes bool) Answer {
	if yes {
		return Yes
	}
	return No
}
