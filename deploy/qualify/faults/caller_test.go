//go:build linux

package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/deploy/qualify/rig"
	"github.com/holdfast/holdfast/protocol"
)

// answer is the structured part of a tool's result.
type answer struct {
	Status   protocol.Status
	Replayed bool
	Error    protocol.Error
	Result   rig.View
	Devices  []rig.Device
}

var errSignedOut = errors.New("the token was refused")

// endpoint is a relay's /mcp, dialled directly: the faulty network is the devices'.
type endpoint struct {
	address, host string
	http          *http.Client
	token         atomic.Pointer[string]
}

// call is one HTTP request.
func (e *endpoint) call(timeout time.Duration, tool string, args rig.Args) (answer, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	body, err := json.Marshal(rig.Args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": rig.Args{"name": tool, "arguments": args}})
	if err != nil {
		return answer{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+e.address+"/mcp", bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Host, request.Header = e.host, http.Header{
		"Authorization": {"Bearer " + *e.token.Load()}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	response, err := e.http.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return answer{}, errSignedOut
	}
	var reply struct {
		Result *struct{ StructuredContent answer }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.Result == nil {
		return answer{}, errors.Join(errors.New("no result in "+response.Status), err)
	}
	return reply.Result.StructuredContent, nil
}

// caller is one conversation, with a shell of its own.
type caller struct {
	world      *world
	random     *rand.Rand
	name       string
	epoch      protocol.Epoch
	operations []*operation
}

func (c *caller) run(ctx context.Context) {
	for ctx.Err() == nil {
		if count := len(c.operations); count > 0 && c.random.IntN(8) == 0 {
			// The answer was lost on its way to the model, which tries again later.
			c.pursue(ctx, c.operations[count-1-c.random.IntN(min(count, 40))])
			continue
		}
		op := c.invent()
		c.operations = append(c.operations, op)
		if c.pursue(ctx, op) {
			c.world.settled.Add(1)
		}
	}
}

func (c *caller) invent() *operation {
	op := &operation{id: uuid.NewString(), epoch: c.epoch}
	op.command = fmt.Sprintf("echo %s %s $$ >> '%s'; echo %[1]s", op.id, c.name, c.world.effects)
	if c.random.IntN(40) == 0 {
		op.command = "sleep 0.05; " + op.command + "; sleep 0.05"
	}
	return op
}

// pursue retries, as the replies advise, and reports whether it got a final receipt.
func (c *caller) pursue(ctx context.Context, op *operation) bool {
	for pause := 5 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 400*time.Millisecond) {
		reply, err := c.attempt(op)
		switch {
		case err == nil && reply.Status != "" && reply.Status.Final():
			return true
		case reply.Error.Code == protocol.StaleEpoch:
			c.epoch = reply.Error.Epoch
			op.earlierEpochs, op.epoch = append(op.earlierEpochs, op.epoch), c.epoch
		case c.random.IntN(30) == 0:
			return false // the user has moved on
		default:
			time.Sleep(pause)
		}
	}
	return false
}

// attempt sometimes hangs up early, sends two copies at once, or asks first.
func (c *caller) attempt(op *operation) (answer, error) {
	timeout := 3 * time.Second
	var twin sync.WaitGroup
	defer twin.Wait()
	switch c.random.IntN(25) {
	case 0:
		timeout = time.Duration(1+c.random.IntN(20)) * time.Millisecond
	case 1:
		twin.Go(func() { _, _ = c.submit(op, timeout) }) // the history has its answer
	case 2:
		_, _ = c.world.lookUp(op, 0) // likewise
	}
	return c.submit(op, timeout)
}

func (c *caller) submit(op *operation, timeout time.Duration) (answer, error) {
	began := c.world.now()
	reply, err := c.world.call(timeout, "terminal_submit", rig.Args{
		"operationId": op.id, "epoch": op.epoch, "action": "run", "name": c.name, "command": op.command, "waitMs": 40000,
	})
	switch {
	case errors.Is(err, errSignedOut):
	case err != nil:
		op.note(event{kind: unanswered, began: began, ended: c.world.now()})
	case reply.Status != "" && !reply.Replayed:
		op.note(event{kind: admitted, began: began, ended: c.world.now()})
		fallthrough
	default:
		op.noteAnswer(reply, began, c.world.now())
	}
	return reply, err
}

func (w *world) lookUp(op *operation, wait time.Duration) (answer, error) {
	began := w.now()
	reply, err := w.call(rig.Patience, "terminal_result", rig.Args{"operationId": op.id, "waitMs": wait.Milliseconds()})
	if err == nil {
		op.noteAnswer(reply, began, w.now())
	}
	return reply, err
}
