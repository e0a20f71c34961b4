// Package proc lists and signals the processes of Linux and macOS.
package proc
