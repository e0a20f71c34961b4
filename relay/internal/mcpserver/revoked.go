package mcpserver

import (
	"context"
	"errors"

	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/tools"
	"github.com/holdfast/holdfast/relay/internal/broker"
)

var errRevoked = protocol.Errorf(protocol.Forbidden, "the user revoked this client's access during the call. A command that it had started goes on.")

// answerWhileGranted ends a call's wait, and withholds its result, if the owner
// revokes its client meanwhile.
func (e *Endpoint) answerWhileGranted(ctx context.Context, c *call, answer toolFunc) (tools.Reply, error) {
	if e.config.Live == nil {
		return answer(ctx, c)
	}
	ctx, done := e.config.Broker.WhileGranted(ctx, c.caller.Grant)
	defer done()
	if !e.config.Live(c.caller.Grant) {
		return tools.Reply{}, errRevoked
	}
	reply, err := answer(ctx, c)
	if errors.Is(context.Cause(ctx), broker.ErrRevoked) {
		return tools.Reply{}, errRevoked
	}
	return reply, err
}
