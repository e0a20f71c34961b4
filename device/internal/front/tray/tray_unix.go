//go:build unix

package tray

import "context"

// Run returns at once.
func Run(context.Context, Config) {}
