// Package proctree starts a program, keeps track of everything that it starts
// in turn, and ends them all: on request, or when this process is killed.
//
// On Windows a tree is a job object. On Linux and macOS its processes inherit a
// mark, and a small /bin/sh waits to end them if this process dies.
//
// Holdfast uses it for shells and for integrations. It is not a stable API.
package proctree

import (
	"fmt"
	"iter"
	"time"
)

// killTimeout bounds the wait for a process that is stuck in the kernel.
const killTimeout = 5 * time.Second

// Options adjust how a tree ends.
type Options struct {
	// SpareOwners leaves running what a person may have taken over, with all that
	// it started: a tmux or screen server, and on Windows a program that has a
	// window. If this process is killed, Windows ends those too.
	SpareOwners bool
	// Scratch, if set, is a folder that is removed on Unix if this process is killed.
	Scratch string
	// ExitsByItself gives the program a second to exit, on Unix, if this process is killed.
	ExitsByItself bool
}

// Spared is a program that End left running.
type Spared struct {
	PID  int
	Name string
}

func (s Spared) String() string { return fmt.Sprintf("%s (process %d)", s.Name, s.PID) }

// spreadToChildren adds the descendants of the processes in a set to it.
func spreadToChildren(set map[int]bool, parents iter.Seq2[int, int]) {
	for grew := true; grew; {
		grew = false
		for pid, parent := range parents {
			if set[parent] && !set[pid] {
				set[pid], grew = true, true
			}
		}
	}
}
