//go:build linux || darwin

package pty

import "golang.org/x/sys/unix"

func (t *terminal) Probe() Probe {
	var probe Probe
	// A program that is about to be woken by typing does not wait for any.
	_ = control(t.slave, func(fd int) error {
		readable(fd)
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
		// In this order, output cannot pass from the kernel to the reader unseen.
		probe.Unread = answer(readable(fd) || t.output.taken.Load())
		return nil
	})
	return probe
}

// readable polls rather than count bytes, since Linux then first delivers what
// it still has in transit.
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
