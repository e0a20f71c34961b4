package device

import (
	"context"
	"errors"
	"os"

	"github.com/holdfast/holdfast/device/internal/front/stdio"
)

// ServeStdio serves one MCP client on stdin and stdout, until it hangs up or
// the device is told to stop.
func (d *Device) ServeStdio() error {
	server := stdio.New(d.executor, d.log)
	d.reloading.Lock()
	d.reloaded = func() { server.Offer(d.catalogue.Only(d.capabilities())) }
	d.reloaded()
	d.reloading.Unlock()

	go d.logEvents(false)
	err := server.Run(d.life, stdio.Transport(os.Stdin, os.Stdout))
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
