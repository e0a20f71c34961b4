package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/tools"
	"github.com/holdfast/holdfast/relay/internal/broker"
)

// submitAction answers terminal_submit, whose action field picks the entry.
func (e *Endpoint) submitAction(catalogue protocol.Catalogue) toolFunc {
	actions := map[string]toolFunc{}
	var names []string
	for _, entry := range catalogue.Entries {
		if entry.Action != "" {
			actions[entry.Action] = e.submit(&entry)
			names = append(names, entry.Action)
		}
	}
	return func(ctx context.Context, c *call) (tools.Reply, error) {
		name, err := c.args.Take(tools.FieldAction)
		if err != nil || actions[name] == nil {
			return tools.Reply{}, protocol.Errorf(protocol.InvalidArgument, "action must be one of: %s.", strings.Join(names, ", "))
		}
		return actions[name](ctx, c)
	}
}

func (e *Endpoint) submit(entry *protocol.Entry) toolFunc {
	return func(ctx context.Context, c *call) (tools.Reply, error) {
		c.action = entry.Name
		idText, idErr := c.args.Take(tools.FieldOperationID)
		epoch, epochErr := c.args.Take(tools.FieldEpoch)
		if err := errors.Join(idErr, epochErr); err != nil {
			return tools.Reply{}, err
		}
		id, err := protocol.ParseOperationID(idText)
		if err != nil {
			return tools.Reply{}, err
		}
		c.operation = id.String()
		to, args, err := address(entry, c.args)
		if err != nil {
			return tools.Reply{}, err
		}
		to.Epoch, to.Trace = protocol.Epoch(strings.TrimSpace(epoch)), c
		receipt, err := e.config.Broker.Submit(ctx, broker.Submission{ID: id, To: to, Entry: entry, Args: args, Caller: c.caller})
		c.outcome = receipt.Outcome
		return tools.ReceiptReply(receipt), err
	}
}

func (e *Endpoint) query(entry *protocol.Entry) toolFunc {
	return func(ctx context.Context, c *call) (tools.Reply, error) {
		to, args, err := address(entry, c.args)
		if err != nil {
			return tools.Reply{}, err
		}
		to.Trace = c
		// A query about an operation goes to the device that has it.
		if id, err := protocol.ParseOperationID(args.Text(tools.FieldOperationID)); err == nil {
			if to.Epoch, err = e.config.Broker.EpochOf(id); err != nil {
				return tools.Reply{}, err
			}
		}
		c.outcome, err = e.config.Broker.Query(ctx, to, protocol.Operation{Action: entry.Name, Args: args.JSON(), Caller: c.caller})
		return tools.OutcomeReply(c.outcome), err
	}
}

// address separates where a call goes from the action's own, checked, arguments.
func address(entry *protocol.Entry, args protocol.Arguments) (broker.Address, protocol.Arguments, error) {
	deviceID, err := args.Take(tools.FieldDeviceID)
	if err != nil {
		return broker.Address{}, nil, err
	}
	name := entry.Name
	if entry.Action != "" {
		name = entry.Action
	}
	checked, err := args.Check(name, entry.Fields)
	session := checked.Text("sessionId")
	if several := []string(nil); session == "" && json.Unmarshal(checked["sessionIds"], &several) == nil && len(several) > 0 {
		session = several[0]
	}
	return broker.Address{DeviceID: deviceID, Session: session, Capability: entry.Capability}, checked, err
}

// result answers terminal_result.
func (e *Endpoint) result(ctx context.Context, c *call) (tools.Reply, error) {
	// The id alone finds a receipt, but callers often repeat its address.
	delete(c.args, tools.FieldDeviceID)
	delete(c.args, tools.FieldEpoch)
	id, wait, err := tools.ParseResultArguments(c.args)
	if err != nil {
		return tools.Reply{}, err
	}
	c.operation = id.String()
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	receipt, err := e.config.Broker.Receipt(ctx, id)
	c.outcome = receipt.Outcome
	return tools.ReceiptReply(receipt), err
}
