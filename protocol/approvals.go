package protocol

import (
	"encoding/json"

	"github.com/holdfast/holdfast/protocol/card"
)

// Approvals is the capability of a device on which some effect waits for the owner.
const Approvals Capability = "approvals"

// The approval actions. None is journalled, so no code or nonce is ever stored.
const (
	ApprovalCard   = "approval_card"
	ApprovalCode   = "approval_code"
	ApprovalView   = "approval_view"
	ApprovalDecide = "approval_decide"
)

// The codes of an effect that was held, and did not run.
const (
	ApprovalDenied  Code = "APPROVAL_DENIED"
	ApprovalExpired Code = "APPROVAL_EXPIRED"
	// ApprovalCancelled means that something changed while it waited.
	ApprovalCancelled Code = "APPROVAL_CANCELLED"
	// AlreadyWaiting means that the same call is waiting under another id.
	AlreadyWaiting Code = "ALREADY_WAITING"
)

const cardURI = "ui://holdfast/approval.html"

func approvalEntries() []Entry {
	operation := Field{Name: "operationId", Type: String, Required: true, Description: "Of the receipt that is awaiting_approval."}
	appOnly := Meta{
		"ui":                      json.RawMessage(`{"visibility":["app"]}`),
		"openai/visibility":       json.RawMessage(`"private"`),
		"openai/widgetAccessible": json.RawMessage(`true`),
	}
	entries := []Entry{{
		Name: ApprovalCard, Title: "Ask for approval", Annotations: Annotations{ReadOnly: true},
		Description: "Shows the user a card on which to approve or deny an operation that is awaiting_approval. It approves nothing itself.",
		Fields:      []Field{operation},
		Meta:        Meta{"ui": json.RawMessage(`{"resourceUri":"` + cardURI + `"}`)},
	}, {
		Name: ApprovalCode, Title: "Approve with a code",
		Description: "Approves an operation that is awaiting_approval, with the code that the user has just read from their authenticator app.",
		Fields:      []Field{operation, {Name: "code", Type: String, Required: true, Description: "Six digits, from the user. Never guess."}},
	}, {
		Name: ApprovalView, Title: "Load the approval card", Annotations: Annotations{ReadOnly: true}, Meta: appOnly,
		Description: "For the approval card only.",
		Fields:      []Field{operation, {Name: "wait", Type: Boolean, Wait: true}},
	}, {
		Name: ApprovalDecide, Title: "Decide on the approval card", Meta: appOnly,
		Description: "For the approval card only.",
		Fields: []Field{
			operation,
			{Name: "nonce", Type: String, Required: true},
			{Name: "decision", Type: String, Required: true, Enum: []string{"approve", "deny"}},
			{Name: "seconds", Type: Integer},
			{Name: "madeAt", Type: Integer},
		},
	}}
	for i := range entries {
		entries[i].Capability, entries[i].Output = Approvals, json.RawMessage(`{"type":"object"}`)
	}
	return entries
}

func approvalCard() Resource {
	return Resource{
		URI: cardURI, Name: "Approval card", MIMEType: "text/html;profile=mcp-app", Text: card.HTML(), Capability: Approvals,
		Meta: Meta{"ui": json.RawMessage(`{"prefersBorder":true,"csp":{"connectDomains":[],"resourceDomains":[]}}`)},
	}
}
