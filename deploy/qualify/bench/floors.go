package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/coder/websocket"
	"github.com/creack/pty"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.etcd.io/bbolt"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

const prompt = "READY>"

// The shells of the floors, each with no profile.
var (
	bareBash = []string{"bash", "--norc"}
	// stockPowerShell keeps its line editor, which takes most of its time.
	stockPowerShell = powerShell("")
	// strippedPowerShell drops it, as Holdfast's own sessions do.
	strippedPowerShell = powerShell("Remove-Module PSReadLine; ")
)

func powerShell(setUp string) []string {
	return []string{"pwsh", "-NoLogo", "-NoProfile", "-NoExit", "-Command", setUp + "function prompt { 'READY' + '>' }"}
}

var quietPowerShell = []string{"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"}

// barePTY types a command into a shell and drains the terminal until the next
// prompt. line must be the last that the command prints.
func (b *bench) barePTY(shell []string, command, line string) step {
	cmd := exec.Command(need.Program(b, shell[0]), shell[1:]...)
	cmd.Dir = b.TempDir()
	cmd.Env = append(append(rig.Environ(), "HOME="+cmd.Dir, "PS1="+prompt, "TERM=xterm-256color", "HISTFILE="), quietPowerShell...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 160, Rows: 40})
	rig.Must(b, err)
	b.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
		terminal.Close()
	})
	buffer := make([]byte, 32<<10)
	_, err = untilPrompt(terminal, buffer)
	rig.Must(b, err)
	return func() time.Duration {
		var end []byte
		took := timed(func() {
			if _, err = io.WriteString(terminal, command+"\r"); err == nil {
				end, err = untilPrompt(terminal, buffer)
			}
		})
		rig.Must(b, err)
		if !hasLine(strings.ReplaceAll(ansi.Strip(string(end)), "\r", "\n"), line) {
			b.Fatalf("%s in a bare %s did not give the line %q: %q", command, shell[0], line, end)
		}
		return took
	}
}

// untilPrompt drains a terminal until the prompt comes, and returns the end of
// what it read.
func untilPrompt(terminal io.ReadWriter, buffer []byte) ([]byte, error) {
	const kept = 256                                           // of earlier reads, since one may end anywhere
	question, answer := []byte("\x1b[6n"), []byte("\x1b[1;1R") // PowerShell asks where the cursor is
	for end := 0; ; {
		old := copy(buffer, buffer[max(0, end-kept):end])
		n, err := terminal.Read(buffer[old:])
		end = old + n
		if asked := bytes.Count(buffer[max(0, old-len(question)+1):end], question); asked > 0 && err == nil {
			_, err = terminal.Write(bytes.Repeat(answer, asked))
		}
		if err != nil || bytes.Contains(buffer[:end], []byte(prompt)) {
			return buffer[max(0, end-kept):end], err
		}
	}
}

// commit overwrites one small value in a bbolt file with the default options.
func (b *bench) commit() step {
	db, err := bbolt.Open(filepath.Join(b.TempDir(), "floor.db"), 0o600, nil)
	rig.Must(b, err)
	b.Cleanup(func() { db.Close() })
	write := func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte("bucket"))
		if err != nil {
			return err
		}
		return bucket.Put([]byte("key"), make([]byte, 100))
	}
	return func() time.Duration { return timed(func() { rig.Must(b, db.Update(write)) }) }
}

func (b *bench) floorCommand(args ...string) *exec.Cmd {
	return exec.Command(rig.Build(b, runtime.GOOS, "./deploy/qualify/bench/floor"), args...)
}

// floorServer is the empty MCP server on HTTP.
type floorServer struct {
	*rig.Process
	url    string
	socket string
	client *rig.Client
}

func (b *bench) startFloorServer() floorServer {
	address := rig.FreeAddress(b)
	socket := filepath.Join(b.TempDir(), "s")
	server := floorServer{Process: rig.Start(b, b.floorCommand(address, socket)), url: "http://" + address, socket: socket}
	server.Expect("listening")
	server.client = b.connect(&mcp.StreamableClientTransport{Endpoint: server.url + "/mcp", HTTPClient: rig.BearerClient("")})
	return server
}

func (b *bench) emptyCall(client *rig.Client) step {
	return func() time.Duration {
		_, took := b.call(client, "empty", rig.Args{})
		return took
	}
}

// linkTrip sends a frame's worth of bytes to another process and back.
func (b *bench) linkTrip(server floorServer) step {
	socket, _, err := websocket.Dial(b.Context(), server.url+"/echo", nil) //nolint:bodyclose // the library owns the body
	rig.Must(b, err)
	b.Cleanup(func() { socket.CloseNow() })
	frame := make([]byte, 256)
	return func() time.Duration {
		return timed(func() {
			rig.Must(b, socket.Write(context.Background(), websocket.MessageBinary, frame))
			_, _, err := socket.Read(context.Background())
			rig.Must(b, err)
		})
	}
}

// holderTrip does the same on a Unix socket, as the device does with the holder.
func (b *bench) holderTrip(server floorServer) step {
	socket, err := net.Dial("unix", server.socket)
	rig.Must(b, err)
	b.Cleanup(func() { socket.Close() })
	frame := make([]byte, 256)
	return func() time.Duration {
		return timed(func() {
			_, writeErr := socket.Write(frame)
			_, readErr := io.ReadFull(socket, frame)
			rig.Must(b, errors.Join(writeErr, readErr))
		})
	}
}
