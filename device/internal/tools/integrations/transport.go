package integrations

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/holdfast/holdfast/device/internal/home/config"
	"github.com/holdfast/holdfast/device/internal/tools/integrations/internal/child"
	"github.com/holdfast/holdfast/sessions"
)

const (
	// messageBytes bounds what is held in memory for one answer.
	messageBytes = 32 << 20
	// A server that sends faster than these limits is disconnected. A line counts
	// once, and once more for each floodUnit bytes.
	floodRate, floodBurst, floodUnit = 1000, 20_000, 16 << 10
	// writeTimeout is how long a server may leave its stdin unread.
	writeTimeout = time.Minute
)

func startProgram(settings config.Integration) (*child.Process, error) {
	program, _ := settings.Program() // starting it says why it is not found
	command := exec.Command(program, settings.Args...)
	command.Env = sessions.Environ()
	for name, value := range settings.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	// The server starts in the user's folder. This process's own working folder is
	// wherever a client happened to start it.
	if home, err := os.UserHomeDir(); err == nil {
		if _, err := os.Stat(home); err == nil {
			command.Dir = home
		}
	}
	process, err := child.Start(command)
	if err != nil {
		return nil, fmt.Errorf("%w; the owner can correct its command in config.json", err)
	}
	return process, nil
}

func stdioTransport(process *child.Process, fail func(error)) mcp.Transport {
	reader, writer := io.Pipe()
	go func() {
		if err := copyMessages(writer, process.Stdout); err != nil {
			fail(err)
		}
		writer.Close()
	}()
	return &mcp.IOTransport{Reader: reader, Writer: timeoutWriter{process.Stdin, fail}, MaxLineLength: -1}
}

// copyMessages passes on the lines that are messages, since many servers also
// log to stdout. It fails only if the server sends too much.
func copyMessages(out io.Writer, in io.Reader) error {
	allowance := rate.NewLimiter(floodRate, floodBurst)
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, messageBytes)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if !allowance.AllowN(time.Now(), 1+len(line)/floodUnit) {
			return errors.New("it flooded the connection")
		}
		if !bytes.HasPrefix(line, []byte("{")) || !bytes.Contains(line, []byte(`"jsonrpc"`)) {
			continue
		}
		if _, err := (&net.Buffers{line, []byte("\n")}).WriteTo(out); err != nil {
			break
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it sent a message of more than %d MiB", messageBytes>>20)
	}
	return nil
}

// timeoutWriter fails the connection if a write blocks, so that messages do not
// pile up for a server that has stopped reading.
type timeoutWriter struct {
	pipe io.Writer
	fail func(error)
}

func (w timeoutWriter) Write(p []byte) (int, error) {
	timeout := time.AfterFunc(writeTimeout, func() { w.fail(errors.New("it stopped reading")) })
	defer timeout.Stop()
	return w.pipe.Write(p)
}

// Close does nothing: child.Process.End closes the pipe.
func (timeoutWriter) Close() error { return nil }

// httpTransport opens no stream of its own, so an idle server can send nothing.
// The MCP client follows no redirect to another origin, which keeps the headers private.
func httpTransport(life context.Context, settings config.Integration) mcp.Transport {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	context.AfterFunc(life, pool.CloseIdleConnections)
	return &mcp.StreamableClientTransport{
		Endpoint: settings.URL, DisableStandaloneSSE: true, MaxEventSize: messageBytes,
		HTTPClient: &http.Client{Transport: withHeaders{pool, settings.Headers}},
	}
}

type withHeaders struct {
	next    http.RoundTripper
	headers map[string]string
}

func (t withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range t.headers {
		request.Header.Set(name, value)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized {
		response.Body.Close()
		return nil, errors.New(`it answers 401 Unauthorized; the owner can give it a credential, or correct one, under its "headers" in config.json (OAuth sign-in is not supported)`)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, messageBytes)
	return response, nil
}
