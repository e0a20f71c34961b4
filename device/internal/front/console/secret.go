package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol/visible"
)

var errNothingTyped = errors.New("Cancelled. Nothing was typed.")

func (c *console) secret(ctx context.Context, argument string) error {
	defer c.screen.holdEvents()()
	defer c.keys.lend()()
	session, err := c.find(ctx, argument)
	if err != nil {
		return err
	}
	question, err := call[holder.Question](ctx, session.client, holder.ControlAskSecret, session.target())
	if err != nil {
		return err
	}
	cols, _ := c.screen.size()
	facts := [][2]string{{"Session", session.String()}}
	if question.Inside != "" {
		facts = append(facts, [2]string{"Inside", visible.Line(question.Inside)})
	}
	for _, fact := range append(facts, [2]string{"Command", visible.Line(question.Command)}, [2]string{"Prompt", visible.Line(question.Prompt)}) {
		c.screen.print(hang(pad(c.screen.paint(faint, fact[0]), timeWidth), cmp.Or(fact[1], "(none)"), cols))
	}
	doubtful := question.State != holder.StateSecret
	if doubtful {
		c.screen.print(c.screen.paint(yellow, fmt.Sprintf(
			"Its state is %s, not secret, so whatever reads next gets what you type.", visible.Line(question.State))))
		if !c.confirm(ctx, "Type a secret anyway?") {
			return errNothingTyped
		}
	}

	fmt.Fprint(c.screen.out, "Secret (hidden; Ctrl-C cancels): ")
	value, err := c.keyboard.hiddenLine(ctx)
	defer clear(value)
	c.screen.print("")
	if err != nil {
		return errNothingTyped
	}
	answer := holder.Secret{Token: question.Token, Value: value, Confirmed: doubtful}
	if _, err := call[control.None](ctx, session.client, holder.ControlSendSecret, answer); err != nil {
		return err
	}
	c.keyboard.discard() // the rest of a paste of several lines, which would be shown as commands
	c.screen.printf("Sent to %s.", session)
	return nil
}
