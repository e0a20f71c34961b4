package approval

import (
	"context"
	"crypto/subtle"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/holdfast/holdfast/device/internal/action"
	"github.com/holdfast/holdfast/device/internal/executor/approval/totp"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
)

const (
	// cardKey is where a result's _meta holds the card's data.
	cardKey = "holdfast/card"
	// cardWait is how long a card's call waits for a change.
	cardWait = 25 * time.Second
	// cardDecisionLife is how long a chat may take to pass on what was pressed on a card.
	cardDecisionLife = 30 * time.Second
)

// Handlers returns the approval tools, by catalogue name. Each reaches only the
// caller's own requests.
func (g *Gate) Handlers() map[string]action.Handler {
	return map[string]action.Handler{
		protocol.ApprovalCard:   g.tool(g.offerCard),
		protocol.ApprovalView:   g.tool(g.viewCard),
		protocol.ApprovalDecide: g.tool(g.decideOnCard),
		protocol.ApprovalCode:   g.tool(g.approveByCode),
	}
}

// toolCall is a call of any approval tool. The catalogue says which fields each has.
type toolCall struct {
	OperationID string `json:"operationId"`
	Wait        bool   `json:"wait"`
	Nonce       string `json:"nonce"`
	Decision    string `json:"decision"`
	Seconds     int64  `json:"seconds"`
	Code        string `json:"code"`
	// MadeAt is when a card's button was pressed, in Unix milliseconds by this clock.
	MadeAt int64 `json:"madeAt"`

	caller   protocol.Caller
	validity protocol.Validity
	ticket   *Ticket
}

func (c toolCall) matches(t *Ticket) bool { return t == c.ticket }

// cardValidity covers the way from a card to the relay or to this process.
func (c toolCall) cardValidity() protocol.Validity {
	if c.MadeAt == 0 {
		return protocol.Validity{}
	}
	madeAt := time.UnixMilli(c.MadeAt)
	return protocol.Validity{MadeAt: madeAt, Deadline: madeAt.Add(cardDecisionLife)}
}

// tool plans a query with no summary, so no code or nonce reaches a console or log.
func (g *Gate) tool(serve func(context.Context, toolCall) (*protocol.Result, error)) action.Handler {
	return action.Typed(func(call action.Call, c toolCall) (action.Plan, error) {
		id, err := protocol.ParseOperationID(c.OperationID)
		return action.Query("", func(ctx context.Context) (*protocol.Result, error) {
			c.caller, c.validity = call.Caller, call.Validity
			g.mu.Lock()
			c.ticket = g.findLocked(func(t *Ticket) bool { return t.request.OperationID == id && t.grant == call.Caller.Grant })
			g.mu.Unlock()
			if c.ticket != nil {
				return serve(ctx, c)
			}
			if past, found := g.cardFromAudit(id, call.Caller); found {
				return past.result(collect)
			}
			return nil, errNoRequest()
		}), err
	})
}

// card is all that the card shows. It travels only in _meta.
type card struct {
	State   Decision      `json:"state"`
	Request owner.Request `json:"request"`
	Note    string        `json:"note,omitempty"`
	Result  owner.Result  `json:"result,omitempty"`
	Now     time.Time     `json:"now,omitzero"`
	Until   time.Time     `json:"until,omitzero"`
	Nonce   string        `json:"nonce,omitempty"`
}

func (g *Gate) card(c toolCall) card {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sweepLocked()
	r := c.ticket.request
	shown := card{State: c.ticket.verdict.Decision, Request: r.Request, Note: r.reason, Result: r.result, Now: now()}
	if shown.State == Approved {
		shown.Until = g.periods[c.ticket.grant].Until
	}
	// A client that knows nothing of cards may show the model app-only tools and
	// their _meta alike.
	if r.cards = r.cards || c.caller.Cards; r.cards {
		shown.Nonce = r.nonce
	}
	return shown
}

// answer is what the model may know of a request.
func answer(id uuid.UUID, state Decision, hint string) (*protocol.Result, error) {
	result, err := protocol.NewResult(struct {
		OperationID uuid.UUID `json:"operationId"`
		State       Decision  `json:"state"`
		Hint        string    `json:"hint,omitempty"`
	}{id, state, hint}, strings.TrimSpace(fmt.Sprintf("Operation %s: %s. %s", id, state, hint)))
	if err == nil {
		result.Brief = string(state)
	}
	return result, err
}

const collect = "terminal_result with this operationId gives the outcome."

func (g *Gate) offerCard(_ context.Context, c toolCall) (*protocol.Result, error) {
	shown, hint := g.card(c), collect
	switch {
	case shown.State != Waiting:
	case shown.Nonce != "":
		hint = "The user now sees the card. " + collect
	default:
		hint = "This client has not said that it shows cards. " + g.whereToDecide(c.caller, shown.Request.ID)
	}
	return answer(shown.Request.OperationID, shown.State, hint)
}

func (g *Gate) viewCard(ctx context.Context, c toolCall) (*protocol.Result, error) {
	if c.Wait {
		changed := c.ticket.request.finished
		if g.card(c).State == Waiting {
			changed = c.ticket.request.decided
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-time.After(cardWait):
		}
	}
	shown := g.card(c)
	if c.Wait {
		shown.Request = shorten(shown.Request, listedText) // the card has it already
	}
	return shown.result("")
}

func (c card) result(hint string) (*protocol.Result, error) {
	result, err := answer(c.Request.OperationID, c.State, hint)
	if err != nil {
		return nil, err
	}
	result.Meta = protocol.Meta{}
	result.Meta[cardKey], err = protocol.Marshal(c)
	return result, err
}

func (g *Gate) decideOnCard(ctx context.Context, c toolCall) (*protocol.Result, error) {
	shown := g.card(c)
	if shown.State == Waiting && (shown.Nonce == "" || subtle.ConstantTimeCompare([]byte(c.Nonce), []byte(shown.Nonce)) != 1) {
		return nil, protocol.Errorf(protocol.Forbidden, "only the user decides, on the approval card. Nothing has changed.")
	}
	var err error
	if c.Decision == "approve" {
		_, err = g.approve(c.matches, c.Seconds, ViaCard, c.validity, c.cardValidity())
	} else {
		err = g.deny(c.matches, ViaCard)
	}
	if err != nil {
		return nil, err
	}
	return g.viewCard(ctx, c)
}

func (g *Gate) approveByCode(ctx context.Context, c toolCall) (*protocol.Result, error) {
	shown, hint := g.card(c), collect
	if shown.State != Waiting {
		return answer(shown.Request.OperationID, shown.State, "The code was not used. "+hint)
	}
	period, err := totp.Spend(ctx, g.config.Home, c.Code, now())
	if err == nil {
		_, err = g.approve(c.matches, int64(period.Seconds()), ViaCode, c.validity)
	}
	if err != nil {
		return nil, err
	}
	if period > 0 {
		hint += " This client need not ask again for " + owner.FormatPeriod(period) + "."
	}
	return answer(shown.Request.OperationID, Approved, hint)
}

// Held is the result that goes with the status awaiting_approval. The relay
// stores it, so it holds neither the text nor the nonce.
func (g *Gate) Held(ticket *Ticket, caller protocol.Caller) (*protocol.Result, error) {
	g.mu.Lock()
	r := ticket.request.Request
	g.mu.Unlock()
	hint := "Nothing has run: this needs the user's approval. "
	if caller.Cards {
		hint += "approval_card with this operationId lets them decide in this chat. "
	}
	hint += g.whereToDecide(caller, r.ID)
	return protocol.NewResult(struct {
		RequestID string    `json:"requestId"`
		ExpiresAt time.Time `json:"expiresAt"`
		Hint      string    `json:"hint"`
	}{r.ID, r.ExpiresAt.Truncate(time.Second), hint}, hint)
}

// whereToDecide tells the model where the owner can decide, other than on a card.
func (g *Gate) whereToDecide(caller protocol.Caller, id string) string {
	ways := []string{fmt.Sprintf("type `approve %s` in `holdfast console` on %s", id, g.config.Device)}
	if caller.Remote {
		ways = append(ways, "decide on the relay's dashboard or its /unlock page")
	}
	if totp.Enrolled(g.config.Home) {
		ways = append(ways, "give you their authenticator's code for approval_code")
	}
	return fmt.Sprintf("Tell them that within %.0f minutes they can %s. Then wait with terminal_result; other input to the session cancels it.",
		owner.RequestLifetime.Minutes(), strings.Join(ways, ", or "))
}
