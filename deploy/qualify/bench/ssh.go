package main

import (
	"fmt"
	"regexp"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/deploy/sshtest"
)

// startSSH starts a real sshd on loopback, whose shell is bash.
func (b *bench) startSSH() *sshtest.Server {
	need.Program(b, "ssh")
	need.Program(b, sshtest.Program)
	server, err := sshtest.Start(b.TempDir(), sshtest.Options{Shell: "bash"})
	rig.Must(b, err)
	b.Cleanup(server.Close)
	return server
}

// useSSH uses run for as long as that works, and otherwise types each command
// with an echo of its exit code to wait for.
func (p holdfastPlayer) useSSH(w workshop) {
	p.expect(p.ask("terminal_run", rig.Args{"name": "far", "command": p.startSSH().Command()}), "session")
	const reported = `exitCode \d+\n`
	canRun := true
	for n := range 20 {
		command, code := fmt.Sprintf("echo step-$((%d+100)); (exit %d)", n, n%3), n%3
		if n%7 == 6 {
			command = fmt.Sprintf("sleep %.3f; %s", w.slow.Seconds(), command)
		}
		var text string
		if canRun {
			var err error
			text, _, err = p.try(p.client, "terminal_run", rig.Args{"name": "far", "command": command})
			p.count(text)
			canRun = err == nil
		}
		if !canRun {
			text = p.ask("terminal_input", rig.Args{"sessionId": "far", "data": command + "; echo exitCode $?\n", "waitFor": reported})
			for !regexp.MustCompile(reported).MatchString(text) { // a silent command passes for a question
				text = p.ask("terminal_read", rig.Args{"sessionId": "far", "cursor": p.number(text, "cursor"), "waitFor": reported})
			}
		}
		p.expect(text, fmt.Sprint("step-", n+100))
		p.expect(text, fmt.Sprint("exitCode ", code))
	}
}

// useSSH does nothing, because the peer is run without a network.
func (peerPlayer) useSSH(workshop) {}
