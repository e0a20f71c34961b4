package main

import (
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdfast/holdfast/deploy/need"
	"github.com/holdfast/holdfast/deploy/qualify/rig"
)

// local is a client and the process that it started.
type local struct {
	*rig.Client
	pid int
}

// remote is a signed-in client, its relay and the relay's device.
type remote struct {
	*rig.Client
	relay  *rig.Relay
	device *rig.Process
}

func (b *bench) connect(transport mcp.Transport) *rig.Client {
	client, err := rig.Connect(b, transport)
	rig.Must(b, err)
	return client
}

func (b *bench) startLocal(cmd *exec.Cmd) local {
	client := b.connect(&mcp.CommandTransport{Command: cmd})
	return local{client, cmd.Process.Pid}
}

// machine returns a machine whose default shell is bash. A nil config leaves
// every default as it is.
func (b *bench) machine(config rig.Args) *rig.Machine {
	need.Program(b, "bash")
	machine := rig.NewMachine(b)
	if config != nil {
		machine.Configure(config)
	}
	return machine
}

func (b *bench) startStdio(config rig.Args) local {
	return b.startLocal(b.machine(config).Command("mcp"))
}

// startRemote pairs a device with a running relay, and signs a client in.
func (b *bench) startRemote(relay *rig.Relay, config rig.Args) remote {
	machine := b.machine(config)
	machine.Pair(relay, "laptop")
	r := remote{device: machine.StartDevice(), relay: relay, Client: relay.Client()}
	r.Epoch = r.Devices()[0].Epoch
	return r
}

// try times one tool call and returns its text. Any goroutine may use it.
func (b *bench) try(client *rig.Client, tool string, args rig.Args) (text string, took time.Duration, err error) {
	var result *mcp.CallToolResult
	took = timed(func() {
		result, err = client.Session.CallTool(b.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	})
	if err != nil {
		return "", took, err
	}
	for _, content := range result.Content {
		if piece, isText := content.(*mcp.TextContent); isText {
			text += piece.Text
		}
	}
	if result.IsError {
		err = fmt.Errorf("%s failed: %s", tool, text)
	}
	return text, took, err
}

func (b *bench) call(client *rig.Client, tool string, args rig.Args) (string, time.Duration) {
	text, took, err := b.try(client, tool, args)
	rig.Must(b, err)
	return text, took
}

// trySubmit performs a terminal action through a relay, as a new operation.
func (b *bench) trySubmit(client *rig.Client, action string, args rig.Args) (string, time.Duration, error) {
	id := uuid.NewString()
	addressed := rig.Args{"action": action, "operationId": id, "epoch": client.Epoch}
	maps.Copy(addressed, args)
	text, took, err := b.try(client, "terminal_submit", addressed)
	// This line goes on with a note if the receipt is replayed or not on disk.
	if err == nil && !hasLine(text, "Operation done.") {
		err = fmt.Errorf("%s was not done anew and recorded: %s", action, text)
	}
	return text, took, err
}

// tryRun runs a command, which must succeed within the call and print a line.
func (b *bench) tryRun(client *rig.Client, args rig.Args, line string) (took time.Duration, err error) {
	var text string
	if client.Epoch == "" {
		text, took, err = b.try(client, "terminal_run", args)
	} else {
		text, took, err = b.trySubmit(client, "run", args)
	}
	facts, output, _ := strings.Cut(text, "\noutput:\n")
	if err == nil && (!strings.Contains(facts, ": idle, exitCode 0,") || !hasLine(output, line)) {
		err = fmt.Errorf("%s did not give the line %q and exit code 0: %s", args["command"], line, text)
	}
	return took, err
}

func hasLine(text, line string) bool { return strings.Contains("\n"+text+"\n", "\n"+line+"\n") }

func (b *bench) run(client *rig.Client, args rig.Args, line string) step {
	return func() time.Duration {
		took, err := b.tryRun(client, args, line)
		rig.Must(b, err)
		return took
	}
}

// echoHi opens the default session, and returns the step that runs `echo hi` in it.
func (b *bench) echoHi(client *rig.Client) step {
	echo := b.run(client, rig.Args{"command": "echo hi"}, "hi")
	echo()
	return echo
}
